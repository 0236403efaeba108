"""A repair site: a suspect's code as it now stands, in the forms that the searches work on."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from spine_tui.context.prompts import Ask
from spine_tui.languages.language import Language, language_of
from spine_tui.workflow.locate.suspects import Suspect
from spine_tui.workflow.repair.listing import Listing
from spine_tui.workflow.repair.names import Names
from spine_tui.workflow.slice_context import SliceContext


@dataclass(frozen=True)
class Site:
    suspect: Suspect
    ask: Ask
    language: Language
    suspicion: Mapping[int, float]  # of its lines
    source: bytes  # its whole file

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.ask.excerpt, self.language, self.suspicion)

    async def names(self) -> Names:
        line = self.ask.excerpt.first_line
        return await asyncio.to_thread(Names, self.source, self.language, line)


async def site_of(context: SliceContext, suspect: Suspect) -> Site | None:
    """None where there is no code to search: it is unwritten, or in no language that we read."""
    path = suspect.target.path
    ask, language = await context.ask_about(suspect), language_of(path)
    if not (ask and language) or ask.excerpt.is_unwritten:
        return None
    return Site(suspect, ask, language, context.suspicion(suspect), context.judge.content(path))

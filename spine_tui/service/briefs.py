"""How a request would be understood, with nothing run and nothing kept."""

import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from spine_tui.context.models import Models
from spine_tui.events.brief import Briefed
from spine_tui.events.log import Log
from spine_tui.events.vocabulary import Phase
from spine_tui.languages.sources import Sources
from spine_tui.ledger.store import Ledger
from spine_tui.service.choosing import ensure_model
from spine_tui.service.session import Session
from spine_tui.service.tasks.decisions import checked_text
from spine_tui.workflow.planning import briefing


@asynccontextmanager
async def briefer(session: Session) -> AsyncIterator[Callable[[str], Awaitable[Briefed]]]:
    root = session.project.root
    sources = Sources.of(root, session.access.rules.unreadable)
    with tempfile.TemporaryDirectory(prefix="spine-brief-") as folder:
        async with Ledger.open(Path(folder, "ledger.spine.sqlite")) as ledger:
            journal = Log(ledger, root.name, session.listener, session.secrets).new()

            async def brief(text: str) -> Briefed:
                if known := briefing.by_code(text := checked_text(text, "request")):
                    return known
                await ensure_model(session)
                models = Models(session.settings, session.options.model, session.provider, journal)
                given = await briefing.asked(models.at(Phase.IMPLEMENT), text, sources)
                return given or Briefed(kind="answer", by="code")

            yield brief

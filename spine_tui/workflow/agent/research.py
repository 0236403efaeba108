"""A tool loop that only reads, and ends with an answer."""

from collections.abc import Sequence

from spine_tui.context import packs
from spine_tui.context.budget import Piece
from spine_tui.context.model import Model
from spine_tui.languages.sources import Sources
from spine_tui.llm.provider import Message
from spine_tui.tools.specs import ToolContext
from spine_tui.workflow.agent.loop import GaveUpError, Loop
from spine_tui.workflow.agent.toolbox import Toolbox
from spine_tui.workflow.agent.watchdog import Limits

RESEARCHER = (
    "You answer a question about a project, looking at its files with tools. Cite each claim as "
    "path:line. Say so if you do not know."
)


async def research(model: Model, asker: ToolContext, question: str, name: str) -> str:
    """For another loop: it sees that one's draft, but none of its conversation."""
    tools = ToolContext(asker.tree, asker.sources, asker.search, asker.draft)
    opening = [*surroundings(asker.sources), Piece("the question", (question,))]
    try:
        return await look_into(model, tools, opening, name)
    except GaveUpError as error:
        return f"No answer was found. {error}"


def surroundings(sources: Sources) -> list[Piece]:
    return [*packs.house_rules(sources), packs.layout_piece(sources, "")]


async def look_into(
    model: Model,
    tools: ToolContext,
    opening: Sequence[Piece],
    name: str,
    earlier: Sequence[Message] = (),
) -> str:
    limits = Limits(model.profile.reading_rounds, None, hurries=not model.profile.leads_with_tools)
    loop = Loop(
        model,
        Toolbox(tools),
        name=name,
        role=RESEARCHER,
        opening=opening,
        limits=limits,
        earlier=earlier,
    )
    text = await loop.until_done()
    await loop.end("it answered")
    return text

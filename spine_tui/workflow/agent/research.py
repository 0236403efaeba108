"""A tool loop that only reads, and ends with an answer."""

from collections.abc import Sequence

from spine_tui.context import packs
from spine_tui.context.budget import Piece
from spine_tui.context.model import Model
from spine_tui.llm.provider import Message
from spine_tui.tools.specs import ToolContext
from spine_tui.workflow.agent.loop import GaveUpError, Loop
from spine_tui.workflow.agent.toolbox import Toolbox
from spine_tui.workflow.agent.watchdog import Limits

RESEARCHER = (
    "You answer a question about a project in a few sentences, looking at its files with tools. "
    "Cite each claim as path:line. Say so if you do not know."
)


async def research(model: Model, asker: ToolContext, question: str, name: str) -> str:
    """For another loop: it sees that one's draft, but none of its conversation."""
    tools = ToolContext(asker.tree, asker.sources, asker.search, asker.draft)
    loop = await reading_loop(model, tools, name, RESEARCHER, question)
    try:
        text = await loop.until_done()
    except GaveUpError as error:
        return f"No answer was found. {error}"
    await loop.end("it answered")
    return text


async def reading_loop(
    model: Model,
    tools: ToolContext,
    name: str,
    role: str,
    request: str,
    shown: Sequence[Piece] = (),
    earlier: Sequence[Message] = (),
) -> Loop:
    await model.load()
    standing = [*packs.house_rules(tools.sources), packs.layout_piece(tools.sources, "")]
    loop = Loop(
        model,
        Toolbox(tools, only_reads=True),
        name=name,
        role=role,
        standing=() if earlier else standing,
        shown=shown,
        request=lambda: request,
        limits=Limits(model.profile.reading_rounds, None, not model.profile.leads_with_tools),
        earlier=earlier,
    )
    await loop.begin()
    return loop

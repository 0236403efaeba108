"""A capable model's one tool loop, which runs from a request's first reply to its last."""

from collections.abc import Sequence
from typing import Protocol

from spine_tui.checks.discover import Check
from spine_tui.context import packs
from spine_tui.context.budget import Piece
from spine_tui.context.model import Model
from spine_tui.context.models import Models
from spine_tui.context.skill_list import skill_list
from spine_tui.events.log import Journal
from spine_tui.events.steps import ModelCalledTools
from spine_tui.events.vocabulary import Phase
from spine_tui.events.work import Work
from spine_tui.languages.sources import Sources
from spine_tui.settings.resolve import Settings
from spine_tui.tools.analyser import Analyser
from spine_tui.tools.mcp_client import McpTools
from spine_tui.tools.specs import ToolContext
from spine_tui.tools.tree import Tree
from spine_tui.workflow.agent.loop import Loop
from spine_tui.workflow.agent.research import research
from spine_tui.workflow.agent.toolbox import Toolbox
from spine_tui.workflow.agent.watchdog import Limits
from spine_tui.workflow.conversation import Conversation
from spine_tui.workflow.earlier import Searches
from spine_tui.workflow.planning import briefing

NAME = "s1"  # as code names a plan's only slice, so that implement goes on with it
_ROLE = (
    "You work on a project's code with tools, in a conversation with its user. Read before you "
    "edit, make small edits, and put independent calls in one reply. Cite code as path:line. If "
    "behaviour changes, add or update a test that fails without your change. When you are done, "
    "say what you did and what the user should know: the tests are then run for you.\n"
    + briefing.HOW_TO_STATE
)
_MAX_MENTIONS = 10


class Surroundings(Protocol):
    """What a tool loop needs of a run."""

    settings: Settings
    models: Models
    searches: Searches
    mcp: McpTools
    analyser: Analyser
    check: Check | None
    can_ask: bool
    conversation: Conversation

    @property
    def tree(self) -> Tree: ...

    @property
    def journal(self) -> Journal: ...

    @property
    def work(self) -> Work: ...

    @property
    def instructions(self) -> str: ...

    async def sources(self) -> Sources: ...

    async def mentioned(self) -> list[str]: ...


async def tools_for(run: Surroundings, name: str) -> ToolContext:
    sources, researcher = await run.sources(), run.models.at(Phase.IMPLEMENT, "researcher")
    tools = ToolContext(
        run.tree, sources, run.searches.code, check=run.check, analyser=run.analyser
    )
    tools.skills = run.settings.files.skills
    tools.research = lambda task: research(researcher, tools, task, f"{name}/helper")
    return tools


async def main_loop(
    run: Surroundings, model: Model, tools: ToolContext, notes: Sequence[Piece] = ()
) -> Loop:
    sources = tools.sources
    mentioned = (await run.mentioned())[:_MAX_MENTIONS]
    layout = packs.layout_piece(sources, run.check.command if run.check else "")

    async def hear(reply: ModelCalledTools) -> None:
        """Once there is a brief, the model can only add to it."""
        if brief := run.work.brief:
            said = briefing.stated(reply.text, sources)
            job = brief.job or (said.job if said and said.kind == brief.kind else "")
            banned = (*brief.forbidden, *briefing.stated_forbidden(reply.text, sources))
            newer = brief.model_copy(update={"job": job, "forbidden": (*dict.fromkeys(banned),)})
            if newer != brief:
                await run.journal.record(newer)

    return Loop(
        model,
        Toolbox(tools, run.mcp, await run.mcp.tools(run.journal)),
        name=NAME,
        role=_ROLE,
        standing=[
            *packs.house_rules(sources, mentioned),
            *skill_list(tools.skills.values()),
            layout,
        ],
        shown=[*notes, *(packs.file_piece(sources, path) for path in mentioned)],
        request=lambda: run.instructions,
        limits=Limits.of(model.profile),
        can_ask=run.can_ask,
        conversation=run.conversation,
        hear=hear,
    )

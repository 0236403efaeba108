"""The tools of one loop: which are offered now, and carrying one out."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from spine_tui.context.model import Model
from spine_tui.context.packs import clip
from spine_tui.errors import SpineError
from spine_tui.events.steps import Talk
from spine_tui.llm.calls import parsed_arguments
from spine_tui.llm.provider import Tool
from spine_tui.tools import specs
from spine_tui.tools.edit_tools import EditTools
from spine_tui.tools.read_tools import ReadTools
from spine_tui.workflow.agent import watchdog
from spine_tui.workflow.run_context import RunContext

_SMALL_WINDOW = 16_384
_HITS = 5
_HIT_CHARACTERS = 600


class QuestionError(SpineError):
    """The work parks until a person answers."""


class Toolbox:
    """Read-only without `changing`."""

    def __init__(
        self,
        run: RunContext,
        read_tools: ReadTools,
        edit_tools: EditTools | None = None,
        research: Callable[[str], Awaitable[str]] | None = None,
        foreign: Sequence[Tool] = (),
    ) -> None:
        self.read_tools = read_tools
        self._run = run
        self._edit_tools = edit_tools
        self._research = research
        self._categories = {**specs.CATEGORIES, **({"mcp": tuple(foreign)} if foreign else {})}

    def offered(self, model: Model, history: Sequence[Talk]) -> list[Tool]:
        """Tools come first in a prompt, so any change to them means reading all of it again."""
        tools = [*specs.CORE] if self._edit_tools else [*specs.READING]
        if self._edit_tools and model.capable and model.provider.window > _SMALL_WINDOW:
            tools += [tool for category in self._categories.values() for tool in category]
        elif self._edit_tools:
            tools += [*[specs.BASH] * model.capable, specs.more_tools([*self._categories])]
            asked = (c for c, _ in watchdog.exchanges(history) if c.name == "more_tools")
            for call in asked:
                more = self._categories.get(str(parsed_arguments(call).get("category")), ())
                tools += [tool for tool in more if tool not in tools]
        return tools

    async def use(self, tool: Tool, arguments: dict[str, Any]) -> str:
        run = self._run
        if tool in self._categories.get("mcp", ()):
            return await run.mcp.call(run.journal, run.access, tool.name, arguments)
        owner = next(o for o in (self.read_tools, self._edit_tools, self) if hasattr(o, tool.name))
        known = {k: value for k, value in arguments.items() if k in tool.parameters["properties"]}
        result: str = await getattr(owner, tool.name)(**known)
        return result

    async def recall(self, query: str) -> str:
        run = self._run
        async with run.files.drafting("recall", "."), run.ground.lock:
            hits = await run.searches.code(query, _HITS)
        found = (f"{hit.path}:{hit.line}\n{clip(hit.text, _HIT_CHARACTERS)}" for hit in hits)
        return "\n\n".join(found) or "Nothing matches."

    async def more_tools(self, category: str) -> str:
        return f"You now have: {', '.join(tool.name for tool in self._categories[category])}."

    async def inject_context(self, label: str, content: str) -> str:
        return "Noted."  # the call itself is the note, and a summary keeps it

    async def spawn_agent(self, task: str) -> str:
        assert self._research
        return await self._research(task)

    async def ask_user(self, question: str) -> str:
        work = self._run.work
        if (answer := work.told.get(self._run.journal.storable(question))) is not None:
            return answer or "The user gave no answer. Decide for yourself."
        if work.run and work.run.attended:
            raise QuestionError(question)
        return "Nobody is there to answer. Decide for yourself."

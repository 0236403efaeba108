"""The tools of one loop: which are offered now, and carrying one out."""

from collections.abc import Sequence
from typing import Any

from spine_tui.context.model import Model
from spine_tui.events.steps import Talk
from spine_tui.llm.calls import parsed_arguments
from spine_tui.llm.provider import Tool
from spine_tui.tools import edit_tools, run_tools, skill_tool  # noqa: F401 - they register their tools
from spine_tui.tools.mcp_client import McpTools
from spine_tui.tools.specs import TOOLS, ToolContext, more_tools
from spine_tui.workflow.agent import watchdog


class Toolbox:
    def __init__(
        self,
        context: ToolContext,
        mcp: McpTools | None = None,
        foreign: Sequence[Tool] = (),
        *,
        only_reads: bool = False,
    ) -> None:
        self.context = context
        self._mcp, self._only_reads = mcp, only_reads
        self._categories: dict[str, list[Tool]] = {}
        self._known = [t for t in TOOLS.values() if context.skills or t.category != "skills"]
        for known in self._known:
            self._categories.setdefault(known.category, []).append(known.spec)
        self._core = self._categories.pop("core")
        self._categories |= {"mcp": [*foreign]} if foreign else {}

    def offered(self, model: Model, history: Sequence[Talk]) -> list[Tool]:
        """Tools come first in a prompt, so any change to them means reading all of it again."""
        if self._only_reads:
            return [known.spec for known in self._known if known.only_reads]
        if model.profile.leads_with_tools:
            return [*self._core, *(tool for more in self._categories.values() for tool in more)]
        brief = self.context.tree.files.journal.work.brief
        if brief and brief.job == "files":
            return [*self._categories["files"], edit_tools.edit_file.spec, TOOLS["read_file"].spec]
        tools = [*self._core, more_tools([*self._categories])]
        for call in (c for c, _ in watchdog.exchanges(history) if c.name == "more_tools"):
            more = self._categories.get(str(parsed_arguments(call).get("category")), ())
            tools += [tool for tool in more if tool not in tools]
        return tools

    async def use(self, name: str, arguments: dict[str, Any]) -> str:
        if name == "more_tools":
            names = (tool.name for tool in self._categories[arguments["category"]])
            return f"You now have: {', '.join(names)}."
        if name in TOOLS:
            context, before = self.context, self.context.draft
            output = await TOOLS[name](context, arguments)
            if context.analyser and context.draft != before:
                errors = await context.analyser.new_errors(context.sources, before, context.draft)
                output += f"\n{errors}" * bool(errors)
            return output
        assert self._mcp
        files, only_reads = self.context.tree.files, self.context.objection is None
        return await self._mcp.call(files.journal, files.access, name, arguments, only_reads)

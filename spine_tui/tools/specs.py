"""A tool is one decorated function. Its docstring and its arguments are read on every turn."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError, create_model

from spine_tui.checks.discover import Check
from spine_tui.errors import SpineError
from spine_tui.languages.sources import Sources
from spine_tui.llm.provider import Tool
from spine_tui.recall.results import Hit
from spine_tui.settings.skills import Skill
from spine_tui.tools.analyser import Analyser
from spine_tui.tools.tree import Tree
from spine_tui.workspace.patch import Change, Patch

_Function = Callable[..., Awaitable[str]]


class ToolError(SpineError):
    """The model is told, and may try again."""


@dataclass
class ToolContext:
    """What the tools of one loop act on: the project, with the loop's draft laid over it."""

    tree: Tree
    sources: Sources
    search: Callable[[str, int], Awaitable[list[Hit]]]
    draft: Patch = field(default_factory=Patch)
    base: Patch = field(default_factory=Patch)  # what earlier slices made; part of the draft
    objection: Callable[[str, Change | None], str | None] | None = None  # None: to any change
    research: Callable[[str], Awaitable[str]] | None = None
    check: Check | None = None
    analyser: Analyser | None = None
    skills: Mapping[str, Skill] = field(default_factory=dict)
    room: int = 4000  # characters, for one result
    shown: Callable[[], str] = str  # all that the model can see


@dataclass(frozen=True)
class BuiltInTool:
    spec: Tool
    category: str  # a small model is offered only "core" at first
    only_reads: bool
    arguments: type[BaseModel]
    function: _Function

    async def __call__(self, context: ToolContext, arguments: dict[str, Any]) -> str:
        try:
            checked = self.arguments.model_validate(arguments)
        except ValidationError as error:
            problem = error.errors()[0]
            raise ToolError(
                f"`{problem['loc'][0]}` of {self.spec.name}: {problem['msg']}."
            ) from None
        return await self.function(context, **dict(checked))


TOOLS: dict[str, BuiltInTool] = {}


def tool(category: str, *, only_reads: bool = False) -> Callable[[_Function], BuiltInTool]:
    def register(function: _Function) -> BuiltInTool:
        _, *parameters = inspect.signature(function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        arguments = create_model(function.__name__, **fields)
        schema = arguments.model_json_schema()
        terse = {
            name: {
                key: value
                for key, value in described.get("anyOf", [described])[0].items()  # `| None`
                if key not in ("title", "default")
            }
            for name, described in schema["properties"].items()
        }
        spec = _spec(function.__name__, function.__doc__ or "", terse, schema.get("required", []))
        TOOLS[spec.name] = BuiltInTool(spec, category, only_reads, arguments, function)
        return TOOLS[spec.name]

    return register


def _spec(name: str, description: str, fields: dict[str, Any], required: list[str]) -> Tool:
    return Tool(name, description, {"type": "object", "properties": fields, "required": required})


# The loop itself answers these two.
FINISH = _spec(
    "finish", "End with a summary or the answer.", {"summary": {"type": "string"}}, ["summary"]
)


def more_tools(categories: Sequence[str]) -> Tool:
    fields = {"category": {"type": "string", "enum": [*categories]}}
    return _spec("more_tools", "Get more tools.", fields, ["category"])

"""Tool calls on their way from and to a server."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from spine_tui.llm.provider import Tool, ToolCall


@dataclass
class StreamedCall:
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)

    def finished(self, reasoning: str = "") -> ToolCall:
        # Some servers give no id, and some templates take only nine letters or digits.
        call_id = self.id or secrets.token_hex(5)[:9]
        return ToolCall(call_id, self.name, "".join(self.fragments) or "{}", reasoning)


def parsed_arguments(call: ToolCall) -> dict[str, Any]:
    """Servers refuse a history with broken arguments in it, so those are sent back empty."""
    try:
        arguments = json.loads(call.arguments, parse_constant=str)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def as_function(tool: Tool) -> dict[str, Any]:
    return {"type": "function", "function": vars(tool) | {"parameters": dict(tool.parameters)}}

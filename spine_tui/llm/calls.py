"""Tool calls on their way from and to a model, with the reasoning that it wants back."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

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


class Reasoning(BaseModel):
    """Fields as the server sent them. A turn's own are kept on its first call."""

    model: str = ""
    turn: dict[str, Any] = {}
    call: dict[str, Any] = {}

    def stored(self) -> str:
        return json.dumps(self.model_dump()) if self.turn or self.call else ""


def reasoning_of(call: ToolCall, model: str) -> Reasoning:
    """Empty unless `model` made the call: after an escalation, a signature would be refused."""
    try:
        reasoning = Reasoning.model_validate_json(call.reasoning)
    except ValidationError:
        return Reasoning()
    return reasoning if reasoning.model == model else Reasoning()

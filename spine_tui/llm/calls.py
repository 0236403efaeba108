"""Tool calls on their way from and to a model, with the reasoning that it wants back."""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from spine_tui.llm.provider import Message, Tool, ToolCall


@dataclass
class StreamedCall:
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)
    extra_content: dict[str, Any] = field(default_factory=dict)  # Gemini's thought signature

    @classmethod
    def whole(cls, name: str, arguments: object, call_id: str = "") -> "StreamedCall":
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        return cls(call_id, name, [arguments])


def finished(
    calls: Iterable[StreamedCall], model: str = "", **turn: object
) -> tuple[ToolCall, ...]:
    """`turn` is the reasoning that came with them, by the server's own field names."""
    made: list[ToolCall] = []
    for call in calls:
        own = {"extra_content": call.extra_content} if call.extra_content else {}
        kept = {} if made else {name: value for name, value in turn.items() if value}
        reasoning = Reasoning(model=model, turn=kept, call=own).stored()
        # Some servers give no id, and some templates take only nine letters or digits.
        call_id = call.id or secrets.token_hex(5)[:9]
        made.append(ToolCall(call_id, call.name, "".join(call.fragments) or "{}", reasoning))
    return tuple(made)


def parsed_arguments(call: ToolCall) -> dict[str, Any]:
    """Servers refuse a history with broken arguments in it, so those are sent back empty."""
    try:
        arguments = json.loads(call.arguments, parse_constant=str)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def as_function(tool: Tool) -> dict[str, Any]:
    return {"type": "function", "function": vars(tool) | {"parameters": dict(tool.parameters)}}


def as_chat(messages: Sequence[Message], model: str, name_field: str) -> list[dict[str, Any]]:
    """In the form that chat templates expect. A result names its tool in `name_field`."""
    names = {call.id: call.name for message in messages for call in message.calls}
    chat = []
    for message in messages:
        fields: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.role == "tool":
            fields |= {"tool_call_id": message.call_id, name_field: names.get(message.call_id, "")}
        for call in message.calls:
            sent = {"id": call.id, "type": "function", "function": as_object(call)}
            fields.setdefault("tool_calls", []).append(sent)
            if thinking := reasoning_of(call, model).turn.get("thinking"):
                fields["thinking"] = thinking
        chat.append(fields)
    return chat


def as_object(call: ToolCall) -> dict[str, Any]:
    return {"name": call.name, "arguments": parsed_arguments(call)}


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

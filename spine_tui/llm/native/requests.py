"""A request as the child process takes it: messages in the form that chat templates expect."""

from dataclasses import replace
from typing import Any

from spine_tui.llm.calls import as_function, parsed_arguments, reasoning_of
from spine_tui.llm.chat_template import Template
from spine_tui.llm.provider import Message, Request
from spine_tui.llm.written_tools import one_call_schema, written_out


def encode(request: Request, template: Template, model: str) -> dict[str, Any]:
    schema = one_call_schema(request.tools) if request.must_call else request.schema
    if not template.takes_tools:
        request = written_out(request)
    elif template.call_markers:
        request = replace(request, messages=tuple(_as_written(m, model) for m in request.messages))
    messages = template.fit(request).messages
    names = {call.id: call.name for message in messages for call in message.calls}
    return {
        **vars(request),
        "messages": [_message(message, names, model) for message in messages],
        "tools": [as_function(tool) for tool in request.tools],
        "schema": None if schema is None else dict(schema),
        "markers": template.markers,
    }


def _as_written(message: Message, model: str) -> Message:
    """The model's own words for its calls are the ones that the cache holds."""
    turn = reasoning_of(message.calls[0], model).turn if message.calls else {}
    return Message(message.role, turn["written"]) if turn.get("written") else message


def _message(message: Message, names: dict[str, str], model: str) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.role == "tool":
        fields |= {"tool_call_id": message.call_id, "name": names.get(message.call_id, "")}
    if message.calls:
        fields["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": parsed_arguments(call)},
            }
            for call in message.calls
        ]
        if thinking := reasoning_of(message.calls[0], model).turn.get("thinking"):
            # gpt-oss refuses a call that comes with both thinking and words.
            fields |= {"reasoning_content": thinking} | (
                {} if message.content else {"thinking": thinking}
            )
    return fields

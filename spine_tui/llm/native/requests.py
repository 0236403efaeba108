"""A request as the child process takes it: messages in the form that chat templates expect."""

from dataclasses import replace
from typing import Any

from spine_tui.llm.calls import as_chat, as_function, reasoning_of
from spine_tui.llm.chat_template import Template
from spine_tui.llm.provider import Message, Request
from spine_tui.llm.written_tools import one_call_schema, written_out


def encode(request: Request, template: Template, model: str) -> dict[str, Any]:
    schema = one_call_schema(request.tools) if request.must_call else request.schema
    if not template.takes_tools:
        request = written_out(request)
    elif template.call_markers:
        request = replace(request, messages=tuple(_as_written(m, model) for m in request.messages))
    messages = as_chat(template.fit(request).messages, model, "name")
    for message in (message for message in messages if "thinking" in message):
        # gpt-oss refuses a call that comes with both thinking and words.
        thinking = message.pop("thinking") if message["content"] else message["thinking"]
        message["reasoning_content"] = thinking
    return {
        **vars(request),
        "messages": messages,
        "tools": [as_function(tool) for tool in request.tools],
        "schema": None if schema is None else dict(schema),
        "markers": template.markers,
    }


def _as_written(message: Message, model: str) -> Message:
    """The model's own words for its calls are the ones that the cache holds."""
    turn = reasoning_of(message.calls[0], model).turn if message.calls else {}
    return Message(message.role, turn["written"]) if turn.get("written") else message

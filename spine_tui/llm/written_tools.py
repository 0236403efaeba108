"""Tools, calls and their results as plain text, for a model that has no native form for them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spine_tui.llm.provider import Message, Request, Tool, ToolCall

_HOW = 'Call a tool with <tool_call>{"name": ..., "arguments": {...}}</tool_call>. Tools:'


def written_out(request: Request) -> Request:
    """Many templates insist that roles alternate, so results join one user message."""
    messages: list[Message] = []
    follows_result = False
    for message in request.messages:
        is_result = message.role == "tool"
        text = "\n".join(filter(None, (message.content, *map(_call, message.calls))))
        if is_result:
            text = f"<tool_response>\n{text}\n</tool_response>"
        role = "user" if message.role == "tool" else message.role
        if follows_result and role == "user":
            text = f"{messages.pop().content}\n{text}"
        messages.append(Message(role, text))
        follows_result = is_result
    if request.tools:
        system = [messages.pop(0).content] if messages and messages[0].role == "system" else []
        tools = (json.dumps(vars(tool), ensure_ascii=False, default=dict) for tool in request.tools)
        messages.insert(0, Message("system", "\n".join((*system, _HOW, *tools))))
    return replace(request, messages=tuple(messages), tools=())


def one_call_schema(tools: Sequence[Tool]) -> dict[str, Any]:
    """For constrained decoding: a reply that can only be one well-formed call."""
    return {
        "anyOf": [
            {
                "type": "object",
                "properties": {"name": {"const": tool.name}, "arguments": dict(tool.parameters)},
                "required": ["name", "arguments"],
            }
            for tool in tools
        ]
    }


def _call(call: ToolCall) -> str:
    name = json.dumps(call.name, ensure_ascii=False)
    return f'<tool_call>{{"name": {name}, "arguments": {call.arguments or "{}"}}}</tool_call>'

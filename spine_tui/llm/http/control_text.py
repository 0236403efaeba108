"""Keeps a file's `<|im_end|>` from ending a turn. A server reads such text as a control token.

A zero-width space breaks each marker on the way out, and is taken from the reply again.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from spine_tui.llm.provider import Reply, Request, ToolCall

# The markers of calls stay whole: the model has to be shown them as it writes them.
_NAME = r"(?![\w▁\\]*call)(?:[\w▁]|\\(?=u2581)){1,60}"
_BAR, _SLASH = r"(?:[|｜]|\\u[fF]{2}5[cC])", r"(?:\\?/)"  # also as JSON spells them
_AFTER_THE_BRACKET = (
    rf"(?={_BAR}{_NAME}{_BAR}?>|{_NAME}\|>|(?:(?:start|end)_of_turn|{_SLASH}s|[be]os)>"
    rf"|{_SLASH}?(?:INST|SYSTEM_PROMPT|TOOL_RESULTS|AVAILABLE_TOOLS)\])"
)
_WHOLE = re.compile(rf"(?<=[<\[]){_AFTER_THE_BRACKET}")
_BROKEN = re.compile(rf"(?<=[<\[])(?:\u200b|\\u200[bB]){_AFTER_THE_BRACKET}")


def disarmed(request: Request) -> Request:
    messages = (
        replace(message, content=_broken(message.content), calls=_calls(message.calls, _broken))
        for message in request.messages
    )
    return replace(request, messages=tuple(messages))


def restored(reply: Reply) -> Reply:
    return replace(reply, text=_whole(reply.text), calls=_calls(reply.calls, _whole))


def _broken(text: str) -> str:
    return _WHOLE.sub("\u200b", text)


def _whole(text: str) -> str:
    return _BROKEN.sub("", text)


def _calls(calls: tuple[ToolCall, ...], change: Callable[[str], str]) -> tuple[ToolCall, ...]:
    return tuple(replace(call, arguments=change(call.arguments)) for call in calls)

"""Bounds on a prompt's size, for backends whose tokenizer is out of reach."""

import re
from dataclasses import replace

from spine_tui.llm.provider import Request
from spine_tui.llm.written_tools import written_out

# Real tokenizers take longer bites than each of these.
_BITE = re.compile(
    rb"""(?<=\\). | [ ]?[A-Z]?[a-z]{1,4} | [ ]?[A-Z]{1,2} | [ ]{1,4}(?![^ ])
    | ([-=_*#])\1{0,3} | .""",
    re.DOTALL | re.VERBOSE,
)
_WORD = re.compile(r"[^\W_]+")
_SMALLEST_CUT = 256  # a cut keeps half a window; a lower count just leaves out cached tokens
_PER_MESSAGE = 8
_REASONING_PER_TOKEN = 3  # characters; a signature is not read as text, so bites are no guide
_TEMPLATE = 48  # many templates add a system message of their own
_TOOL_TEMPLATE = 200  # and explain at length how to call a tool


def most_tokens(request: Request) -> int:
    """An overestimate for code and prose. Random text, such as base64, can be denser."""
    data = _text(written_out(request)).encode(errors="replace")
    bites = sum(1 for _ in _BITE.finditer(data))
    framing = _PER_MESSAGE * (len(request.messages) + len(request.tools)) + _TEMPLATE
    reasoning = sum(len(call.reasoning) for message in request.messages for call in message.calls)
    framing += reasoning // _REASONING_PER_TOKEN
    return bites + framing + (_TOOL_TEMPLATE if request.tools else 0)


class Estimator:
    """Tightens the bound with the server's own count of the last request that offered tools."""

    def __init__(self) -> None:
        self._last: Request | None = None
        self._spared = self._spared_by_tools = 0

    def note(self, request: Request, counted: int) -> None:
        if not request.tools:
            return
        least = sum(1 for _ in _WORD.finditer(_text(written_out(request))))
        if least <= counted < (bound := most_tokens(request)):
            tools = most_tokens(replace(request, messages=request.messages[:1]))
            # JSON is what the bound overrates most, so this share of it is safe to take off.
            self._spared_by_tools = tools * (bound - counted) // bound
            self._last, self._spared = request, bound - counted

    def count(self, request: Request) -> int:
        last, bound = self._last, most_tokens(request)
        if last is None or (last.tools, last.messages[:1]) != (request.tools, request.messages[:1]):
            return bound
        extends = request.messages[: len(last.messages)] == last.messages
        return bound - (self._spared if extends else self._spared_by_tools)


def looks_cut(request: Request, read: int) -> bool:
    """Whether a server that has `read` this many tokens must have left some out."""
    return _SMALLEST_CUT <= read < sum(1 for _ in _WORD.finditer(_text(request)))


def _text(request: Request) -> str:
    return "\n".join([*(message.content for message in request.messages), request.prefill])

"""Turns `/name arguments` into the request that the user's Markdown command or skill stands for."""

import re

from spine_tui.errors import SpineError
from spine_tui.settings.commands import NAME
from spine_tui.settings.resolve import Settings

_LINE = re.compile(rf"\s*/({NAME})(?:\s+(.*))?", re.DOTALL)


def is_custom(settings: Settings, line: str) -> bool:
    """Also for one that is malformed or waits for trust, which `expand` then refuses."""
    typed = _LINE.fullmatch(line)
    return bool(typed and typed[1].lower() in {*settings.commands, *settings.files.unusable})


def expand(settings: Settings, line: str) -> str:
    """Any other line stays as it is: "/login returns 500" is a request."""
    if not (typed := _LINE.fullmatch(line)):
        return line
    name = typed[1].lower()
    if name in settings.commands:
        return settings.commands[name].request((typed[2] or "").strip())
    if name in settings.files.unusable:
        raise SpineError(f"/{name} cannot be used. {settings.files.unusable[name]}")
    return line

"""Writes down a few values each time that one of the chosen lines is about to run."""

from __future__ import annotations

import os
import reprlib
import sys

from . import watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_POINTS = {
    (path, line): (number, names)
    for number, (path, line, names) in enumerate(watch.SETTINGS["logpoints"])
}
_FILES = {path for path, _ in _POINTS}
_MISSING = object()
_real_paths: dict[str, str] = {}
_left = 3000
_short = reprlib.Repr()
_short.maxstring = _short.maxother = 50
_short.maxlevel = 2


def on_call(frame: FrameType, event: str, argument: Any) -> Any:
    path = frame.f_code.co_filename
    if path not in _real_paths:
        _real_paths[path] = os.path.realpath(path)
    return _on_line if _real_paths[path] in _FILES else None


def _on_line(frame: FrameType, event: str, argument: Any) -> Any:
    global _left
    point = _POINTS.get((_real_paths[frame.f_code.co_filename], frame.f_lineno))
    if point and event == "line":
        values = {name: _shown(_value(frame, name)) for name in point[1]}
        watch.record("values", point=point[0], values={k: v for k, v in values.items() if v})
        _left -= 1
        if not _left:
            sys.settrace(None)
    return _on_line


def _value(frame: FrameType, name: str) -> Any:
    """No property is run, as it could change what the test does."""
    import inspect

    first, *attributes = name.split(".")
    value = frame.f_locals.get(first, _MISSING)
    for attribute in attributes:
        value = inspect.getattr_static(value, attribute, _MISSING)
    return value


def _shown(value: Any) -> str:
    if value is _MISSING or callable(value) or hasattr(type(value), "__get__"):
        return ""
    text = _short.repr(value)
    return "" if " at 0x" in text or text.startswith("<module") else text

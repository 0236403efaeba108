"""Counts which of the project's lines the failing and the passing tests run."""

from __future__ import annotations

import contextlib
import sys
from collections import Counter

from . import watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

# A loop soon repeats itself, so tracing stops early and costs a test a fraction of a second.
_EVENTS_PER_TEST = 60_000
_EVENTS_IN_ALL = 4_000_000
_EVENTS_AFTER_THAT = 5_000


class _Tracer:
    def __init__(self) -> None:
        self._ours: dict[str, bool] = {}
        self._current: set[tuple[str, int]] = set()
        self._passing: Counter[tuple[str, int]] = Counter()
        self._failing: set[tuple[str, int]] = set()
        self._left = self._spent = 0

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        if not watch.SETTINGS["trace"] or sys.gettrace():  # a coverage tool or a debugger is on
            yield
            return
        allowed = _EVENTS_PER_TEST if self._spent < _EVENTS_IN_ALL else _EVENTS_AFTER_THAT
        self._left = allowed
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)
            self._spent += allowed - self._left

    def finish_test(self, *, failed: bool) -> None:
        lines, self._current = self._current, set()
        if failed and lines:
            self._failing |= lines
            watch.record("failing lines", lines=sorted(lines))
        elif not failed:
            self._passing.update(lines)

    def finish(self) -> None:
        if self._failing:
            watch.record("passing lines", lines=[(*at, self._passing[at]) for at in self._failing])

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        path = frame.f_code.co_filename
        if path not in self._ours:
            self._ours[path] = watch.in_project(path)
        self._left -= 1
        if self._left < 0:
            sys.settrace(None)
        return self._on_line if self._ours[path] else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._current.add((frame.f_code.co_filename, frame.f_lineno))
        self._left -= 1
        if self._left < 0:
            sys.settrace(None)
        return self._on_line


tracer = _Tracer()

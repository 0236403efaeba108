"""Counts which of the project's lines the failing and the passing tests run."""

from __future__ import annotations

import contextlib
import sys
from collections import Counter

from . import logpoints, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

# A loop soon repeats itself, so tracing stops early and costs a test a fraction of a second.
_EVENTS_PER_TEST = 60_000
_EVENTS_IN_ALL = 4_000_000
_EVENTS_AFTER_THAT = 5_000
_PRINTERS = frozenset(["repr_instance", "safe_repr", "_safe_repr"])  # pytest, unittest and pprint
_REPR_DEPTH = 6


class _Tracer:
    def __init__(self) -> None:
        self._ours: dict[str, bool] = {}
        self._current: set[tuple[str, int]] = set()
        self._passing: Counter[tuple[str, int]] = Counter()
        self._failing: set[tuple[str, int]] = set()
        self._left = self._spent = 0
        self._test: FrameType | None = None
        self._last: set[tuple[str, int]] = set()  # run by the test's latest line that ran any
        self._moved_on = False

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        logs = watch.SETTINGS["logpoints"]
        if not (watch.SETTINGS["trace"] or logs) or sys.gettrace():  # coverage or a debugger is on
            yield
            return
        allowed = _EVENTS_PER_TEST if self._spent < _EVENTS_IN_ALL else _EVENTS_AFTER_THAT
        self._left, self._test = allowed, None
        sys.settrace(logpoints.on_call if logs else self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)
            self._spent += allowed - self._left

    def finish_test(self, *, failed: bool) -> None:
        lines, last, self._current, self._last = self._current, self._last, set(), set()
        if failed and lines:
            self._failing |= lines
            watch.record("failing lines", lines=sorted(lines))
            watch.record("last lines", lines=sorted(last))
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
        if not self._ours[path] or _explains_a_failure(frame):
            return None
        if self._test is None:
            self._test = frame
            return self._on_test_line
        if self._moved_on:
            self._last, self._moved_on = set(), False
        return self._on_line

    def _on_test_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._moved_on = True
        self._on_line(frame, event, argument)
        if event == "return":  # it may have been a fixture
            self._test = None
        return self._on_test_line

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        line = frame.f_code.co_filename, frame.f_lineno
        self._current.add(line)
        self._last.add(line)
        self._left -= 1
        if self._left < 0:
            sys.settrace(None)
        return self._on_line


def _explains_a_failure(frame: FrameType | None) -> bool:
    """Only failing tests have their values printed, which would make `__repr__` look guilty."""
    for _ in range(_REPR_DEPTH):
        if frame is None:
            break
        if frame.f_code.co_name in _PRINTERS:
            return True
        frame = frame.f_back
    return False


tracer = _Tracer()

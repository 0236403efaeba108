"""Lets the app end when its terminal has gone, as after a dropped SSH link."""

import io
import sys
from typing import Any


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def discard_failed_writes() -> None:
    """A failed write would end Textual's writer thread, and the app then waits on it for ever."""
    terminal = io.BufferedWriter(_Forgiving(sys.stderr.fileno(), "w", closefd=False))
    drawn_on = io.TextIOWrapper(terminal, sys.stderr.encoding, sys.stderr.errors)
    sys.__stderr__ = drawn_on  # type: ignore[misc]

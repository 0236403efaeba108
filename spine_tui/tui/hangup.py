"""Lets the app end when its terminal has gone, as after a dropped SSH link."""

import asyncio
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

_POLL_SECONDS = 0.5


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


async def end_with_the_terminal(end: Callable[[], None]) -> None:
    """Only a controlling terminal sends SIGHUP, so the terminal itself is watched as well."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(ending, end)
    while os.isatty(0):
        await asyncio.sleep(_POLL_SECONDS)
    # Textual's reader would spin on the end of input, and starve the app on its way out.
    silent, writer = os.pipe()
    os.dup2(silent, 0)
    os.write(writer, b"\0")  # for a read that it was just about to make
    end()

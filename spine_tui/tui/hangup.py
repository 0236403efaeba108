"""Lets the app end when its terminal has gone, as after a dropped SSH link."""

import asyncio
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from textual.drivers.linux_driver import LinuxDriver

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 30


class TerminalDriver(LinuxDriver):
    """Resumes only what was suspended.

    A hangup comes with a SIGCONT. Textual would start a second reader for it, and never end both.
    """

    _suspended = False

    def suspend_application_mode(self) -> None:
        super().suspend_application_mode()
        self._suspended = True

    def resume_application_mode(self) -> None:
        if self._suspended:
            self._suspended = False  # first, as another signal may come while it resumes
            super().resume_application_mode()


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
    loop = asyncio.get_running_loop()

    def leave(*_: object) -> None:
        # A terminal that is open but reads nothing blocks the loop itself. Work survives a kill.
        last_resort = threading.Timer(_GRACE_SECONDS, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        if not loop.is_closed():
            loop.call_soon_threadsafe(end)

    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, leave)
    while os.isatty(0):
        await asyncio.sleep(_POLL_SECONDS)
    # Textual's reader would spin on the end of input, and starve the app on its way out.
    silent, writer = os.pipe()
    os.dup2(silent, 0)
    os.write(writer, b"\0")  # for a read that it was just about to make
    leave()

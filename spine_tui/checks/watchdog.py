"""Tells a suite that hangs from one that is slow, by its progress and its use of the processor."""

import time
from contextlib import suppress

import psutil

from spine_tui.checks.runner import Launch, runners_behind

_UNKNOWN_SILENCE = 20  # tests' limits, for a build or a runner that shows no progress
_BUSY = 0.1  # of a core, which an endless loop gets even on a crowded machine


class Watchdog:
    def __init__(self, launch: Launch) -> None:
        self._launch, self._runners = launch, runners_behind(launch.suite)
        self._progress: object = None
        self._since = 0.0
        self._sample: tuple[float, float] | None = None  # a time, and the CPU seconds by then

    def is_stuck(self, printed: str, pid: int) -> bool:
        launch, now = self._launch, time.monotonic()
        if any(runner.is_stuck(launch) for runner in self._runners):
            return True
        progress = printed, _bytes_recorded(launch)
        if progress != self._progress:
            self._progress, self._since, self._sample = progress, now, None
        if (quiet := now - self._since) < launch.test_timeout / 2:
            return False
        known = [n for runner in self._runners if (n := runner.silence(printed, launch))]
        limit = launch.test_timeout * min(known, default=_UNKNOWN_SILENCE)
        self._sample = self._sample or (now, _cpu_seconds(pid))
        if quiet <= limit:
            return False
        if quiet < launch.patience:
            then, used = self._sample
            if not known or _cpu_seconds(pid) - used <= _BUSY * (now - then):
                return False
        self._progress = None
        return not any(runner.interrupt(pid) for runner in self._runners)


def _bytes_recorded(launch: Launch) -> int:
    with suppress(OSError):
        return sum(file.lstat().st_size for file in launch.scratch.iterdir())
    return 0


def _cpu_seconds(pid: int) -> float:
    total = 0.0
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])  # with the children that it has reaped
    return total

"""Counts the time spent waiting for tests, which the model's budget leaves out."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

_POLL_SECONDS = 0.2


class Stopwatch:
    """Runs that overlap count once."""

    def __init__(self) -> None:
        self._total = self._since = 0.0
        self._runs = 0

    @property
    def seconds(self) -> float:
        return self._total + (time.monotonic() - self._since if self._runs else 0)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._total, self._since = self.seconds, time.monotonic()
        self._runs += 1
        try:
            yield
        finally:
            self._total, self._since = self.seconds, time.monotonic()
            self._runs -= 1


@asynccontextmanager
async def until_spent(seconds_left: Callable[[], float]) -> AsyncIterator[None]:
    """`asyncio.timeout` for a deadline that moves."""
    async with asyncio.timeout(None) as limit:

        async def watch() -> None:
            while seconds_left() > 0:
                await asyncio.sleep(_POLL_SECONDS)
            limit.reschedule(asyncio.get_running_loop().time())

        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()

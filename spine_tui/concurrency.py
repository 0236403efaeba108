"""Running a few steps at a time."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Iterable
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


async def as_finished(steps: Iterable[Awaitable[T]], width: int) -> AsyncGenerator[T, None]:
    """A step begins only while a result is awaited. Closing this cancels those that still run."""
    waiting, running = iter(steps), list[asyncio.Future[T]]()
    try:
        while True:
            running += map(asyncio.ensure_future, islice(waiting, width - len(running)))
            if not running:
                return
            await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            running.remove(first := next(step for step in running if step.done()))
            yield first.result()
    finally:
        for step in running:
            step.cancel()
        await asyncio.gather(*running, return_exceptions=True)

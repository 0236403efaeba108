"""Trying again after a failure that may pass."""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from spine_tui.llm import debug
from spine_tui.llm.provider import ModelError

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
T = TypeVar("T")


class TransientError(ModelError):
    """The server is busy, or on its way up."""

    retries = 7  # about a minute, which is how long most rate limits last

    def __init__(self, text: str, retry_after: float = math.nan) -> None:
        super().__init__(text)
        self.retry_after = retry_after


class LostConnectionError(TransientError):
    retries = 3


class StallError(TransientError):
    retries = 1  # each try has already waited for minutes


def pause_before(retry: int, retry_after: float = math.nan) -> float:
    """`retry` counts from 0. The jitter keeps concurrent requests from returning together."""
    pause: float = FIRST_PAUSE * 2**retry * random.uniform(1, 1.25)
    return min(retry_after if retry_after > pause else pause, LONGEST_PAUSE)


async def retrying(attempt: Callable[[], Awaitable[T]], retries: int | None) -> T:
    """With `retries` as None, each kind of failure has its own number."""
    earlier: TransientError | None = None
    retry = 0
    while True:
        try:
            return await attempt()
        except TransientError as error:
            if retry >= (error.retries if retries is None else retries):
                raise
            earlier, pause = error, pause_before(retry, error.retry_after)
        except ModelError as error:
            if isinstance(earlier, LostConnectionError) and type(error) is ModelError:
                raise ModelError(f"The connection broke off. {error}") from None
            raise
        debug.log("retry", error=str(earlier), seconds=round(pause, 2))
        await asyncio.sleep(pause)
        retry += 1

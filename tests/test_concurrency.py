import asyncio
from contextlib import aclosing

import pytest

from spine_tui.concurrency import as_finished


async def test_only_so_many_steps_begin_and_closing_cancels_the_rest():
    begun, cancelled = [], []

    async def step(number):
        begun.append(number)
        try:
            return number if number == 1 else await asyncio.Future()
        except asyncio.CancelledError:
            cancelled.append(number)
            raise

    async with aclosing(as_finished(map(step, range(9)), 3)) as results:
        assert await anext(results) == 1
    assert (begun, cancelled) == ([0, 1, 2], [0, 2])


async def test_a_failure_is_raised_as_it_is_and_ends_the_others():
    async def fail():
        raise KeyError

    waiting = asyncio.Future()
    with pytest.raises(KeyError):
        await anext(as_finished([waiting, fail()], 2))
    assert waiting.cancelled()

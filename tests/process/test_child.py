import asyncio
import os
import time

import psutil
import pytest

from spine_tui.errors import SpineError
from spine_tui.process.child import Child
from tests.llm.driving import cancel_when


class RefusalError(SpineError):
    pass


class Served:
    def __init__(self, name, channel):
        self._name, self._channel = name, channel

    def echo(self, value):
        print("noise", flush=True)
        self._channel.send(self._name)
        return value

    def pid(self):
        return os.getpid()

    def refuse(self):
        raise RefusalError("No.")

    def crash(self):
        raise KeyError("gone")

    def spin(self):
        while not self._channel.cancelled():
            self._channel.send("busy")
            time.sleep(0.01)


@pytest.fixture
async def child():
    yield (made := Child(f"{__name__}:Served", "first"))
    await made.close()


async def test_values_and_events_cross_whole_and_calls_take_turns(child, capfd):
    values, events = ["\udcff\n", b"x" * 5_000_000, {1: (2,)}], []
    calls = (child.call("echo", value, on_event=events.append) for value in values)
    assert await asyncio.gather(*calls) == values
    assert events == ["first"] * 3
    assert capfd.readouterr() == ("", "")


async def test_an_error_or_a_cancel_leaves_the_process_usable(child):
    pid = await child.call("pid")
    with pytest.raises(RefusalError, match="No"):
        await child.call("refuse")
    await cancel_when(lambda watch: child.call("spin", on_event=watch), lambda _: True)
    assert await child.call("pid", on_event=pytest.fail) == pid


async def test_a_crash_is_quoted_and_the_next_call_starts_afresh(child):
    with pytest.raises(SpineError, match="exit status 1: KeyError: 'gone'"):
        await child.call("crash")
    assert await child.call("echo", 1) == 1


async def test_closing_ends_the_call_in_progress_and_those_that_wait(child):
    pid, busy = await child.call("pid"), asyncio.Event()
    spinning = asyncio.create_task(child.call("spin", on_event=lambda _: busy.set()))
    waiting = asyncio.create_task(child.call("pid"))
    await busy.wait()
    await child.close()
    for call in (spinning, waiting):
        with pytest.raises(SpineError, match="stopped"):
            await call
    assert not psutil.pid_exists(pid)

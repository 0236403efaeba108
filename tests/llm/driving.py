"""Short ways to drive a provider in tests."""

import asyncio
import time

import psutil
import pytest

from spine_tui.llm.provider import Message, Request


def ask(text="Write add(a, b) in Python.", max_tokens=20, **settings):
    return Request((Message("user", text),), max_tokens, **settings)


def ignore(_update):
    pass


async def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        await asyncio.sleep(0.01)


async def cancel_when(call, wanted):
    """Run `call(on_update)` and cancel it at the first wanted update. Gives all the updates."""
    updates = []

    def watch(update):
        updates.append(update)
        if wanted(update) and not task.cancelling():
            task.cancel()

    task = asyncio.ensure_future(call(watch))
    with pytest.raises(asyncio.CancelledError):
        await task
    return updates


def native_children(pid=None):
    return [
        child
        for child in psutil.Process(pid).children()
        if not has_ended(child) and "spine_tui.llm." in " ".join(child.cmdline())
    ]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

"""The standard streams and the signals, as commands use them."""

import argparse
import json
import os
import select
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from spine_tui.errors import SpineError
from spine_tui.visible import visible

if TYPE_CHECKING:
    from spine_tui.events.vocabulary import Status

WAITING = 3  # the exit code of work that waits for a person


def exit_code(status: "Status") -> int:
    return WAITING if status.waiting else int(status not in ("completed", "approved", "answered"))


def say(text: str) -> None:
    print(visible(text))


def tell(*remarks: str) -> None:
    for remark in remarks:
        print(visible(remark), file=sys.stderr)


def answer(args: argparse.Namespace, fields: object, text: str) -> None:
    say(json.dumps(fields) if args.json else text)


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def has_piped_input(seconds: float) -> bool:
    """A caller may leave a pipe open and never write to it."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, ValueError, AttributeError):
        return False
    if not stat.S_ISFIFO(mode):
        return stat.S_ISREG(mode)
    if not (ready := bool(select.select([sys.stdin], [], [], seconds)[0])):
        tell(f"Nothing came on stdin in {seconds:g} s, so it is left out. `-` waits for it.")
    return ready


def mute() -> None:
    """For when the reader has gone: `head` has had enough, or the terminal was closed."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())
    os.close(nowhere)


@contextmanager
def errors_as_events(args: argparse.Namespace) -> Iterator[None]:
    try:
        yield
    except (SpineError, OSError) as error:
        if args.json:
            print(json.dumps({"event": "error", "message": str(error)}))
        raise


def read_input(limit: int, *, line: bool = False) -> bytes:
    with ExitStack() as exits:
        # asyncio's own handler would leave Ctrl-C waiting for the input to end.
        if threading.current_thread() is threading.main_thread():
            theirs = signal.signal(signal.SIGINT, signal.default_int_handler)
            exits.callback(signal.signal, signal.SIGINT, theirs)
        return sys.stdin.buffer.readline(limit) if line else sys.stdin.buffer.read(limit)


def cancel_on_termination() -> Callable[[], object]:
    import asyncio

    task = asyncio.current_task()
    assert task is not None
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under `nohup`
            asyncio.get_running_loop().add_signal_handler(ending, task.cancel)
    return task.cancel

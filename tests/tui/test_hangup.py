"""The app on a terminal that goes away."""

import fcntl
import os
import pty
import select
import termios
import time
from contextlib import contextmanager

import pytest

from tests.cli.driver import started
from tests.scripted import PATIENCE


@contextmanager
def app_on_a_terminal(controlling):
    """Only a controlling terminal sends SIGHUP when it closes."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    adopt = (lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None
    with (
        os.fdopen(ours, "r+b", buffering=0) as terminal,
        started(start_new_session=True, preexec_fn=adopt, **streams) as process,
    ):
        os.close(theirs)
        seen = b""
        while b"such as" not in seen:
            assert select.select([terminal], [], [], PATIENCE)[0], seen
            seen += terminal.read(65536)
        yield process, terminal


@pytest.mark.parametrize("controlling", [True, False], ids=["SIGHUP", "no signal"])
@pytest.mark.parametrize("stalled", [True, False], ids=["stalled", "idle"])
def test_the_app_ends_when_its_terminal_closes(shop, model, controlling, stalled):
    with app_on_a_terminal(controlling) as (process, terminal):
        os.set_blocking(terminal.fileno(), False)
        for _ in range(60):
            if stalled:  # each key repaints, and nothing reads it
                terminal.write(b"words and more words ")
            else:
                terminal.read(65536)
            time.sleep(0.05)
        terminal.close()
        assert process.wait(PATIENCE) == 0

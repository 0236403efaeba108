"""The app on a terminal that goes away."""

import fcntl
import os
import pty
import select
import signal
import sys
import termios
import time
from contextlib import contextmanager

import pytest

from tests.cli.driver import started
from tests.scripted import PATIENCE

ENTERS_THE_SCREEN, LEAVES_THE_SCREEN = b"\x1b[?1049h", b"\x1b[?1049l"


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        assert select.select([terminal], [], [], PATIENCE)[0], seen
        seen += terminal.read(65536)
    return seen


@contextmanager
def app_on_a_terminal(controlling, wrapper=()):
    """Only a controlling terminal sends SIGHUP when it closes."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    adopt = (lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None
    with (
        os.fdopen(ours, "r+b", buffering=0) as terminal,
        started(start_new_session=True, preexec_fn=adopt, wrapper=wrapper, **streams) as process,
    ):
        terminal.theirs = os.ttyname(theirs)
        os.close(theirs)
        read_until(terminal, b"such as")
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


def test_on_leaving_a_task_the_way_back_is_printed(shop, model):
    with app_on_a_terminal(controlling=True) as (process, terminal):
        terminal.write(b"The tests fail. Fix the bug.\r")
        read_until(terminal, b"your call")
        terminal.write(b"\x11")
        read_until(terminal, b"To come back to this: spine-tui --continue")
        assert process.wait(PATIENCE) == 0


def test_only_a_suspended_app_takes_the_terminal_again(shop, model):
    """Each time that it does, it starts a reader; a spare one would keep it from ending."""
    with app_on_a_terminal(controlling=True) as (process, terminal):
        process.send_signal(signal.SIGTSTP)
        read_until(terminal, LEAVES_THE_SCREEN)
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGCONT)
        read_until(terminal, ENTERS_THE_SCREEN)
        terminal.write(b"zebra")
        read_until(terminal, b"zebra")
        process.send_signal(signal.SIGCONT)
        process.terminate()
        assert ENTERS_THE_SCREEN not in read_until(terminal, LEAVES_THE_SCREEN)
        assert process.wait(PATIENCE) == 0


def test_a_signal_ends_the_app_while_its_terminal_is_open_and_takes_nothing(shop, model):
    sooner = (
        "import sys; from spine_tui import __main__; from spine_tui.tui import hangup;"
        "hangup._GRACE_SECONDS = 0.5; del sys.argv[1:]; __main__.main()"
    )
    with app_on_a_terminal(True, [sys.executable, "-c", sooner]) as (process, terminal):
        theirs = os.open(terminal.theirs, os.O_RDWR | os.O_NOCTTY)
        termios.tcflow(theirs, termios.TCOOFF)
        process.terminate()
        assert process.wait(PATIENCE) == 1
        os.close(theirs)

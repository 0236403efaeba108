"""Times the app in a real terminal: its first frame, `--help`, and how soon a key shows.

python -m bench.app_speed [--aider PROGRAM]
"""

import argparse
import fcntl
import os
import pty
import select
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager
from pathlib import Path

from bench.repair_peers import aider_program
from spine_tui.bundled import bundled_path
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from tests.cli.driver import PROGRAM
from tests.projects import UNITTEST, Folder

ROUNDS = 7
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Conversation")
Empty().run()
"""
# The real app, fed 5,000 events by the path that the service uses.
FLOODED_APP = """
import asyncio
from spine_tui.events.recorded import Noted
from spine_tui.service.options import Options
from spine_tui.tui.app import SpineApp
from spine_tui.tui.driver import Happened
async def flood(pilot):
    for number in range(5000):
        pilot.app.main.post_message(Happened(Noted(text=f"event {number}")))
        await asyncio.sleep(0)
    pilot.app.main.post_message(Happened(Noted(text="flooded")))
SpineApp(Options(model="unused")).run(auto_pilot=flood)
"""


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def wait_for(self, text: str) -> float:
        started, seen = time.perf_counter(), b""
        while text.encode() not in seen:
            assert select.select([self._descriptor], [], [], 300)[0], f"never saw {text}"
            seen = seen[-100:] + os.read(self._descriptor, 65536)
        return time.perf_counter() - started

    def type(self, text: str) -> None:
        os.write(self._descriptor, text.encode())

    def rest(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self._descriptor], [], [], left)[0]:
                os.read(self._descriptor, 65536)

    def key_ms(self) -> str:
        times = []
        for letter in "αβγδεζηθικλμνξο":
            self.rest(0.15)
            self.type(letter)
            times.append(1000 * self.wait_for(letter))
        return f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"


@contextmanager
def terminal(folder: Path, *command: str):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 36, 120, 0, 0))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes) as process:
        try:
            yield Terminal(ours)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def first_frame(folder: Path, *command: str) -> float:
    with terminal(folder, *command) as screen:
        return screen.wait_for("Conversation")


def seconds(*command: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--aider", help="default: the one that the repair benchmark installs")
    args = parser.parse_args()
    aider = args.aider or aider_program()
    with tempfile.TemporaryDirectory(prefix="app-speed-") as place:
        homes = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
        os.environ.update(
            dict.fromkeys(homes, place), SPINE_LOCAL_SERVERS="", TERM="xterm-256color"
        )
        shop = Path(shutil.copytree(bundled_path("casebooks", "demo"), f"{place}/shop"))
        large = Folder(f"{place}/large", {f"{n // 100}/{n}.py": "x = 1" for n in range(20_000)})
        large.git("init", "-q")
        app = (PROGRAM, "--model", REFERENCE_MODEL)
        timed = {
            "first frame, an empty Textual app": lambda: first_frame(
                shop, sys.executable, "-c", EMPTY_APP
            ),
            "first frame, a small project": lambda: first_frame(shop, *app),
            "first frame, 20,000 files": lambda: first_frame(large.root, *app),
            "aider --version": lambda: seconds(aider, "--version"),
            "spine-tui --help": lambda: seconds(PROGRAM, "--help"),
        }
        rounds = [[measure() for measure in timed.values()] for _ in range(ROUNDS)]
        for name, times in zip(timed, zip(*rounds, strict=True), strict=True):
            print(f"{name:<36}{statistics.median(times):.3f} s")
        with terminal(shop, *app, "--check", UNITTEST) as screen:
            screen.wait_for("sandbox")
            screen.type("Explain at length how total works, step by step.")
            screen.rest(0.3)
            screen.type("\r")
            screen.wait_for("writing")
            print("a key while the model writes:", screen.key_ms())
        with terminal(shop, sys.executable, "-c", FLOODED_APP) as screen:
            screen.wait_for("flooded")
            screen.rest(2)
            print("a key after 5,000 events:", screen.key_ms())


if __name__ == "__main__":
    main()

"""Times the app in a real terminal: its first frame, `--continue`, and how soon a key shows.

python -m bench.app_speed [--rounds N] [--no-model] [--no-bytecode] [--aider PROGRAM]
"""

import argparse
import asyncio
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
from collections.abc import Sequence
from contextlib import contextmanager
from pathlib import Path

from bench import long_conversation
from spine_tui.bundled import bundled_path
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.registry import pull_model
from tests.cli.driver import PROGRAM, configure
from tests.projects import UNITTEST, Folder

LETTERS = [(letter, letter) for letter in "αβγδεζηθικλμνξοπρστυφχψωжлюя"]
PAGES_UP, PAGE_DOWN = [("\x1b[5~", "more below")] * 20, "\x1b[6~"
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Timeline")
Empty().run()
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

    def key_ms(self, keys: Sequence[tuple[str, str]] = LETTERS, back: str = "") -> str:
        """Each key, with what it makes appear. `back` is typed after each, and is not timed."""
        times = []
        for key, shown in keys:
            self.rest(0.15)
            self.type(key)
            times.append(1000 * self.wait_for(shown))
            self.type(back)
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


def until(text: str, folder: Path, *command: str) -> float:
    started = time.perf_counter()
    with terminal(folder, *command) as screen:
        screen.wait_for(text)
        return time.perf_counter() - started


def seconds(*command: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - started


def set_bytecode(place: str, *, is_cached: bool) -> None:
    """As after `pip install`, or else as in a clone where Python may cache nothing."""
    if is_cached:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{place}/bytecode"
    else:
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"


def time_keys_while_streaming(folder: Path) -> None:
    with long_conversation.Streaming() as server:
        os.environ["OPENAI_BASE_URL"] = f"{server.url}/v1"
        configure("window: 128000")  # so that the reply outlasts the keys
        with terminal(folder, PROGRAM, "--continue", "--model", "openai:streaming") as screen:
            screen.wait_for("sandbox")
            screen.rest(2)
            screen.type("\x12Answer-1.")  # finding the first answer loads every turn
            print(f"finding the first of the turns: {screen.wait_for('Question-2?'):.1f} s")
            screen.type("\x1b")
            screen.rest(0.5)
            screen.type("Explain it all.")
            screen.rest(0.3)
            screen.type("\r")
            screen.wait_for("Part 7002")
            print("a key while 200 tokens a second stream:", screen.key_ms())
            print("PageUp meanwhile:", screen.key_ms(PAGES_UP, back=3 * PAGE_DOWN))
        server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--no-model", action="store_true", help="skip the run of a real model")
    parser.add_argument("--no-bytecode", action="store_true", help="as where none may be cached")
    parser.add_argument("--aider", help="to compare `--help` with")
    args = parser.parse_args()
    gguf = asyncio.run(pull_model(REFERENCE_MODEL, lambda _: None))
    with tempfile.TemporaryDirectory(prefix="app-speed-") as place:
        homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"), place)
        os.environ.update(homes, SPINE_LOCAL_SERVERS="", TERM="xterm-256color")
        set_bytecode(place, is_cached=not args.no_bytecode)
        demo = bundled_path("casebooks", "demo")
        shop, long = (Path(shutil.copytree(demo, f"{place}/{name}")) for name in ("shop", "long"))
        large = Folder(f"{place}/large", {f"{n // 100}/{n}.py": "x = 1" for n in range(20_000)})
        large.git("init", "-q")
        rows, turns = asyncio.run(long_conversation.fill(long)), long_conversation.TURNS
        print(f"the long conversation has {turns:,} turns in {rows:,} rows")
        app, empty = (PROGRAM, "--model", str(gguf)), (sys.executable, "-c", EMPTY_APP)
        timed = {
            "first frame, an empty Textual app": lambda: until("Timeline", shop, *empty),
            "first frame, a small project": lambda: until("Timeline", shop, *app),
            "first frame, 20,000 files": lambda: until("Timeline", large.root, *app),
            "ready to work": lambda: until("sandbox", shop, *app),
            "--continue, to the last answer": lambda: until(
                f"Answer-{turns}", long, *app, "--continue"
            ),
            "spine-tui --help": lambda: seconds(PROGRAM, "--help"),
        }
        if args.aider:
            timed["aider --version"] = lambda: seconds(args.aider, "--version")
        _, *rounds = [[measure() for measure in timed.values()] for _ in range(1 + args.rounds)]
        medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
        for name, median in zip(timed, medians, strict=True):
            print(f"{name:<36}{median:.3f} s  {median / medians[0]:.2f} of the empty app")
        if not args.no_model:
            with terminal(shop, *app, "--check", UNITTEST) as screen:
                screen.wait_for("sandbox")
                screen.type("Explain at length how total works, step by step.")
                screen.rest(0.3)
                screen.type("\r")
                screen.wait_for("writing")
                print("a key while the model writes:", screen.key_ms())
        time_keys_while_streaming(long)


if __name__ == "__main__":
    main()

"""Kills real runs with SIGKILL at seeded points, and checks that nothing is lost or left.

    python -m bench.kill_soak --runs 1000 --results soak.jsonl

A kill follows one of the run's own events by a random delay, so the kills cover the work rather
than the interpreter's start. Half of the runs use tools to move, link and generate files. In half,
a user saves files all the while. With --results, a later call goes on where the last one stopped.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from unittest import mock

import psutil

from tests.capable import CapableModel, call, edit
from tests.cli import driver
from tests.cli.driver import PROGRAM, run_arguments
from tests.projects import CART, FIX, SHOP, WRONG, Folder
from tests.scripted import ScriptedModel

# What to wait for, how many of them a whole run has, and the longest delay after it, in seconds.
# A file lands just after its `file_changed`, and the copy is made just after a phase starts.
AIMS = [
    (None, 0, 1.0),  # from the start of the process, over the creation of the ledger
    ("any", 60, 0.002),
    ("any", 60, 0.002),
    ("file_changed", 1, 0.003),
    ("file_changed", 5, 0.003),
    ("phase_started", 1, 0.02),
    ("check_ran", 4, 0.01),
    ("phase_started", 5, 0.002),
    ("phase_started", 5, 0.3),
]
_AT_ONCE = 3
_SCRIPT = "mv README.md READ.md; ln -s READ.md link; mkdir made; echo x > made/new; chmod +x do.sh"
_MARK = "KILL_SOAK_TRIAL"


@dataclass
class Outcome:
    seed: int
    phase: str = "before the work"
    landed: bool = False  # some of the patch was in the user's files at the kill
    saves: int = 0  # by the user, during the run
    killed: bool = True  # false when the run got to its end first
    problems: list[str] = field(default_factory=list)


def saved(cart: str) -> bytes:
    """As awkward as a user's file gets."""
    return ("\ufeff# uncommitted é\n" + cart).replace("\n", "\r\n").rstrip().encode()


class Trial:
    def __init__(self, seed: int, folder: Path, model: ScriptedModel | CapableModel) -> None:
        self.outcome = Outcome(seed)
        self.random = random.Random(seed)
        self.model = model
        self.shop = Folder(folder / "shop", SHOP | {"do.sh": _SCRIPT})
        self.shop.write({f"assets/{number}.txt": "x" for number in range(100)})
        self.saved: dict[str, list[bytes]] = {}
        Folder(folder / "config/spine-tui", {"config.yaml": "permissions: {allow: ['sh do.sh']}"})
        if self.random.random() < 0.5:
            self.shop.commit()
        self.shop.write({"cart.py": saved(CART)})
        (self.shop / "cart.py").chmod(0o750)
        self.before = self.shop.state()
        self.temporary = Folder(folder / "temporary")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("SPINE_")},
            **model.environment,
            "XDG_CONFIG_HOME": str(folder / "config"),
            "SPINE_COPIES_DIR": str(folder / "copies"),
            "TMPDIR": str(self.temporary.root),
            _MARK: str(folder),
        }

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            self.outcome.problems.append(problem)

    def spine(self, *arguments: str, codes: tuple[int, ...] = (0,)) -> str:
        """In this process, since starting an interpreter would take most of the soak's time."""
        with (
            chdir(self.shop.root),
            mock.patch.dict(os.environ, self.environment, clear=True),
            mock.patch("tempfile.tempdir", None),
        ):
            done = driver.spine(*arguments)
        self.require(done.code in codes, f"{arguments[0]} exited {done.code}: {done.err[-300:]}")
        return done.out

    def script(self, *, first: bool) -> None:
        if isinstance(self.model, ScriptedModel):
            self.model.say(*[WRONG] * first, FIX)
            return
        turns = [
            call("bash", command="sh do.sh") + edit("cart.py", "amount + ", "amount - "),
            "Done.",
        ]

        def turn(body: dict) -> object:
            return turns[body["messages"][-1]["role"] == "tool"]

        self.model.works(turn)

    def save_until(self, stop: threading.Event, seed: float) -> None:
        """As editors do: read, add a line, and write a new file over the old one."""
        choices = random.Random(seed)
        while seed < 0.5 and not stop.wait(choices.expovariate(10)):
            self.outcome.saves += 1
            line = f"\r\n# saved {self.outcome.saves}.".encode()
            [name] = choices.choices(["cart.py", "notes", f"new{self.outcome.saves}"], [1, 8, 4])
            file, draft = self.shop / name, self.shop / "../draft"
            draft.write_bytes((file.read_bytes() if file.exists() else b"") + line)
            draft.chmod(0o750)
            draft.replace(file)
            self.saved.setdefault(name, []).append(line)

    def state(self) -> dict:
        """Without what the user has saved, all of which must be there."""
        state = self.shop.state()
        for name, lines in self.saved.items():
            mode, content = state.pop(name, (0, b""))
            self.require(all(line in content for line in lines), f"a save of {name} was lost")
            if name in self.before:
                state[name] = mode, content.replace(b"".join(lines), b"")
        return state

    def run_and_kill(self) -> list[str]:
        """Gives the names of the events that the run had printed."""
        kind, count, longest = self.random.choice(AIMS)
        left, lines = count and self.random.randint(1, count), []
        self.script(first=True)
        stop = threading.Event()
        user = threading.Thread(target=self.save_until, args=(stop, self.random.random()))
        user.start()
        with subprocess.Popen(
            [PROGRAM, *run_arguments()],
            cwd=self.shop.root,
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            while left and (line := process.stdout.readline()):
                lines.append(line)
                left -= kind in ("any", json.loads(line)["event"])
            time.sleep(self.random.uniform(0, longest))
            process.kill()
            lines += process.stdout.readlines()
        stop.set()
        user.join()
        events = [json.loads(line) for line in lines if line.endswith("\n")]
        for event in events:
            if event["event"] in ("work_started", "phase_started", "status_changed"):
                self.outcome.phase = event.get("phase") or event["event"].replace("_", " ")
        self.outcome.killed = process.returncode < 0
        self.outcome.landed = self.state() != self.before
        wrong = b"(1 + percent)" in (self.shop / "cart.py").read_bytes()
        self.require(not wrong, "a candidate reached the checkout")
        return [event["event"] for event in events]

    def survivors(self) -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(_MARK) == self.environment[_MARK]:
                    found.append(process)
        return found

    def check(self, printed: list[str]) -> None:
        deadline = time.monotonic() + 10
        while self.survivors() and time.monotonic() < deadline:
            time.sleep(0.02)
        self.require(not self.survivors(), "a process was left")
        # A kill while the ledger is being created leaves none, or one that holds nothing yet.
        if printed:
            self.spine("ledger", "verify")
        fixed = saved(CART.replace("amount + amount", "amount - amount"))
        # A save on top of the landed fix makes it the user's, and undo then rightly refuses.
        contested = "cart.py" in self.saved and self.state()["cart.py"][1] == fixed
        if self.random.random() < 0.7 or contested:  # the others resume straight from the crash
            sure = "file_changed" in printed and "cart.py" not in self.saved
            self.spine("undo", codes=(0,) if sure else (0, 1))
            self.require(not sure or self.state() == self.before, "undo after the kill lost bytes")
        if "cart.py" not in self.saved or not (contested or "file_changed" in printed):
            self.finish()
            self.require(self.state()["cart.py"][1] == fixed, "the fix is not in place")
            self.spine("undo")
            self.require(self.state() == self.before, "undo did not give the bytes back")
        self.require(self.state()["cart.py"][1] in (saved(CART), fixed), "cart.py is damaged")
        self.spine("ledger", "verify")
        self.require(not self.temporary.state(), "a temporary folder was left")

    def finish(self) -> None:
        self.script(first=False)
        works = [json.loads(line) for line in self.spine("list", "--json").splitlines()]
        if not works:
            self.spine(*run_arguments())
        elif works[0]["status"] == "completed" and works[0]["undone"]:
            self.spine("redo")
        else:
            # Work that was killed as it began has not yet recorded its options.
            again = "resume", works[0]["work_id"], *run_arguments()[2:]
            if "cart.py" in self.saved:  # it may first stop at the conflict
                self.spine(*again, codes=(0, 3))
            self.spine(*again)


def trial(seed: int, folder: Path) -> Outcome:
    with CapableModel() if seed % 2 else ScriptedModel() as model:
        attempt = Trial(seed, folder, model)
        attempt.check(attempt.run_and_kill())
        return attempt.outcome


def apart(seed: int) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="kill-soak-") as folder:
        return trial(seed, Path(folder))


def summarise(outcomes: list[Outcome]) -> None:
    kills = [outcome for outcome in outcomes if outcome.killed]
    print(f"{'killed in':<18}{'runs':>5}{'patch landed':>15}")
    for phase, count in Counter(outcome.phase for outcome in kills).most_common():
        print(f"{phase:<18}{count:>5}{sum(o.landed for o in kills if o.phase == phase):>15}")
    failed = [outcome for outcome in outcomes if outcome.problems]
    for outcome in failed:
        print(f"seed {outcome.seed}: {'; '.join(outcome.problems)}")
    print(f"{sum(o.saves for o in kills)} user's saves, in {sum(o.saves > 0 for o in kills)} runs")
    print(f"{len(kills)} killed, {len(outcomes) - len(kills)} ended first, {len(failed)} failed")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000, help="how many kills in all")
    parser.add_argument("--results", type=Path, default=Path(os.devnull), metavar="FILE")
    args = parser.parse_args()
    with args.results.open("a+") as results:
        results.seek(0)
        outcomes = [Outcome(**json.loads(line)) for line in results]
        while (wanted := args.runs - sum(outcome.killed for outcome in outcomes)) > 0:
            with ProcessPoolExecutor(_AT_ONCE) as pool:
                for outcome in pool.map(apart, range(len(outcomes), len(outcomes) + wanted)):
                    outcomes.append(outcome)
                    print(json.dumps(asdict(outcome)), file=results, flush=True)
    summarise(outcomes)
    return int(any(outcome.problems for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())

"""What a module in `runners/` may say about its test runner, with the defaults."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spine_tui.checks.explain import Output
from spine_tui.checks.results import Failure, Frame, LineRuns
from spine_tui.discovery import discover
from spine_tui.process.sandbox import Sandbox


@dataclass(frozen=True)
class Check:
    command: str
    runner: str  # the name of the runner that the command starts, or "generic"
    linters: tuple[str, ...] = ()


class Launch(NamedTuple):
    """One run that is about to start."""

    check: Check
    root: Path
    timeout: float
    test_timeout: float
    only: Sequence[str] = ()
    trace: bool = False
    fail_fast: bool = False
    sandbox: Sandbox | None = None
    hidden_variables: Collection[str] = ()
    home: Path | None = None
    versions: Sequence[Mapping[str, bytes]] = ()


@dataclass
class Report:
    failures: list[Failure] = field(default_factory=list)
    passed_ids: list[str] = field(default_factory=list)
    passed_count: int = 0  # from the runner's summary, where it has one
    finished: bool = True  # False when it stopped before its last test


class Runner:
    """Only `select` depends on the check's command: `make test` may reach any runner."""

    rank = 5  # the lowest is asked first
    manifests: tuple[str, ...] = ()  # with one of these, it is asked before those with none
    usual_command = ""
    command = "(?!)"  # how a command that starts it begins, after the program's folder
    readers: tuple[str, ...] = ()  # if its command starts no other: the runners that read it
    tries_versions = False  # several of them, in one start of its command
    no_tests = "(?!)"  # what it prints when it finds none
    no_tests_code = 0  # and what it then exits with
    cannot_start = "(?!)"  # a line that blames the machine or the command, not the code

    @property
    def name(self) -> str:
        return self.__module__.rpartition(".")[2]

    def has_manifest(self, root: Path) -> bool:
        return any((root / name).is_file() for name in self.manifests)

    def detect(self, root: Path) -> str | None:
        """The project's test command, if it uses this runner. Nothing of the project may be run."""
        return self.usual_command if self.has_manifest(root) else None

    def settings(self, path: str, text: str, check: Check, root: Path) -> object:
        """The part of a project's file that decides what this runner runs or reports, if any."""
        return None

    def starts(self, check: Check, root: Path) -> str:
        """The command lines that it runs for the check, if it is only a wrapper."""
        return ""

    def select(self, words: list[str], root: Path, only: Sequence[str]) -> list[str]:
        """Arguments to add to its command, so that it names each test and runs only these ids."""
        return []

    def adapt(self, command: str) -> str:
        """The command, changed so that it does not undo `environment`."""
        return command

    def environment(self, launch: Launch, scratch: Path) -> dict[str, str]:
        return {}

    def is_stuck(self, printed: str, quiet_seconds: float, launch: Launch, scratch: Path) -> bool:
        """Whether a test hangs that nothing inside the run will interrupt."""
        return False

    def versions(self, records: str) -> list[tuple[int | None, str]]:
        """The exit code and the records of each of `Launch.versions` that it tried."""
        return []

    def read(self, output: Output) -> Report | None:
        """None if it did not run."""
        return None

    def crash(self, ending: str, output: Output) -> tuple[str, tuple[Frame, ...]] | None:
        """The error that ended a run outside any test, and where; for a timeout, only where."""
        return None

    def coverage(self, output: Output) -> tuple[LineRuns, ...]:
        return ()


@cache
def runners() -> list[Runner]:
    return sorted(discover("spine_tui.checks.runners", Runner), key=lambda r: (r.rank, r.name))


def runner_of(check: Check) -> Runner:
    return next((runner for runner in runners() if runner.name == check.runner), Runner())


def passes_in(summaries: list[str]) -> int:
    return sum(map(int, re.findall(r"(\d+) passed", " ".join(summaries))))


def plain_words(command: str) -> list[str]:
    """The words of one simple command, to which arguments can be added; otherwise none."""
    try:
        return [] if re.search(r"[;&|<>()`$#\n]", command) else shlex.split(command)
    except ValueError:
        return []

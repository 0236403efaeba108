"""What a module in `runners/` may say about its test runner, with the defaults."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spine_tui.checks.check import Suite
from spine_tui.checks.explain import Output
from spine_tui.checks.logpoints import Logpoint
from spine_tui.checks.results import Failure, Frame, LineRuns
from spine_tui.discovery import discover
from spine_tui.process.sandbox import Sandbox

HOOKS = Path(__file__).resolve().with_name("hooks")
Hits = Counter[tuple[str, int]]  # how often each line ran


class Place(NamedTuple):
    """A package's folder, in its project."""

    folder: Path
    root: Path
    nested: Collection[str] = ()  # from the folder: those below it with suites of this kind
    command: str = ""  # that ran there

    @property
    def upward(self) -> list[Path]:
        """A workspace keeps its lock file and its environment above its members."""
        return [up for up in (self.folder, *self.folder.parents) if up.is_relative_to(self.root)]

    def nearest(self, *names: str) -> Path | None:
        return next((up / n for up in self.upward for n in names if (up / n).exists()), None)

    def run_in(self, folder: Path, command: str) -> str:
        """Advice for the user."""
        return f"Run `{command}`" + f" in {folder.relative_to(self.root)}" * (folder != self.root)


class Launch(NamedTuple):
    """One run of one suite that is about to start."""

    suite: Suite
    root: Path  # as the command sees it
    timeout: float
    test_timeout: float
    only: Sequence[str] = ()  # the runner's own ids
    patience: float = 0  # the limit for a test that waits, as against one that keeps a core busy
    trace: bool = False  # record the lines that run
    logpoints: Sequence[Logpoint] = ()  # with their paths as the command sees them
    fail_fast: bool = False
    sandbox: Sandbox | None = None
    hidden_variables: Collection[str] = ()
    home: Path | None = None
    versions: Sequence[Mapping[str, bytes]] = ()
    scratch: Path = Path()  # writable, and deleted afterwards

    @property
    def folder(self) -> Path:
        return self.root / self.suite.folder

    @property
    def files(self) -> Path:
        """Where the files really are that the command finds at `root`."""
        return (self.sandbox and self.sandbox.copy) or self.root

    @property
    def place(self) -> Place:
        return Place(self.folder, self.root, command=self.suite.command)

    @property
    def is_offline(self) -> bool:
        return self.sandbox is not None and not self.sandbox.network


@dataclass
class Report:
    failures: list[Failure] = field(default_factory=list)
    passed_ids: list[str] = field(default_factory=list)
    passed_count: int = 0  # from the runner's summary, where it has one
    finished: bool = True  # False when it stopped before its last test
    broke: bool = False  # something failed besides the tests that it lists
    printed: str = ""  # for people, if its output went to a file


class Runner:
    """Only `adapt` depends on the suite's command: `make test` may reach any runner."""

    is_abstract = False  # a base for others
    rank = 5  # the lowest is asked first
    manifests: tuple[str, ...] = ()  # the files that mark a package of its kind
    builds_nested = False  # its command takes in the packages below, so they need no suite
    leaves_out_nested = False  # it never does
    usual_command = ""
    command = "(?!)"  # how a command that starts it begins, after the program's folder
    readers: tuple[str, ...] = ()  # if its command starts no other: the runners that read it
    reports: tuple[str, ...] = ()  # patterns for the files that it writes in the project
    is_fallback = False  # it reads a run only if no other runner does
    tries_versions = False  # several of them, in one start of its command
    selects_files = False  # a test file's path serves as an id
    no_tests = "(?!)"  # what it prints when it finds none
    no_tests_code = 0  # and what it then exits with
    cannot_start = "(?!)"  # a line that blames the machine or the command, not the code
    below_floor = "(?!)"  # what it prints when the tests cover less than the project demands

    @property
    def name(self) -> str:
        return self.__module__.rpartition(".")[2]

    def has_manifest(self, folder: Path) -> bool:
        return any((folder / name).is_file() for name in self.manifests)

    def detect(self, place: Place) -> str | None:
        """The package's test command, if it uses this runner. Nothing of the project may be run."""
        return self.usual_command if self.has_manifest(place.folder) else None

    def package_name(self, folder: Path) -> str:
        """What the manifests of its dependants call it."""
        return ""

    def problem(self, command: str, place: Place) -> str:
        """Why the command that it detected cannot run here, and what mends that."""
        return ""

    def lacks(self, error: str, place: Place) -> str:
        """The same, if this error is that of a declared dependency which is not installed."""
        return ""

    def recognises(self, command: str) -> bool:
        text = " ".join(word.replace(" ", "_") for word in plain_words(command))
        text = re.sub(r"^(\w+=\S* )*((uv|poetry|pdm|pipenv|hatch) run |bundle exec )?", "", text)
        return bool(re.match(rf"(\S*/)?({self.command})( |$)", text))

    def settings(self, path: str, text: str, command: str) -> object:
        """The part of a project's file that decides what this runner runs or reports, if any."""
        return None

    def starts(self, command: str, folder: Path) -> str:
        """The command lines that it runs for this one, if it is only a wrapper."""
        return ""

    def adapt(self, command: str, launch: Launch) -> str:
        """Its own command, changed to name each test and to run only those that are wanted."""
        return command

    def environment(self, launch: Launch) -> dict[str, str]:
        """A `PATH` here goes in front of the user's."""
        return {}

    def silence(self, printed: str, launch: Launch) -> float | None:
        """While its tests run: how many tests' time limits may pass with no sign of progress."""
        return None

    def is_stuck(self, launch: Launch) -> bool:
        """Whether a test hangs that its own time limit has failed to interrupt."""
        return False

    def interrupt(self, pid: int) -> bool:
        """Ends the hanging test among these descendants, if the others can then go on."""
        return False

    def versions(self, output: Output) -> list[tuple[int | None, str]]:
        """The exit code and the records of each of `Launch.versions` that it tried."""
        return []

    def read(self, output: Output) -> Report | None:
        """None if it did not run."""
        return None

    def crash(self, ending: str, output: Output) -> tuple[str, tuple[Frame, ...]] | None:
        """The error that ended a run outside any test, and where; for a timeout, only where."""
        return None

    def has_coverage(self, launch: Launch) -> bool:
        """Whether a traced run would give `hits` or a `spectrum`."""
        return False

    def hits(self, output: Output) -> Hits:
        return Counter()

    def spectrum(self, output: Output) -> tuple[LineRuns, ...]:
        """For a runner that traces each test by itself."""
        return ()


@cache
def runners() -> list[Runner]:
    found = discover("spine_tui.checks.runners", Runner)
    concrete = (runner for runner in found if not vars(type(runner)).get("is_abstract"))
    return sorted(concrete, key=lambda runner: (runner.rank, runner.name))


def runner_of(suite: Suite) -> Runner:
    return next((runner for runner in runners() if runner.name == suite.runner), Runner())


def runners_behind(suite: Suite) -> list[Runner]:
    readers = runner_of(suite).readers
    return [runner for runner in runners() if runner.name in readers or not readers]


def runner_named_by(command: str) -> str:
    return next((runner.name for runner in runners() if runner.recognises(command)), "generic")


def plain_words(command: str) -> list[str]:
    """The words of one simple command, to which arguments can be added; otherwise none."""
    try:
        return [] if re.search(r"[;&|<>()`$#\n]", command) else shlex.split(command)
    except ValueError:
        return []


def with_options(command: str, *options: str) -> str:
    return f"{command} {shlex.join(options)}" if options else command

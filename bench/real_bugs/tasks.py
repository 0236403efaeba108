"""The tasks, their two halves, and the order in which they run."""

import hashlib
import json
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.real_bugs import checks, folders, releases
from bench.real_bugs.packages import PACKAGES, Package
from bench.real_bugs.syntax import Span

HERE = Path(__file__).parent
HALVES = ("tuning", "reported")
MODES = ("with-test", "report-alone")
QUICK = 10


@dataclass(frozen=True)
class Task:
    package: Package
    older: str
    newer: str
    path: str  # the one file that upstream's fix changes
    lines: int
    places: Sequence[Span]  # what has to change there
    failing: Sequence[str]
    skipped: Sequence[str]  # tests that fail even with upstream's fix
    passes: int  # with upstream's fix
    digest: str
    report: str = ""

    @property
    def id(self) -> str:
        return f"{self.package.name}-{self.newer}"

    def files(self, *, new_tests: bool) -> releases.Files:
        older, newer = (releases.files_of(self.package, each) for each in (self.older, self.newer))
        files = folders.compose(self.package, older, newer, self.path, new_tests=new_tests)
        if digest(files[self.path], newer[self.path]) != self.digest:
            raise RuntimeError(f"The releases of {self.id} differ from those that were mined.")
        return files

    def fixed(self) -> bytes:
        return releases.files_of(self.package, self.newer)[self.path]

    def check(self, files: releases.Files) -> str:
        return checks.command_for(self.package, files, self.skipped)

    def request(self, check: str, *, new_tests: bool) -> str:
        """What every arm is told."""
        failing = f" This test fails: {self.failing[0]}" if new_tests else ""
        return f"Fix this bug.\n\n{self.report}\n\nRun the tests with `{check}`.{failing}"


def digest(buggy: bytes, fixed: bytes) -> str:
    return hashlib.sha256(buggy + b"\0" + fixed).hexdigest()[:16]


def load() -> list[Task]:
    """What was mined, less the changes that reports.toml says are not bug fixes."""
    written = tomllib.loads((HERE / "reports.toml").read_text())
    tasks = []
    for facts in map(json.loads, (HERE / "tasks.jsonl").read_text().splitlines()):
        name = f"{facts['package']}-{facts['newer']}"
        if name not in written["left-out"]:
            facts |= {"package": PACKAGES[facts["package"]], "report": written["reports"][name]}
            tasks.append(Task(**facts))
    return tasks


def split(tasks: Sequence[Task]) -> dict[str, list[Task]]:
    """From most tasks to fewest, a package joins the half with fewer tasks in its language."""
    sizes = Counter(task.package for task in tasks)
    taken: Counter[tuple[str, str]] = Counter()
    halves: dict[str, list[Task]] = {half: [] for half in HALVES}
    for package in sorted(sizes, key=lambda package: (-sizes[package], package.name)):
        _, _, half = min((taken[each, package.language], n, each) for n, each in enumerate(HALVES))
        taken[half, package.language] += sizes[package]
        halves[half] += [task for task in tasks if task.package == package]
    return {half: in_rounds(own) for half, own in halves.items()}


def in_rounds(tasks: Sequence[Task]) -> list[Task]:
    """Each package's newest task, in order of name, then each one's second, and so on."""

    def version(task: Task) -> list[int]:
        return [*map(int, task.newer.split("."))]

    def turn(task: Task) -> tuple[int, str]:
        own = (each for each in tasks if each.package == task.package)
        return sum(version(each) > version(task) for each in own), task.package.name

    return sorted(tasks, key=turn)

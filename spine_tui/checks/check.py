"""A project's check: its suites, the packages that they belong to, and what a patch can affect."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from spine_tui.checks.results import WHOLE_CHECK, is_whole, whole_suite

_PROSE = (".md", ".rst", ".adoc")


@dataclass(frozen=True)
class Suite:
    """One test command, and the folder in which it runs."""

    command: str
    runner: str  # the name of the runner that the command starts, or "generic"
    folder: str = ""  # from the project's top
    label: str = ""  # its folder, and its runner too if it is not the first one there
    junit: str = ""  # a pattern for the reports that the command writes, from its folder
    problem: str = ""  # why it cannot run here, and what mends that
    nested: tuple[str, ...] = ()  # the folders below it that have suites of their own
    needs: tuple[str, ...] = ()  # the folders of the packages that it depends on

    def at_top(self, command: str = "") -> str:
        """As it is typed at the project's top."""
        folder = shlex.quote(f"./{self.folder}" if self.folder[:1] == "-" else self.folder)
        return f"cd {folder} && " * bool(self.folder) + (command or self.command)

    def qualified(self, test_id: str, root: Path) -> str:
        """A runner's own id, made unique in the project."""
        if test_id == WHOLE_CHECK:
            return whole_suite(self.label)
        if not self.folder:
            return test_id
        file = re.split(r"::| > ", test_id)[0]
        is_path = os.path.isfile(f"{root}/{self.folder}/{file}")  # noqa: PTH113
        return self.folder + ("/" if is_path else " > ") + test_id

    def own(self, test_id: str) -> str | None:
        """The runner's id, if this one may be of a test here."""
        if is_whole(test_id):
            return WHOLE_CHECK if test_id == whole_suite(self.label) else None
        if any(test_id.startswith((f"{inner}/", f"{inner} > ")) for inner in self.nested):
            return None
        starts = (f"{self.folder}/", f"{self.folder} > ") if self.folder else ("",)
        return next((test_id.removeprefix(s) for s in starts if test_id.startswith(s)), None)


@dataclass(frozen=True)
class Check:
    suites: tuple[Suite, ...]
    linters: tuple[str, ...] = ()
    packages: Mapping[str, Collection[str]] = field(default_factory=dict)  # all that each needs
    start: str = ""  # the folder in which the user started

    @property
    def command(self) -> str:
        commands = [suite.at_top() for suite in self.suites]
        return commands[0] if len(commands) == 1 else "; ".join(f"({c})" for c in commands)

    def runner_for(self, path: str) -> str:
        return self._around(path).suites[0].runner

    def with_suites(self, labels: Collection[str]) -> "Check":
        return replace(self, suites=tuple(s for s in self.suites if s.label in labels))

    def at_start(self, named: Collection[str] = ()) -> "Check":
        """The suites that a task is about: those of the files that it names, else those here."""
        if any(self._package_of(path) for path in named):
            return self.with_suites(self.affected_by(named) | self._labels_here(bool(self.start)))
        return self.with_suites(self._labels_here(True))

    def affected_by(self, paths: Iterable[str]) -> set[str]:
        """The labels of the touched packages' suites, and of their dependants'."""
        paths = [*paths]
        code = [path for path in paths if not path.endswith(_PROSE)]
        touched = {self._package_of(path) for path in code}
        # A file at the top or in no package may be shared by all of them.
        return {
            suite.label
            for suite in self.suites
            if "" in touched
            or not touched.isdisjoint(self.packages.get(suite.folder, ()))
            or any(is_inside(path, suite.folder) for path in paths)
        }

    def selections(self, only: Sequence[str]) -> dict[Suite, list[str]]:
        """Each suite that has some of these tests, with its ids. None of them: all, in full."""
        found = {s: [own for name in only if (own := s.own(name))] for s in self.suites}
        chosen = {suite: ids for suite, ids in found.items() if ids}
        return chosen or found

    def _labels_here(self, wanted: bool) -> set[str]:
        below = [suite for suite in self.suites if is_inside(suite.folder, self.start)]
        return {suite.label for suite in below or self._around(self.start).suites if wanted}

    def _around(self, path: str) -> "Check":
        folders = [suite.folder for suite in self.suites if is_inside(path, suite.folder)]
        nearest = [s.label for s in self.suites if s.folder == max(folders, key=len, default=None)]
        return self.with_suites(nearest) if nearest else self

    def _package_of(self, path: str) -> str:
        folders = map(str, PurePosixPath(path).parents)
        return next((folder for folder in folders if folder in self.packages), "")


def is_inside(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")

"""A project's folder as its developer would have it, with the bug committed.

Environments and build folders hold absolute paths, so every trial runs in this one folder.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from bench.projects import debian
from bench.projects.project import HOME, Project
from bench.projects.toolchains import environment_for
from bench.real_bugs import releases
from bench.real_bugs.packages import Package
from bench.sources import unpack

_SECONDS = 900  # for one command
_GIT = "git -c user.name=bench -c user.email=bench@localhost -c commit.gpgsign=false"
# Tools put times, process ids and hashes in the names of what they write.
_VARYING = re.compile(r"(?<=/incremental/).*|[a-z0-9]*\d[a-z0-9]*")


class Checkout:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.folder = project.folder
        self.environment = environment_for(project)
        self._record = HOME / f"{project.name}.json"

    def prepare(self) -> None:
        """Once for each version of the project's data."""
        described = self.project.model_dump(mode="json")
        is_known = self._record.exists() and self.folder.is_dir()
        if is_known and json.loads(self._record.read_text())["project"] == described:
            return
        self._record.unlink(missing_ok=True)
        self._set_up()
        written = self._confirm_bug()
        self._run(f"{_GIT} add --all && {_GIT} commit --quiet --no-verify --message Import")
        record = {"project": described, "files": sorted(self._files()), "written": sorted(written)}
        self._record.write_text(json.dumps(record))

    def reset(self) -> None:
        self._run("git reset --hard --quiet")
        shutil.rmtree(self.folder / ".spine", ignore_errors=True)
        # Deepest first, so that a folder is empty when its turn comes.
        for path in sorted(self._new_files(), reverse=True):
            (Path.rmdir if path.endswith("/") else Path.unlink)(self.folder / path)

    def strays(self) -> list[str]:
        """What has changed or is new, apart from the fix and what the tests themselves write."""
        changed = set(self._run("git diff -z --name-only HEAD").stdout.split("\0"))
        written = json.loads(self._record.read_text())["written"]
        return sorted(changed - {"", self.project.bug.path} | unlike(self._new_files(), written))

    def run_tests(self) -> subprocess.CompletedProcess[str]:
        return self._run(self.project.test, check=False)

    def _set_up(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        for place, source in self.project.sources.items():
            _fetch(source, self.folder / place)
        self._run("git init --quiet --initial-branch main")
        with (self.folder / ".gitignore").open("a") as ignored:
            print("", *self.project.ignore, sep="\n", file=ignored)
        for command in (*(change.run for change in self.project.changes), *self.project.setup):
            self._run(command)

    def _confirm_bug(self) -> set[str]:
        """Green as published, red with the wrong patch, red when broken; and what those wrote."""
        bug, file = self.project.bug, self.folder / self.project.bug.path
        published, written, before = file.read_bytes(), set(), self._files()
        for line in (bug.right, bug.wrong, bug.broken):
            content = published.replace(bug.right.encode(), line.encode())
            if line != bug.wrong and content.count(line.encode()) != 1:
                raise RuntimeError(f"{bug.path} must hold {line!r} once.")
            time.sleep(1)  # Python tells a changed file by its size and the second of its change
            file.write_bytes(content)
            ran = self.run_tests()
            written |= self._files() - before
            if (ran.returncode == 0) != (line == bug.right):
                raise RuntimeError(f"Exit {ran.returncode} with {line!r}:\n{ran.stdout[-3000:]}")
        if bug.test not in ran.stdout:
            raise RuntimeError(f"{bug.test!r} is not in the tests' output:\n{ran.stdout[-3000:]}")
        return written

    def _new_files(self) -> set[str]:
        return self._files() - set(json.loads(self._record.read_text())["files"])

    def _files(self) -> set[str]:
        """Ignored ones too. A folder's name ends in a slash."""
        found = set()
        for parent, folders, files in os.walk(self.folder):
            place = Path(parent).relative_to(self.folder)
            if not place.parts:
                folders[:] = set(folders) - {".git", ".spine"}
            found |= {str(place / name) for name in files}
            found |= {
                f"{place / name}{'' if Path(parent, name).is_symlink() else '/'}"
                for name in folders
            }
        return found

    def _run(self, command: str, *, check: bool = True) -> subprocess.CompletedProcess[str]:
        # A file, since a daemon that the command leaves would hold a pipe open.
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            done = subprocess.run(
                ["bash", "-ec", command],
                cwd=self.folder,
                env=self.environment | {"DEBIAN_ROOT": str(debian.ROOT)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                text=True,
                timeout=_SECONDS,
            )
            output.seek(0)
            done.stdout = output.read()
        if check and done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stdout[-3000:]}")
        return done


def unlike(paths: Iterable[str], usual: Iterable[str]) -> set[str]:
    shapes = {_VARYING.sub("#", path) for path in usual}
    return {path for path in paths if _VARYING.sub("#", path) not in shapes}


def _fetch(source: str, folder: Path) -> None:
    registry, name, version = source.split()
    kept = HOME / "_sources" / source.replace("/", "-").replace(" ", "-")
    if not kept.is_dir():
        kept.parent.mkdir(parents=True, exist_ok=True)
        if registry == "debian":
            debian.fetch_source(name, version, kept)
        elif registry == "npm":
            with tempfile.TemporaryDirectory() as scratch:
                releases.output_of(["npm", "pack", "--silent", f"{name}@{version}"], scratch)
                unpack(next(Path(scratch).iterdir()), kept)
        else:
            kept = releases.folder_of(Package(name, "python", ()), version)
    shutil.copytree(kept, folder, symlinks=True, dirs_exist_ok=True)

"""A project's root, its `.spine` folder and the lock on its files."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout

from spine_tui.errors import SpineError
from spine_tui.private import FILE_MODE, make_private_folder, tighten
from spine_tui.workspace.files import read_file, write_atomically
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.pool import scratch_prefix
from spine_tui.workspace.snapshots import Snapshots

_WORKTREES = "worktrees"
_BY_WORK = (_WORKTREES, "locks", "artifacts")  # folders whose entries a ledger's ids name
_MAY_BE_COMMITTED = re.compile(r"|#.*|!/?(config\.yaml|\.gitignore)")


def home_of(root: Path) -> Path:
    """The user's own checkout, of which `root` may be a worktree."""
    return root.parents[2] if root.parts[-3:-1] == (".spine", _WORKTREES) else root


class ProjectBusyError(SpineError):
    pass


class Project:
    def __init__(self, root: Path, state: Path | None = None, start: str = "") -> None:
        self.root = root.resolve()
        self.start = start  # the folder in which the user opened it, from its top
        self.state = state or self.root / ".spine"
        self.ledger_path = self.state / "ledger.spine.sqlite"
        self.config_path = self.state / "config.yaml"
        self.snapshots = Snapshots(self.state / "saved")

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """`SPINE_WORKSPACE_ROOT`, else the nearest folder upward with `.spine` or `.git`."""
        named = os.environ.get("SPINE_WORKSPACE_ROOT")
        folder = Path(start or named or ".").resolve()
        if not folder.is_dir():
            raise SpineError(f"{folder} is not a folder. Name the project's folder instead.")
        if named and start is None:
            return cls(folder)
        # State left in a home or temporary folder must not capture every project below it.
        try:
            too_wide = {Path.home().resolve(), Path(tempfile.gettempdir()).resolve(), Path("/")}
        except FileNotFoundError as error:
            raise SpineError("No temporary folder can be written. Free some space.") from error
        for candidate in (folder, *folder.parents):
            if candidate in too_wide:
                break
            if (candidate / ".spine").is_dir() or (candidate / ".git").exists():
                return cls(candidate, start="/".join(folder.relative_to(candidate).parts))
        return cls(folder)

    def worktree(self, work_id: str) -> "Project":
        """Other files, with the same ledger and saved copies."""
        return Project(self._entry(_WORKTREES, work_id), self.state)

    def prepare(self) -> None:
        try:
            make_private_folder(self.state)
            deeper = (path for name in _BY_WORK for path in self.state.glob(f"{name}/*"))
            for path in chain([self.state], self.state.iterdir(), deeper):
                if path != self.config_path:
                    _refuse_link(path)
            if tighten(self.state):
                self._tighten_contents()
            self._hide_from_git()
        except OSError as error:
            raise SpineError(
                f"Cannot create {self.state}: {error.strerror}. spine-tui keeps its ledger and "
                "undo copies there; make the project's folder writable."
            ) from error

    def _tighten_contents(self) -> None:
        """What an earlier release or a clone left. A worktree's files are the user's own."""
        for folder, folders, files in os.walk(self.state):
            for name in folders + files:
                tighten(Path(folder, name))
            if Path(folder) == self.state / _WORKTREES:
                folders.clear()

    def _hide_from_git(self) -> None:
        """A clone may bring a `.gitignore` that would let the user's records be committed."""
        content = read_file(path := self.state / ".gitignore") or b""
        rules = [line for line in split_lines(content) if not _MAY_BE_COMMITTED.fullmatch(line)]
        if rules[-1:] != ["*"]:
            write_atomically(path, content + b"\n" * bool(content) + b"*\n")

    def _entry(self, folder: str, name: str) -> Path:
        """The name may be an id from a ledger that came with a clone."""
        if not re.fullmatch(r"[\w-]+", name):
            raise SpineError(f"{self.ledger_path} has a malformed work id. Move the file aside.")
        _refuse_link(self.state / folder)
        _refuse_link(path := self.state / folder / name)
        return path

    def file_lock(self, name: str = "") -> FileLock:
        path = self._entry("locks", name) if name else self.state / "lock"
        make_private_folder(path.parent)
        return FileLock(path, mode=FILE_MODE)

    @property
    def origin(self) -> str:
        """Differs in a clone or a copy, so that a ledger that came with one grants nothing."""
        identity = os.fsencode(f"{self.root}:{self.state.stat().st_ino}")
        return hashlib.sha256(identity).hexdigest()[:16]

    def clear_leftovers(self) -> None:
        """Remove the temporary files of a killed run. Only the holder of its lock may."""
        drafts = (*self.state.glob(".*.spine-tmp"), *self.state.glob("saved/.*.spine-tmp"))
        for draft in drafts if self.root == home_of(self.root) else ():
            draft.unlink(missing_ok=True)
        for folder in Path(tempfile.gettempdir()).glob(f"{scratch_prefix(self.root)}*"):
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def lock(self, work_id: str = "") -> Iterator[None]:
        """One writer of the checkout, or of one piece of work apart from it. A kill frees it."""
        lock = self.file_lock(work_id)
        try:
            lock.acquire(timeout=0)
        except Timeout as error:
            where = f"on {work_id}" if work_id else f"in {self.root}"
            raise ProjectBusyError(
                f"Another spine-tui is working {where}. Wait for it, or cancel it there."
            ) from error
        try:
            yield
        finally:
            lock.release()


def _refuse_link(path: Path) -> None:
    if path.is_symlink():
        raise SpineError(f"{path} is a symbolic link. Remove it and try again.")

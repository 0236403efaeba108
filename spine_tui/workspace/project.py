"""A project's root, its `.spine` folder and the lock on its files."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from spine_tui.errors import SpineError
from spine_tui.workspace.files import write_atomically
from spine_tui.workspace.pool import scratch_prefix
from spine_tui.workspace.snapshots import Snapshots

_WORKTREES = "worktrees"


def home_of(root: Path) -> Path:
    """The user's own checkout, of which `root` may be a worktree."""
    return root.parents[2] if root.parts[-3:-1] == (".spine", _WORKTREES) else root


class ProjectBusyError(SpineError):
    pass


class Project:
    def __init__(self, root: Path, state: Path | None = None) -> None:
        self.root = root.resolve()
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
                return cls(candidate)
        return cls(folder)

    def worktree(self, work_id: str) -> "Project":
        """Other files, with the same ledger and saved copies."""
        return Project(self.state / _WORKTREES / work_id, self.state)

    def prepare(self) -> None:
        try:
            self.state.mkdir(exist_ok=True)
            for path in (self.state, *self.state.iterdir()):
                if path.is_symlink() and path != self.config_path:
                    raise SpineError(f"{path} is a symbolic link. Remove it and try again.")
            if not (self.state / ".gitignore").exists():
                write_atomically(self.state / ".gitignore", b"*\n")
        except OSError as error:
            raise SpineError(
                f"Cannot create {self.state}: {error.strerror}. spine-tui keeps its ledger and "
                "undo copies there; make the project's folder writable."
            ) from error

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
        lock = FileLock(self.state / "locks" / work_id if work_id else self.state / "lock")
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

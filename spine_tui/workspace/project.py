"""A project's root, its `.spine` folder and the lock on its files."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from spine_tui.errors import SpineError
from spine_tui.workspace.files import FileError, read_file, write_atomically
from spine_tui.workspace.snapshots import Snapshots


class ProjectBusyError(SpineError):
    pass


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.state = self.root / ".spine"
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
        """Remove the temporary files of a killed run. Only the holder of the lock may."""
        for draft in self.state.glob("**/.*.spine-tmp"):
            draft.unlink()
        for folder in Path(tempfile.gettempdir()).glob("spine-check-*"):
            with suppress(FileError, ValueError, TypeError, KeyError):
                settings = json.loads(read_file(folder / "settings.json") or b"")
                if settings["root"] == str(self.root):
                    shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """One writer of the project's files at a time. The system frees it if we are killed."""
        lock = FileLock(self.state / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout as error:
            raise ProjectBusyError(
                f"Another spine-tui is working in {self.root}. Wait for it, or cancel it there."
            ) from error
        try:
            yield
        finally:
            lock.release()

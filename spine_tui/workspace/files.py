"""Reads and atomically writes one file, link or folder."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from spine_tui.errors import SpineError
from spine_tui.private import FILE_MODE, make_private_folder

MAX_FILE_BYTES = 16 * 2**20


class FileError(SpineError):
    pass


@dataclass(frozen=True)
class Entry:
    """What a path holds. A link's content is its target, and a folder has none."""

    content: bytes
    mode: int | None = None  # permissions, with the type unless it is a file. None: the usual

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode or 0)

    @property
    def is_link(self) -> bool:
        return self.kind == stat.S_IFLNK

    @property
    def is_folder(self) -> bool:
        return self.kind == stat.S_IFDIR


def stored_mode(mode: int) -> int:
    return stat.S_IMODE(mode) if stat.S_ISREG(mode) else mode


def digest_of(entry: Entry | None) -> str | None:
    return fingerprint(entry.content) if entry else None


def is_alike(one: Entry | None, other: Entry | None) -> bool:
    """Permissions aside."""
    return (one and (one.content, one.kind)) == (other and (other.content, other.kind))


def fingerprint(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def read_file(path: Path) -> bytes | None:
    """None when there is no such file."""
    try:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode):
            raise FileError(f"{path} is a folder or a device, not a file.")
        if facts.st_size > MAX_FILE_BYTES:
            raise FileError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB for edits.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error


def read_entry(root: Path, path: str) -> Entry | None:
    """It follows no link: what lies behind one is not at this path."""
    file = root / path
    if not os.path.lexists(file) or os.path.realpath(file.parent) != str(file.parent):
        return None
    mode = file.lstat().st_mode
    if stat.S_ISLNK(mode):
        return Entry(os.readlink(os.fsencode(file)), mode)  # noqa: PTH115
    content = b"" if stat.S_ISDIR(mode) else read_file(file)
    return None if content is None else Entry(content, stored_mode(mode))


def require_writable(path: Path) -> None:
    # Replacing a file needs no permission on it, and root needs none at all: so look at the mode.
    is_file = path.is_file() and not path.is_symlink()
    if is_file and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise FileError(f"{path} is read-only, so it was not changed. Make it writable and retry.")


def draft_path(path: Path) -> Path:
    """Predictable, so that a draft left by a crash can be cleared."""
    return path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}.spine-tmp")


def write_atomically(path: Path, content: bytes) -> None:
    """For our own files, which are private. The user's go through `write_entry`."""
    try:
        make_private_folder(path.parent)
    except OSError as error:
        raise _cannot_write(path, error) from error
    write_entry(path, Entry(content, FILE_MODE))


def write_entry(
    path: Path, entry: Entry | None, confirm: Callable[[], None] = lambda: None
) -> None:
    """A file keeps its owner, its attributes, its other names and, unless one is given, its mode.

    `confirm` is called at the last moment, and may raise to leave the path as it is.
    """
    draft = draft_path(path)
    try:
        old = path.lstat() if os.path.lexists(path) else None
        was = stat.S_IFMT(old.st_mode) if old else None
        if entry:
            path.parent.mkdir(parents=True, exist_ok=True)
        if entry and not entry.is_folder:
            _write_draft(draft, entry, path if was == stat.S_IFREG else None)
        confirm()
        if was == stat.S_IFDIR and not (entry and entry.is_folder):
            path.rmdir()
        elif old and was != stat.S_IFDIR and (not entry or entry.is_folder):
            path.unlink()
        if entry and entry.is_folder:
            path.mkdir(exist_ok=True)
            path.chmod(stat.S_IMODE(entry.mode or 0))
        elif entry and not entry.kind and old and was == stat.S_IFREG and old.st_nlink > 1:
            _overwrite(path, entry)
        elif entry:
            draft.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def is_half_written(path: Path) -> bool:
    """Whether a kill came while a file with several names was being overwritten."""
    draft = draft_path(path)
    if not (draft.is_file() and path.is_file() and path.stat().st_nlink > 1):
        return False
    return draft.read_bytes().startswith(path.read_bytes())


def _cannot_write(path: Path, error: OSError) -> FileError:
    advice = "Free some disk space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
    return FileError(f"Cannot write {path}: {error.strerror}. {advice} and retry.")


def _write_draft(draft: Path, entry: Entry, like: Path | None) -> None:
    draft.unlink(missing_ok=True)
    if entry.is_link:
        draft.symlink_to(os.fsdecode(entry.content))
        return
    # Whoever opens the draft before it has its mode could read on afterwards.
    first_mode = FILE_MODE if like or entry.mode is not None else 0o666
    with open(draft, "xb", opener=partial(os.open, mode=first_mode)) as handle:
        if like:
            with suppress(PermissionError):
                os.fchown(handle.fileno(), like.stat().st_uid, like.stat().st_gid)
            shutil.copystat(like, draft)
            os.utime(draft)
        if entry.mode is not None:
            os.fchmod(handle.fileno(), entry.mode)
        handle.write(entry.content)
        handle.flush()
        os.fsync(handle.fileno())


def _overwrite(path: Path, entry: Entry) -> None:
    """Replacing it would part it from its other names. The draft has shown that there is room."""
    with path.open("wb") as handle:
        handle.write(entry.content)
        handle.flush()
        os.fsync(handle.fileno())
    if entry.mode is not None:
        path.chmod(entry.mode)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

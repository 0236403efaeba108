"""Whole-file reads and atomic writes."""

import errno
import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

from spine_tui.errors import SpineError

MAX_FILE_BYTES = 16 * 2**20


class FileError(SpineError):
    pass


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


def file_mode(path: Path) -> int | None:
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else None


def require_writable(path: Path) -> None:
    # Replacing a file needs no permission on it, and root needs none at all: so look at the mode.
    mode = file_mode(path)
    if mode is not None and not (mode & 0o222 and os.access(path, os.W_OK)):
        raise FileError(f"{path} is read-only, so it was not changed. Make it writable and retry.")


def draft_path(path: Path) -> Path:
    """Predictable, so that a draft left by a crash can be cleared."""
    return path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}.spine-tmp")


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Keeps an existing file's owner, and its mode unless one is given."""
    draft = draft_path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with draft.open("xb") as handle:
            if path.exists():
                facts = path.stat()
                mode = stat.S_IMODE(facts.st_mode) if mode is None else mode
                with suppress(PermissionError):
                    os.fchown(handle.fileno(), facts.st_uid, facts.st_gid)
            if mode is not None:
                os.fchmod(handle.fileno(), mode)
            handle.write(content)
            handle.flush()
            os.fsync(handle.fileno())
        draft.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Free some disk space" if full else "Mend that"
        raise FileError(f"Cannot write {path}: {error.strerror}. {advice} and retry.") from error


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

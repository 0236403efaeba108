"""Folders for unfinished pulls. Each is locked while in use, so an unlocked one is abandoned."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PARTIAL = ".partial"


@contextmanager
def staging_folder(target: Path) -> Iterator[Path]:
    """An empty folder on `target`'s file system. Waits while another process pulls `target`."""
    folder = target.parent / _PARTIAL / target.name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(models: Path) -> None:
    for folder in (models / _PARTIAL).glob("*.gguf"):
        with suppress(Timeout, PermissionError), _lock(folder).acquire(blocking=False):
            shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock")

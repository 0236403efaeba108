"""Our own files and folders hold the user's text, so they are the user's alone under any umask."""

import os
import stat
from contextlib import suppress
from pathlib import Path

FILE_MODE, FOLDER_MODE = 0o600, 0o700
_OTHERS = 0o077


def make_private_folder(folder: Path) -> None:
    """With any folders above it. One that exists may be the user's, and stays as it is."""
    if folder.is_dir():
        return
    make_private_folder(folder.parent)
    folder.mkdir(FOLDER_MODE, exist_ok=True)
    with suppress(PermissionError):  # a disk without modes
        folder.chmod(FOLDER_MODE)


def make_private_file(path: Path) -> None:
    """For SQLite, whose journal, -wal and -shm files then take the same mode."""
    with suppress(OSError):  # it exists, or SQLite is about to say why it cannot
        path.touch(FILE_MODE, exist_ok=False)
        path.chmod(FILE_MODE)
    for ending in ("", "-journal", "-wal", "-shm"):
        tighten(path.with_name(path.name + ending))


def tighten(path: Path) -> bool:
    """Closes a file or a folder to others, and says whether it was open. Follows no link."""
    with suppress(OSError):
        mode = os.lstat(path).st_mode
        if mode & _OTHERS and (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            path.chmod(stat.S_IMODE(mode) & ~_OTHERS)
            return True
    return False

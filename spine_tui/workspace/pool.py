"""The folders that hold working copies. Each is leased to one process, and is only a cache."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from spine_tui.private import make_private_folder

MAX_POOL_BYTES = 8 * 2**30
_MAX_SLOTS = 32
_CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"  # backup programs skip the folder


def pool_folder() -> Path:
    # Not under `.spine`: Cargo, Node and pytest search upward, and would find the checkout.
    usual = platformdirs.user_cache_path("spine-tui") / "copies"
    folder = Path(os.environ.get("SPINE_COPIES_DIR") or usual).expanduser().resolve()
    # A folder with the user's own files must keep its mode, and its place in their backups.
    is_ours = not any(folder.glob("*")) or (folder / "CACHEDIR.TAG").exists()
    return folder if is_ours else folder / "spine-tui-copies"


def scratch_prefix(folder: Path) -> str:
    """For temporary folders. A project shares it with its copies, and can clear up after a kill."""
    is_copy = folder.parent.parent == pool_folder()
    return f"spine-check-{folder.parent.name.partition('-')[0] if is_copy else _key(folder)}-"


class Lease:
    """A kill ends it too."""

    def __init__(self, root: Path) -> None:
        self._root, pool = root, pool_folder()
        make_private_folder(pool)
        pool.chmod(0o700)
        (pool / "CACHEDIR.TAG").write_text(_CACHE_TAG)  # first, since it marks the folder as ours
        for number in count():
            self.slot = pool / f"{_key(root)}-{number}"
            with suppress(Timeout):
                self._lock = _lock(self.slot)
                break
        if not self.slot.exists():
            self.slot.mkdir(0o700)
            self._describe(0)
            _prune(pool)

    def end(self, size: int) -> None:
        with suppress(OSError):
            self._describe(size)
        self._lock.release()

    def _describe(self, size: int) -> None:
        (self.slot / ".about").write_text(json.dumps([str(self._root), size]))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        path.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _prune(pool: Path) -> None:
    """Copies of projects that are gone, and the least recently used ones past the limits."""
    found: list[tuple[float, Path, str, int]] = []
    for about in pool.glob("*/.about"):
        with suppress(OSError, ValueError):
            root, size = json.loads(about.read_text())
            found.append((about.stat().st_mtime, about.parent, root, size))
    room = MAX_POOL_BYTES
    for rank, (_, slot, root, size) in enumerate(sorted(found, reverse=True)):
        if rank < _MAX_SLOTS and size <= room and Path(root).exists():
            room -= size
            continue
        with suppress(Timeout, OSError):
            lock = _lock(slot)
            remove(slot)
            lock.release()


def _key(root: Path) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:12]


def _lock(slot: Path) -> FileLock:
    lock = FileLock(f"{slot}.lock", thread_local=False)
    lock.acquire(timeout=0)
    return lock

"""Every path in a folder, with a stamp that changes when it does. No file is read."""

import os
import stat
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spine_tui.errors import SpineError
from spine_tui.workspace.listing import Ignores, Role, role_of, walk

MAX_ENTRIES = 200_000
_BULKY_ENTRIES, _BULKY_BYTES = 2000, 64 * 2**20  # of one ignored folder
_BUILD_FOLDERS = frozenset("build _build dist out target obj .build .gradle .next .nuxt".split())  # noqa: SIM905

# The mode, and then a file's size and times, or a link's target.
Stamp = tuple[Any, ...]


class CopyError(SpineError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The work stopped, as {reason}. Mend that, and resume it.")
        self.reason = reason


@dataclass
class Scan:
    stamps: dict[str, Stamp] = field(default_factory=dict)  # a folder before what it holds
    # The folders that were not entered. Large ignored ones are "data".
    skipped: dict[str, Role | str] = field(default_factory=dict)

    def hides(self, path: str) -> bool:
        return any(str(each) in self.skipped for each in (path, *Path(path).parents))


def scan(root: Path, *, is_ignored: Ignores | None = None, skip: Container[str] = ()) -> Scan:
    found = Scan()
    stamps = found.stamps
    for prefix, entries in walk(root):
        if role := role_of(prefix, entries) or (is_ignored and _bulk(root, prefix, is_ignored)):
            del stamps[prefix[:-1]]
            found.skipped[prefix[:-1]] = role
            entries.clear()
        for name, entry in [*entries.items()]:
            path = prefix + name
            if path not in skip and (stamp := stamp_of(entry)):
                stamps[path] = stamp
            else:
                del entries[name]
        if len(stamps) > MAX_ENTRIES:
            raise CopyError(f"the project has more than {MAX_ENTRIES:,} files")
    return found


def stamp_of(place: os.DirEntry[str] | str) -> Stamp | None:
    """None for what is gone, and for a socket or a device."""
    try:
        facts = os.lstat(place) if isinstance(place, str) else place.stat(follow_symlinks=False)
        mode = facts.st_mode
        if stat.S_ISREG(mode):
            return mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
        if stat.S_ISLNK(mode):
            return mode, os.readlink(place)  # noqa: PTH115
    except OSError:
        return None
    return (mode,) if stat.S_ISDIR(mode) else None


def size_of(stamp: Stamp) -> int:
    return int(stamp[1]) if stat.S_ISREG(stamp[0]) else 0


def folder_size(folder: Path, most_entries: int = MAX_ENTRIES) -> int | None:
    """None if it has more entries than that."""
    size = 0
    for _, entries in walk(folder):
        if (most_entries := most_entries - len(entries)) < 0:
            return None
        size += sum(map(size_of, filter(None, map(stamp_of, entries.values()))))
    return size


def _bulk(root: Path, prefix: str, is_ignored: Ignores) -> str | None:
    if not prefix or not is_ignored(prefix):
        return None
    folder = Path(prefix)
    if folder.parent.name and is_ignored(f"{folder.parent}/"):
        return None  # it was measured with its parent
    size = folder_size(root / folder, _BULKY_ENTRIES)
    if size is not None and size <= _BULKY_BYTES:
        return None
    return "build" if folder.name in _BUILD_FOLDERS else "data"

"""Finds the secret files below a folder, ignored or not, and notices when they change."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spine_tui.masking.files import is_worth_reading

_MAX_FOLDERS = 50_000  # shallowest first; a diagnosis may be started in a home folder
_MAX_BYTES = 2**20
_CLOCK_TICK_NS = 2 * 10**9  # the coarsest file times in use
_NOT_ENTERED = {".git", ".hg", ".svn", ".spine", ".tox", "node_modules", "site-packages"}
_MARKS_OF_A_CACHE = {"CACHEDIR.TAG", "conda-meta"}


class Finder:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._stamps: dict[str, tuple[int, int]] = {}
        self._listings: dict[str, tuple[list[str], list[str]]] = {}
        self.names = {root.name}  # of every folder and file, without extensions

    def changed(self) -> Iterator[tuple[str, bytes]]:
        """The name and content of each that is new or may have changed. Costs a stat a folder."""
        queue, entered = deque([self._root]), 0
        while queue and (entered := entered + 1) <= _MAX_FOLDERS:
            folder = queue.popleft()
            with suppress(OSError):
                if self._has_changed(folder):
                    self._listings[folder] = self._list(folder)
            folders, files = self._listings.get(folder, ([], []))
            queue += folders
            for path in files:
                with suppress(OSError):
                    if self._has_changed(path) and (file := Path(path)).is_file():
                        with file.open("rb") as opened:
                            yield file.name, opened.read(_MAX_BYTES)

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        entries = {entry.name: entry for entry in os.scandir(folder)}
        if folder != self._root and not _MARKS_OF_A_CACHE.isdisjoint(entries):
            return [], []
        self.names.update(name.partition(".")[0] for name in entries)
        folders = {name for name, entry in entries.items() if entry.is_dir(follow_symlinks=False)}
        files = filter(is_worth_reading, entries.keys() - folders)
        inside = sorted(folders - _NOT_ENTERED)
        return [entries[name].path for name in inside], [entries[name].path for name in files]

    def _has_changed(self, path: str) -> bool:
        facts = os.stat(path)  # noqa: PTH116 - pathlib would double the cost of a look
        stamp = facts.st_ino, facts.st_ctime_ns
        changed = self._stamps.get(path) != stamp
        # A second write within the clock's tick would leave the stamp as it is.
        if abs(time.time_ns() - facts.st_ctime_ns) > _CLOCK_TICK_NS:
            self._stamps[path] = stamp
        return changed

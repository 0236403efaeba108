"""Finds what a command changed in the project, with the bytes from before it ran."""

import stat
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from spine_tui.workspace.listing import project_files

MAX_FILES = 20_000
MAX_FILE_BYTES = 2 * 2**20
MAX_TOTAL_BYTES = 128 * 2**20


@dataclass(frozen=True)
class _Seen:
    stamp: tuple[int, int, int]
    mode: int
    content: bytes | None  # None past a limit


@dataclass(frozen=True)
class Difference:
    """`before` equals `after` for a file that was written again with the same bytes."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None


class Watch:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: dict[str, _Seen] = {}
        self._saw_everything = True

    def look(self) -> None:
        paths = list(islice(project_files(self._root), MAX_FILES + 1))
        self._saw_everything = len(paths) <= MAX_FILES
        earlier, self._seen, room = self._seen, {}, MAX_TOTAL_BYTES
        for path in paths:
            with suppress(OSError):
                facts = (self._root / path).stat()
                stamp = (facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size)
                seen = earlier.get(path)
                if seen is None or seen.stamp != stamp:
                    seen = _Seen(stamp, stat.S_IMODE(facts.st_mode), None)
                    self._seen[path] = seen  # still known to exist, should the read fail
                    if facts.st_size <= min(MAX_FILE_BYTES, room):
                        seen = _Seen(stamp, seen.mode, (self._root / path).read_bytes())
                room -= len(seen.content or b"")
                self._seen[path] = seen

    def differences(self) -> tuple[list[Difference], list[str]]:
        """Since the last look: what can be undone, and the paths that were too large to copy."""
        earlier, saw_everything = self._seen, self._saw_everything
        self.look()
        # A file is only known to be new if the earlier look would have listed it.
        listed_alike = saw_everything and all(
            self._seen.get(path) is seen
            for path, seen in earlier.items()
            if path.endswith((".gitignore", ".ignore"))
        )
        found, uncovered = [], []
        for path in sorted(earlier.keys() | self._seen.keys()):
            old, new = earlier.get(path), self._seen.get(path)
            if old is new or (new is None and (self._root / path).exists()):
                continue
            maybe_old = old is None and not listed_alike
            if maybe_old or (old and old.content is None) or (new and new.content is None):
                uncovered.append(path)
            else:
                before, mode = (old.content, old.mode) if old else (None, None)
                found.append(Difference(path, before, new.content if new else None, mode))
        return found, uncovered

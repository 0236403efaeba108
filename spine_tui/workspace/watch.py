"""Finds what a command changed in the project, with the bytes from before it ran."""

import io
import json
import stat
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from spine_tui.workspace.files import FileError, write_atomically
from spine_tui.workspace.listing import project_files

MAX_FILES = 20_000
MAX_FILE_BYTES = 2 * 2**20
MAX_TOTAL_BYTES = 128 * 2**20


@dataclass(frozen=True)
class _Seen:
    stamp: tuple[int, int, int]  # mtime, ctime, size
    mode: int
    content: bytes | None  # None past a limit


@dataclass(frozen=True)
class Difference:
    """`before` equals `after` for a file that was written again with the same bytes."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None
    new_mode: bool
    changed_at: float  # 0 for a deleted file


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

    def save(self, file: Path) -> None:
        """Keep the last look on disk, where it outlives this process."""
        files = {path: (s.stamp, s.mode, s.content is not None) for path, s in self._seen.items()}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("index", json.dumps([self._saw_everything, files]))
            for number, seen in enumerate(self._seen.values()):
                archive.writestr(str(number), seen.content or b"")
        write_atomically(file, packed.getvalue(), 0o600)

    def load(self, file: Path) -> None:
        try:
            with zipfile.ZipFile(file) as archive:
                self._saw_everything, files = json.loads(archive.read("index"))
                self._seen = {
                    path: _Seen(tuple(stamp), mode, archive.read(str(number)) if copied else None)
                    for number, (path, (stamp, mode, copied)) in enumerate(files.items())
                }
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise FileError(
                f"{file} is damaged, so the command that was interrupted cannot be undone. "
                "Delete that file to go on."
            ) from error

    def differences(self) -> tuple[list[Difference], list[str]]:
        """Since the last look: what can be undone, and the paths for which that is not so."""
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
            file = self._root / path
            replaced = new is None and (file.is_symlink() or file.is_dir())
            if old is new or (new is None and file.exists() and not replaced):  # ignored from now
                continue
            maybe_old = old is None and not listed_alike
            if replaced or maybe_old or any(seen and seen.content is None for seen in (old, new)):
                uncovered.append(path)
            else:
                found.append(_difference(path, old, new))
        return found, uncovered


def _difference(path: str, old: _Seen | None, new: _Seen | None) -> Difference:
    return Difference(
        path,
        before=old.content if old else None,
        after=new.content if new else None,
        mode=old.mode if old else None,
        new_mode=bool(old and new and old.mode != new.mode),
        changed_at=new.stamp[1] / 1e9 if new else 0,
    )

"""Exact copies of file contents, named by their hash. Private, because they are not masked."""

import hashlib
import os
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from spine_tui.workspace.files import FileError, fingerprint, write_atomically

MAX_STORE_BYTES = 512 * 2**20


class Snapshots:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()
        if self._read(name) is None:
            write_atomically(self._folder / name, zlib.compress(content, 1))
        else:
            (self._folder / name).touch()  # in use again, so the last to be pruned
        return name

    def load(self, name: str, described_as: str) -> bytes:
        content = self._read(name)
        if content is None:
            raise FileError(
                f"The saved copy of {described_as} is missing or damaged in {self._folder}, "
                "so it cannot be restored. No file was touched."
            )
        return content

    def is_over(self, limit: int) -> bool:
        return sum(facts.st_size for facts, _ in self._copies()) > limit

    def prune(self, limit: int, needed: Collection[str]) -> None:
        """Drop the oldest copies past the limit. Only the holder of the project's lock may."""
        by_worth = sorted(self._copies(), key=lambda c: (c[1].name not in needed, -c[0].st_mtime))
        for facts, path in by_worth:
            limit -= facts.st_size
            if limit < 0 and path.name not in needed:
                path.unlink()

    def _copies(self) -> list[tuple[os.stat_result, Path]]:
        return [(path.stat(), path) for path in self._folder.glob("[!.]*") if path.is_file()]

    def _read(self, name: str) -> bytes | None:
        if re.fullmatch("[0-9a-f]{64}", name):
            with suppress(OSError, zlib.error):
                content = zlib.decompress((self._folder / name).read_bytes())
                if fingerprint(content) == name:
                    return content
        return None

"""Exact copies of file contents, named by their hash. Private, because they are not redacted."""

import hashlib
import re
import zlib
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
            write_atomically(self._folder / name, zlib.compress(content, 1), 0o600)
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

    def prune(self, limit: int = MAX_STORE_BYTES) -> None:
        """Drop the oldest copies past the limit. Only the holder of the project's lock may."""
        copies = [(path.stat(), path) for path in self._folder.glob("[!.]*") if path.is_file()]
        for facts, path in sorted(copies, key=lambda copy: -copy[0].st_mtime):
            limit -= facts.st_size
            if limit < 0:
                path.unlink()

    def _read(self, name: str) -> bytes | None:
        if re.fullmatch("[0-9a-f]{64}", name):
            with suppress(OSError, zlib.error):
                content = zlib.decompress((self._folder / name).read_bytes())
                if fingerprint(content) == name:
                    return content
        return None

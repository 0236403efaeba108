"""The chunks' vectors: kept in SQLite, searched as one matrix."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from spine_tui.private import FILE_MODE, make_private_file
from spine_tui.recall.options import ModelChoice
from spine_tui.recall.ranking import is_aside
from spine_tui.recall.semantic.embedders import Vectors

# AUTOINCREMENT never reuses an id, so a reader needs only the rows after its last.
_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER UNIQUE, path TEXT, vector BLOB);
CREATE INDEX IF NOT EXISTS vectors_by_path ON vectors (path);
CREATE TABLE IF NOT EXISTS finished (path TEXT PRIMARY KEY, digest TEXT);
"""
_BLOCK_ROWS = 4096
_Row = tuple[int, int, str, bytes]


class VectorFile:
    """Each embedder has a file of its own, so vectors of two models never meet."""

    def __init__(self, folder: Path, choice: ModelChoice) -> None:
        identity = repr((choice.model, choice.base_url, choice.document_prefix)).encode()
        self.path = folder / f"vectors-{hashlib.sha256(identity).hexdigest()[:12]}.sqlite"

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        make_private_file(self.path)
        with closing(sqlite3.connect(self.path, timeout=30)) as db:
            # Going to WAL waits for no one.
            with FileLock(self.path.with_name("tables.lock"), mode=FILE_MODE):
                db.executescript(_TABLES)
            yield db

    def delete(self) -> None:
        for path in self.path.parent.glob(f"{self.path.name}*"):
            path.unlink(missing_ok=True)

    def delete_others(self) -> None:
        for path in self.path.parent.glob("vectors-*"):
            if not path.name.startswith(self.path.name):
                path.unlink(missing_ok=True)


def to_blobs(vectors: Vectors) -> list[bytes]:
    return [row.tobytes() for row in vectors.astype("<f2")]


class Matrix:
    """Follows the file as it fills. The vectors of chunks that are gone may linger."""

    def __init__(self, file: VectorFile) -> None:
        self._file = file
        self._clear()

    @property
    def is_empty(self) -> bool:
        return not self._keys

    def catch_up(self) -> None:
        if not self._file.path.exists():
            self._clear()
            return
        with closing(sqlite3.connect(f"{self._file.path.as_uri()}?mode=rw", uri=True)) as db:
            query = "SELECT id, key, path, vector FROM vectors WHERE id >= ? ORDER BY id"
            rows = db.execute(query, (self._last[0] if self._last else 0,))
            if self._last and rows.fetchone() != self._last:  # replaced, or another file by now
                self._clear()
                rows = db.execute(query, (0,))
            while block := rows.fetchmany(_BLOCK_ROWS):
                self._append(block)

    def similarities(self, query: Vectors) -> "Similarities":
        scores = np.nan_to_num(np.concatenate([block @ query for block in self._blocks]))
        return Similarities(scores, self._aside, self._keys, self._rows)

    def discard(self) -> None:
        self._file.delete()
        self._clear()

    def _clear(self) -> None:
        self._blocks: list[Vectors] = []
        self._aside = np.zeros(0, dtype=np.bool_)
        self._keys: list[int] = []
        self._rows: dict[int, int] = {}
        self._last: _Row | None = None

    def _append(self, block: list[_Row]) -> None:
        _, keys, paths, blobs = zip(*block, strict=True)
        flat = np.frombuffer(b"".join(blobs), dtype="<f2")
        self._blocks.append(flat.reshape(len(block), -1).astype(np.float32))
        self._aside = np.append(self._aside, list(map(is_aside, paths)))
        self._rows.update((key, row) for row, key in enumerate(keys, len(self._keys)))
        self._keys += keys
        self._last = block[-1]


@dataclass(frozen=True)
class Similarities:
    scores: NDArray[np.float32]
    aside: NDArray[np.bool_]
    keys: list[int]
    rows: dict[int, int]

    def best(self, count: int, *, aside: bool) -> list[int]:
        rows = np.flatnonzero(self.aside == aside)
        if len(rows) > count:
            rows = rows[np.argpartition(-self.scores[rows], count)[:count]]
        return [self.keys[row] for row in rows]

    def of(self, key: int) -> float | None:
        row = self.rows.get(key)
        return None if row is None else float(self.scores[row])

"""Embeds the chunks that have no vector yet, a short step at a time."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from spine_tui.masking.secrets import Known
from spine_tui.private import FILE_MODE
from spine_tui.recall.index.chunks import Chunk, chunks_of
from spine_tui.recall.index.indexer import FileRecord, digest_of, indexed_files
from spine_tui.recall.index.reading import Reader
from spine_tui.recall.index.store import Store
from spine_tui.recall.options import ModelChoice
from spine_tui.recall.ranking import is_aside
from spine_tui.recall.results import Coverage
from spine_tui.recall.semantic.descriptions import description_of
from spine_tui.recall.semantic.embedders import Embedder
from spine_tui.recall.semantic.vectors import VectorFile, to_blobs

_STEP_SECONDS = 0.25
_BATCH = 16


class Filler:
    def __init__(self, folder: Path, root: Path, choice: ModelChoice, patience: float) -> None:
        self._root = root
        self._reader = Reader(root, Known())
        self._choice = choice
        self._patience = patience
        self._store = Store(folder)
        self._file = VectorFile(folder, choice)
        self._lock = FileLock(folder / "vectors.lock", mode=FILE_MODE)
        self._embedder: Embedder | None = None
        self._version: object = None
        self._pending: list[tuple[str, FileRecord]] = []  # taken from the end
        self._total = 0

    def plan(self, secrets: Known) -> Coverage:
        """Compare the vectors with the lexical index. Loads no model."""
        if secrets != self._reader.known:
            self._reader = Reader(self._root, secrets)
        self._version = self._store.version()
        files = indexed_files(self._store)
        if files is None:
            self._pending, self._total = [], 0
            return self._coverage()
        self._file.delete_others()
        try:
            finished = self._tidy(files)
        except sqlite3.OperationalError:
            raise  # the disk, not the file
        except sqlite3.DatabaseError:
            self._file.delete()
            finished = self._tidy(files)
        pending = [(p, r) for p, r in files.items() if r.chunks and finished.get(p) != r.digest]
        self._pending = sorted(pending, key=lambda item: not is_aside(item[0]))
        self._total = sum(record.chunks for record in files.values())
        return self._coverage()

    def load(self, download: bool) -> None:
        self._embedder = Embedder(self._choice, download=download, patience=self._patience)

    def step(self, secrets: Known) -> Coverage:
        if self._version != self._store.version() or secrets != self._reader.known:
            self.plan(secrets)
        if self._embedder is None:
            self.load(download=False)
        try:
            self._embed_until(time.monotonic() + _STEP_SECONDS)
        except sqlite3.OperationalError:
            raise  # the disk, not the file
        except sqlite3.DatabaseError:
            self._file.delete()
            self._version = None
        return self._coverage() if self._version else self.plan(secrets)

    def _embed_until(self, deadline: float) -> None:
        # Two processes take turns, and neither repeats what the other has stored.
        with self._lock, self._file.writing() as db:
            while self._pending:
                path, record = self._pending[-1]
                for _ in self._embed_file(db, path, record.digest):
                    if time.monotonic() > deadline:
                        return
                self._pending.pop()
                if time.monotonic() > deadline:
                    return

    def _coverage(self) -> Coverage:
        return Coverage(self._total - sum(r.chunks for _, r in self._pending), self._total)

    def _tidy(self, files: dict[str, FileRecord]) -> dict[str, str]:
        with self._file.writing() as db, db:
            known = db.execute("SELECT path FROM vectors UNION SELECT path FROM finished")
            gone = [row for row in known if row[0] not in files]
            db.executemany("DELETE FROM vectors WHERE path = ?", gone)
            db.executemany("DELETE FROM finished WHERE path = ?", gone)
            return dict(db.execute("SELECT path, digest FROM finished"))

    def _embed_file(self, db: sqlite3.Connection, path: str, digest: str) -> Iterator[None]:
        """Yields after each batch that it has stored."""
        content = b""
        with suppress(OSError):
            content = self._reader.read(path)
        if digest_of(content) != digest:
            return  # changed again: the next refresh brings it back
        chunks = {chunk.key: chunk for chunk in chunks_of(path, content)}
        stored = {key for (key,) in db.execute("SELECT key FROM vectors WHERE path = ?", (path,))}
        missing = [chunk for key, chunk in chunks.items() if key not in stored]
        with db:
            db.execute("DELETE FROM finished WHERE path = ?", (path,))
            db.executemany("DELETE FROM vectors WHERE key = ?", zip(stored - chunks.keys()))
        for at in range(0, len(missing), _BATCH):
            self._store_batch(db, missing[at : at + _BATCH])
            yield
        with db:
            db.execute("INSERT INTO finished VALUES (?, ?)", (path, digest))

    def _store_batch(self, db: sqlite3.Connection, chunks: list[Chunk]) -> None:
        assert self._embedder
        blobs = to_blobs(self._embedder.documents([description_of(chunk) for chunk in chunks]))
        with db:
            width = db.execute("SELECT length(vector) FROM vectors LIMIT 1").fetchone()
            if width and width[0] != len(blobs[0]):  # the server has another model by that name
                db.execute("DELETE FROM vectors")
                db.execute("DELETE FROM finished")
                self._version = None
            db.executemany(
                "INSERT OR IGNORE INTO vectors (key, path, vector) VALUES (?, ?, ?)",
                [(chunk.key, chunk.path, blob) for chunk, blob in zip(chunks, blobs, strict=True)],
            )

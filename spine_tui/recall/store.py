"""Tantivy indexes on disk, with a record that says what they hold and shows any damage.

The record is written last and lists every index file's size and time. So a cut-off write, a
missing file or a changed byte all look the same: there is no record, and the index is rebuilt.
"""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from tantivy import Index, IndexWriter, Schema, TextAnalyzerBuilder, Tokenizer

from spine_tui.workspace.files import write_atomically
from spine_tui.workspace.project import Project

FORMAT = 1  # raise it when terms, chunks, schemas or the embedded text change
TERMS = "terms"
WRITER_BYTES = 96_000_000


def index_folder(project: Project) -> Path:
    """Named after the project's origin, so an index that came with a clone is never read."""
    return project.state / "index" / f"{FORMAT}-{project.origin}"


def clear_other_indexes(folder: Path) -> None:
    for other in folder.parent.glob("*"):
        if other != folder:
            shutil.rmtree(other, ignore_errors=True)


def open_index(schema: Schema, folder: Path | None) -> Index:
    index = Index(schema, None if folder is None else str(folder))
    index.config_reader("manual")
    index.register_tokenizer(TERMS, TextAnalyzerBuilder(Tokenizer.whitespace()).build())
    return index


class Store:
    def __init__(self, folder: Path, schemas: Mapping[str, Schema]) -> None:
        self._folder = folder
        self._schemas = schemas
        self._record = folder / "record.json"
        self._writers: dict[str, IndexWriter] = {}

    @contextmanager
    def lock(self) -> Iterator[None]:
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder.with_suffix(".lock")):
            try:
                yield
            finally:
                self._writers.clear()

    def version(self) -> tuple[int, int] | None:
        """Changes with every commit."""
        with suppress(OSError):
            facts = self._record.stat()
            return facts.st_ino, facts.st_mtime_ns
        return None

    def contents(self) -> Any:
        """What the last commit said of itself; None if the index cannot be trusted."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            record = json.loads(self._record.read_bytes())
            if dict(record["seals"]).items() <= self._seals().items():
                return record["contents"]
        return None

    def open(self, name: str) -> Index:
        return open_index(self._schemas[name], self._folder / name)

    def start_afresh(self) -> None:
        self._writers.clear()
        self.distrust()
        shutil.rmtree(self._folder, ignore_errors=True)
        for name in self._schemas:
            (self._folder / name).mkdir(parents=True, exist_ok=True)
            self.open(name)

    def distrust(self) -> None:
        with suppress(OSError):
            self._record.unlink()

    def writer(self, name: str) -> IndexWriter:
        if name not in self._writers:
            self._writers[name] = self.open(name).writer(WRITER_BYTES, num_threads=1)
        return self._writers[name]

    def commit(self, contents: Any) -> None:
        while self._writers:
            _, writer = self._writers.popitem()
            writer.commit()
            writer.wait_merging_threads()
        record = {"seals": self._seals(), "contents": contents}
        write_atomically(self._record, json.dumps(record).encode())

    def _seals(self) -> dict[str, str]:
        # Tantivy's dot files (locks, bookkeeping) change between commits too.
        facts = {path: path.stat() for path in self._folder.glob("*/[!.]*")}
        return {
            f"{path.parent.name}/{path.name}": f"{fact.st_size}:{fact.st_mtime_ns}"
            for path, fact in facts.items()
        }

"""A tantivy index on disk, with a record that says what it holds and shows any damage.

The record is written last and lists every index file's size and time. So a cut-off write, a
missing file or a changed byte all look the same: there is no record, and the index is rebuilt.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from tantivy import Index, IndexWriter, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

from spine_tui.private import FILE_MODE, make_private_folder
from spine_tui.workspace.files import write_atomically
from spine_tui.workspace.project import Project

FORMAT = 2  # raise it when terms, chunks, the schema or the embedded text change
_TERMS = "terms"
_WRITER_BYTES = 96_000_000
CHUNKS = (
    SchemaBuilder()
    .add_text_field("path", tokenizer_name="raw", index_option="basic")
    .add_text_field("tier", tokenizer_name="raw", index_option="basic")
    .add_text_field("name", tokenizer_name="raw", index_option="basic")
    .add_unsigned_field("key", indexed=True, fast=True)
    .add_text_field("terms", tokenizer_name=_TERMS, index_option="freq")
    .add_bytes_field("stored", stored=True)
    .build()
)


def index_folder(project: Project) -> Path:
    """Named after the project's origin, so an index that came with a clone is never read."""
    return project.state / "index" / f"{FORMAT}-{project.origin}"


def clear_other_indexes(folder: Path) -> None:
    for other in folder.parent.glob("*"):
        if other != folder:
            shutil.rmtree(other, ignore_errors=True)


class Store:
    def __init__(self, index_folder: Path) -> None:
        self._folder = index_folder / "code"
        self._record = self._folder.with_suffix(".json")
        self._writer: IndexWriter | None = None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Held by whoever writes. Readers need none."""
        make_private_folder(self._folder.parent)
        with FileLock(self._folder.with_suffix(".lock"), mode=FILE_MODE):
            umask = os.umask(0o077)  # tantivy makes its own files
            try:
                yield
            finally:
                self._writer = None
                os.umask(umask)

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

    def open(self) -> Index:
        index = Index.open(str(self._folder))
        index.config_reader("manual")
        index.register_tokenizer(_TERMS, TextAnalyzerBuilder(Tokenizer.whitespace()).build())
        return index

    def start_afresh(self) -> None:
        self._writer = None
        self.distrust()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(exist_ok=True)
        Index(CHUNKS, str(self._folder))

    def distrust(self) -> None:
        with suppress(OSError):
            self._record.unlink()

    def writer(self) -> IndexWriter:
        if self._writer is None:
            self._writer = self.open().writer(_WRITER_BYTES, num_threads=1)
        return self._writer

    def commit(self, contents: Any) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.commit()
            writer.wait_merging_threads()
        record = {"seals": self._seals(), "contents": contents}
        write_atomically(self._record, json.dumps(record).encode())

    def _seals(self) -> dict[str, str]:
        # Tantivy's dot files (locks, bookkeeping) change between commits too.
        facts = {path.name: path.stat() for path in self._folder.glob("[!.]*")}
        return {name: f"{fact.st_size}:{fact.st_mtime_ns}" for name, fact in facts.items()}

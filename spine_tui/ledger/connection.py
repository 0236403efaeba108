"""Opening a SQLite file, and putting its errors into words."""

import os
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Literal

import aiosqlite

from spine_tui.ledger.envelope import LedgerError
from spine_tui.private import make_private_file

Mode = Literal["mode=rwc", "mode=rw", "mode=ro", "immutable=1", "mode=memory"]

_BUSY_SECONDS = 30
_MAGIC = b"SQLite format 3\0"
_HEADER_BYTES = 100
_FEATURES = {"FTS5": "CREATE VIRTUAL TABLE t USING fts5(x)", "JSON": "SELECT json(1)"}
_in_use = Counter[str]()  # the files that this process has connections to


def sqlite_shortfall() -> tuple[str, str] | None:
    """What this Python's SQLite lacks, and the remedy."""
    remedy = "Use a Python that brings a newer one, as `uv tool install --managed-python` does."
    have = f"this Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < (3, 35):
        return f"{have}, and spine-tui needs 3.35 or later", remedy
    with closing(sqlite3.connect(":memory:")) as db:
        for feature, probe in _FEATURES.items():
            try:
                db.execute(probe)
            except sqlite3.OperationalError:
                return f"{have}, built without {feature}", remedy
    return None


def explain(error: sqlite3.Error, path: Path) -> LedgerError:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_ERROR", "SQLITE_CORRUPT")) and (shortfall := sqlite_shortfall()):
        return LedgerError(f"Cannot use {path} ({error}): {'. '.join(shortfall)}")
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return LedgerError(
            f"{path} is truncated, damaged or not a ledger ({error}). "
            "Restore it from a backup, or move it aside to start a new one."
        )
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return LedgerError(
            f"Cannot write {path}: {error}. If the disk is full, free some space and try again."
        )
    if name.startswith("SQLITE_BUSY"):
        return LedgerError(f"Another program keeps {path} locked. Close it there and try again.")
    if name == "SQLITE_READONLY_ROLLBACK":
        return LedgerError(
            f"A write to {path} was cut short. Run `spine-tui ledger verify` on it to recover it."
        )
    return LedgerError(f"Cannot use the ledger {path}: {error}.")


@asynccontextmanager
async def connect(path: Path, mode: Mode) -> AsyncIterator[aiosqlite.Connection]:
    """With `mode=memory` the path is only a name for messages."""
    uri = f"{path.absolute().as_uri()}?{mode}"
    held = Counter(() if mode == "mode=memory" else [os.path.realpath(path)])
    if mode == "mode=rwc":
        make_private_file(path)
    _in_use.update(held)
    try:
        async with aiosqlite.connect(
            uri, uri=True, isolation_level=None, timeout=_BUSY_SECONDS
        ) as db:
            yield db
    except sqlite3.Error as error:
        raise explain(error, path) from error
    finally:
        _in_use.subtract(held)


def reading_mode(path: Path, *, recover: bool) -> Mode:
    """The mode that reads `path` and leaves nothing beside it. Refuses what is not a whole file.

    Only a writable connection can roll back the journal of a killed writer: `recover` allows it.
    """
    # Closing any handle on a file drops every lock that the process holds on it.
    if _in_use[os.path.realpath(path)]:
        return "mode=ro"
    try:
        if not path.is_file():
            problem = "is not a file" if path.exists() else "does not exist"
            raise LedgerError(f"{path} {problem}. Check the path.")
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        # In this order: a writer grows the file before it removes its journal.
        writing = path.with_name(path.name + "-journal").exists()
        size = path.stat().st_size
    except OSError as error:
        raise LedgerError(f"Cannot read {path}: {error.strerror}.") from error
    if writing:
        return "mode=rw" if recover else "mode=ro"
    if not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise LedgerError(
            f"{path} is not a spine-tui ledger or casebook: it is not a SQLite file. "
            "Check that it is the file you meant."
        )
    # A SQLite editor may have left the file in WAL mode, where even a reader makes two files.
    if header[18:19] == b"\2" and path.with_name(path.name + "-wal").exists():
        return "mode=ro"
    page_bytes = 65536 if header[16:18] == b"\0\1" else int.from_bytes(header[16:18])
    whole = max(_HEADER_BYTES, page_bytes * int.from_bytes(header[28:32]))
    if 0 < size < whole:
        raise LedgerError(
            f"{path} is truncated: only its first {size:,} bytes are here. "
            "Get a whole copy, or restore it from a backup."
        )
    return "immutable=1" if header[18:19] == b"\2" else "mode=ro"

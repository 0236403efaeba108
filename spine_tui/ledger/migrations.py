"""The ledger's file format. Version N is the first N migrations; released ones never change."""

from pathlib import Path

import aiosqlite

from spine_tui.ledger.envelope import LedgerError

APPLICATION_ID = int.from_bytes(b"SPIN")


def _refuse(table: str, action: str, condition: str = "1") -> str:
    return (
        f"CREATE TRIGGER {table}_guard_{action.lower()} BEFORE {action} ON {table} "
        f"WHEN {condition} BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
    )


MIGRATIONS: list[tuple[str, ...]] = [
    (
        # Every searchable column is computed from the hashed body, so none can drift from it.
        # AUTOINCREMENT makes the file itself remember how many rows it has held.
        """CREATE TABLE rows (
            seq INTEGER PRIMARY KEY AUTOINCREMENT CONSTRAINT "append-only" CHECK (seq > 0),
            body TEXT NOT NULL,
            prev_row_hash TEXT NOT NULL,
            row_hash TEXT NOT NULL,
            id TEXT NOT NULL AS (json_extract(body, '$.id')),
            type TEXT NOT NULL AS (json_extract(body, '$.type')),
            work_id TEXT AS (json_extract(body, '$.payload.work_id')),
            rel TEXT AS (json_extract(body, '$.rel')),
            src TEXT AS (json_extract(body, '$.src')),
            dst TEXT AS (json_extract(body, '$.dst'))
        )""",
        "CREATE TABLE blobs (id TEXT PRIMARY KEY, content BLOB NOT NULL)",
        "CREATE UNIQUE INDEX rows_by_id ON rows (id)",
        "CREATE INDEX rows_by_type ON rows (type)",
        "CREATE INDEX rows_by_work ON rows (work_id) WHERE work_id IS NOT NULL",
        "CREATE INDEX edges_by_src ON rows (src) WHERE src IS NOT NULL",
        "CREATE INDEX edges_by_dst ON rows (dst) WHERE dst IS NOT NULL",
        # Narrows a text filter. It holds no text of its own, and is rebuilt for a casebook.
        "CREATE VIRTUAL TABLE trigrams USING fts5"
        "(text, content = '', detail = none, columnsize = 0, tokenize = 'trigram')",
        _refuse("rows", "UPDATE"),
        _refuse("rows", "DELETE"),
        # INSERT OR REPLACE deletes without firing the delete trigger, so inserts are guarded too.
        _refuse(
            "rows",
            "INSERT",
            "EXISTS (SELECT 1 FROM rows WHERE seq = NEW.seq)"
            " OR EXISTS (SELECT 1 FROM rows WHERE id = json_extract(NEW.body, '$.id'))"
            " OR NEW.prev_row_hash IS NOT"
            " coalesce((SELECT row_hash FROM rows ORDER BY seq DESC LIMIT 1), 'genesis')",
        ),
        _refuse("blobs", "UPDATE"),
        _refuse("blobs", "DELETE"),
        _refuse(
            "blobs", "INSERT", "EXISTS (SELECT 1 FROM blobs WHERE id = NEW.id OR rowid = NEW.rowid)"
        ),
    ),
    (
        # These two are ordinary tables: see `tables.py`.
        """CREATE TABLE queue (
            seq INTEGER PRIMARY KEY,
            work_id TEXT NOT NULL UNIQUE,
            origin TEXT NOT NULL,
            follows TEXT,
            state TEXT NOT NULL DEFAULT 'pending',
            worker TEXT,
            lease REAL NOT NULL DEFAULT 0,
            claims INTEGER NOT NULL DEFAULT 0,
            cancelled INTEGER NOT NULL DEFAULT 0,
            decision TEXT,
            status TEXT
        )""",
        "CREATE INDEX queue_by_state ON queue (state)",
        "CREATE TABLE records (kind TEXT, key TEXT, at REAL, body TEXT, PRIMARY KEY (kind, key))",
    ),
]


async def format_version(db: aiosqlite.Connection, path: Path) -> int:
    """0 for a file with nothing in it yet. Refuses foreign and newer files."""
    try:
        [(application, version, objects)] = await db.execute_fetchall(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
    except UnicodeDecodeError as error:  # SQLite's complaint quotes the broken definition
        raise LedgerError(
            f"{path} is damaged in its table definitions. Use another copy."
        ) from error
    if (objects or version) and application != APPLICATION_ID:
        raise LedgerError(
            f"{path} is a SQLite file of another program, not a spine-tui ledger or casebook. "
            "Check that it is the file you meant."
        )
    if version > len(MIGRATIONS):
        raise LedgerError(
            f"{path} has the newer format {version}; this spine-tui reads up to "
            f"{len(MIGRATIONS)}. Upgrade spine-tui to open it."
        )
    if version < 0 or (objects and not version):
        raise LedgerError(f"{path} is damaged: its format number is {version}. Use another copy.")
    return int(version)


async def migrate(db: aiosqlite.Connection, path: Path, to: int | None = None) -> None:
    """Call inside a write transaction, so that an upgrade happens whole or not at all."""
    for migration in MIGRATIONS[await format_version(db, path) : to]:
        for statement in migration:
            await db.execute(statement)
    await db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    await db.execute(f"PRAGMA user_version = {to or len(MIGRATIONS)}")

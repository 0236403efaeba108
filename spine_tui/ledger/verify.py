"""Checks a ledger file for damage, in one pass."""

import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

import aiosqlite

from spine_tui.ledger import anchor
from spine_tui.ledger.connection import connect, reading_mode
from spine_tui.ledger.envelope import GENESIS, LedgerError, artifact_id, row_hash
from spine_tui.ledger.migrations import format_version, migrate

# SQLite makes these for itself, and words them differently from one release to the next.
_DEFINITIONS = (
    "SELECT type, name, sql FROM sqlite_master WHERE NOT"
    " (type IN ('table', 'index') AND (name GLOB 'sqlite_*' OR name GLOB 'trigrams_*'))"
)


@dataclass
class Audit:
    chained: int = 0
    broken: int = 0
    head: str = GENESIS  # the last row's hash
    problems: list[str] = field(default_factory=list)


async def verify(path: Path) -> Audit:
    head = anchor.remembered(path)
    if not path.exists():
        held = f" It held {head.count} rows; restore it from a backup." if head else ""
        raise LedgerError(f"There is no ledger at {path}.{held}")
    async with connect(path, reading_mode(path, recover=True)) as db:
        return await _audit(db, path, head)


async def audit_whole(db: aiosqlite.Connection, path: Path) -> None:
    """Refuses a file with any damage. `db` goes on seeing the very rows that were checked."""
    if problems := (await _audit(db, path, anchor.remembered(path))).problems:
        more = f", and {len(problems) - 1} more" if len(problems) > 1 else ""
        raise LedgerError(
            f"{path} was tampered with or damaged: {problems[0]}{more}. "
            "`spine-tui ledger verify` on it lists each fault. Ask for a fresh copy."
        )


async def _audit(db: aiosqlite.Connection, path: Path, head: anchor.Head | None) -> Audit:
    audit = Audit()
    await db.execute("BEGIN")  # one view of the file, even while another process appends
    version = await format_version(db, path)
    if version == 0:
        held = f", and held {head.count} rows" if head else ""
        raise LedgerError(f"{path} is truncated: it is empty{held}. Get a whole copy.")
    if not await _check_definitions(db, path, version, audit):
        return audit
    for check in (_check_chain, _check_blobs, _check_pages):
        try:
            await check(db, audit)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            audit.problems.append(f"the file is damaged: {error}")
            return audit
    if head and not await anchor.holds(db, head):
        audit.problems.append(
            f"the ledger was truncated or rewritten: row {head.count} is not the one recorded "
            f"in {anchor.anchor_path(path).name} (delete that file to accept this)"
        )
    return audit


async def _check_definitions(
    db: aiosqlite.Connection, path: Path, version: int, audit: Audit
) -> bool:
    """Whether the tables are safe to read: a definition of someone else's is code."""
    async with connect(path, "mode=memory") as model:
        await migrate(model, path, version)
        expected = {tuple(row) for row in await model.execute_fetchall(_DEFINITIONS)}
    found = {tuple(row) for row in await db.execute_fetchall(_DEFINITIONS)}
    if guards := sorted(name for kind, name, _ in expected - found if kind == "trigger"):
        audit.problems.append(f"append-only guards were removed: {', '.join(guards)}")
    other = {row for row in expected - found if row[0] != "trigger"} | (found - expected)
    if other:
        names = ", ".join(sorted({str(name) for _, name, _ in other})[:5])
        audit.problems.append(f"the table definitions were changed: {names}")
    return not other


async def _check_chain(db: aiosqlite.Connection, audit: Audit) -> None:
    columns = ", ".join(f"CAST({name} AS BLOB)" for name in ("body", "prev_row_hash", "row_hash"))
    async with db.execute(f"SELECT seq, {columns} FROM rows ORDER BY seq") as rows:
        rows.iter_chunk_size = 1000
        last = 0
        async for seq, body, *hashes in rows:
            previous, digest = ((value or b"").decode(errors="replace") for value in hashes)
            if row_hash(body or b"", previous) != digest:
                audit.problems.append(f"row {seq} was altered")
                audit.broken += 1
            elif (previous, seq) != (audit.head, last + 1):
                audit.problems.append(f"row {seq} does not follow the row before it")
                audit.broken += 1
            else:
                audit.chained += 1
            audit.head, last = digest, seq
    found = audit.chained + audit.broken
    [(written,)] = await db.execute_fetchall(
        "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'rows'"
    )
    if written != found:
        audit.problems.append(f"the file counts {written} rows as written, but holds {found}")


async def _check_blobs(db: aiosqlite.Connection, audit: Audit) -> None:
    query = (
        "SELECT seq, rows.id, CAST(content AS BLOB) FROM rows LEFT JOIN blobs USING (id)"
        " WHERE type = 'Artifact'"
    )
    async with db.execute(query) as rows:
        async for seq, blob_id, content in rows:
            if content is None or artifact_id(content) != blob_id:
                audit.problems.append(f"the artifact of row {seq} is missing or was altered")
    if await db.execute_fetchall(
        "SELECT 1 FROM blobs WHERE NOT EXISTS"
        " (SELECT 1 FROM rows WHERE rows.id = blobs.id AND +type = 'Artifact') LIMIT 1"
    ):
        audit.problems.append("it holds an artifact that no row records")


async def _check_pages(db: aiosqlite.Connection, audit: Audit) -> None:
    # By name, so that the text index of someone else's file is never parsed.
    for table in ("rows", "blobs"):
        for (finding,) in list(await db.execute_fetchall(f"PRAGMA integrity_check({table})"))[:5]:
            if finding != "ok":
                audit.problems.append(f"the file is damaged: {finding}")

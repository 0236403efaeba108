"""Checks a ledger file for damage."""

from dataclasses import dataclass, field
from pathlib import Path

import aiosqlite

from spine_tui.ledger import anchor
from spine_tui.ledger.envelope import GENESIS, LedgerError, artifact_id, row_hash
from spine_tui.ledger.migrations import format_version
from spine_tui.ledger.store import connect

_GUARDS = {
    f"{table}_guard_{action}"
    for table in ("rows", "blobs")
    for action in ("insert", "update", "delete")
}


@dataclass
class Audit:
    chained: int = 0
    broken: int = 0
    problems: list[str] = field(default_factory=list)


async def verify(path: Path) -> Audit:
    head = anchor.remembered(path)
    if not path.is_file():
        held = f" It held {head.count} rows." if head else ""
        raise LedgerError(f"There is no ledger at {path}.{held}")
    audit = Audit()
    # A writer that was killed leaves a journal, which only a writable connection can roll back.
    torn = path.with_name(path.name + "-journal").exists()
    async with connect(path, read_only=not torn) as db:
        await db.execute("BEGIN")  # one view of the file, even while another process appends
        if await format_version(db, path) == 0:
            if head:
                raise LedgerError(f"{path} was truncated: it is empty, and held {head.count} rows.")
            return audit
        await _check_file(db, audit)
        await _check_chain(db, audit)
        await _check_blobs(db, audit)
        if head and not await anchor.holds(db, head):
            audit.problems.append(
                f"the ledger was truncated or rewritten: row {head.count} is not the one recorded "
                f"in {anchor.anchor_path(path).name} (delete that file to accept this)"
            )
    return audit


async def _check_file(db: aiosqlite.Connection, audit: Audit) -> None:
    for (finding,) in await db.execute_fetchall("PRAGMA integrity_check(5)"):
        if finding != "ok":
            audit.problems.append(f"the file is damaged: {finding}")
    triggers = await db.execute_fetchall("SELECT name FROM sqlite_master WHERE type = 'trigger'")
    if missing := _GUARDS - {name for (name,) in triggers}:
        audit.problems.append(f"append-only guards were removed: {', '.join(sorted(missing))}")


async def _check_chain(db: aiosqlite.Connection, audit: Audit) -> None:
    expected = GENESIS
    query = "SELECT seq, CAST(body AS BLOB), prev_row_hash, row_hash FROM rows ORDER BY seq"
    async with db.execute(query) as rows:
        async for seq, body, previous, digest in rows:
            if row_hash(body, str(previous)) != digest:
                audit.problems.append(f"row {seq} was altered")
                audit.broken += 1
            elif previous != expected:
                audit.problems.append(f"row {seq} does not follow the row before it")
                audit.broken += 1
            else:
                audit.chained += 1
            expected = digest
    found = audit.chained + audit.broken
    for (written,) in await db.execute_fetchall(
        "SELECT seq FROM sqlite_sequence WHERE name = 'rows'"
    ):
        if written != found:
            audit.problems.append(f"rows are missing: {written} were written, {found} remain")


async def _check_blobs(db: aiosqlite.Connection, audit: Audit) -> None:
    query = (
        "SELECT seq, rows.id, CAST(content AS BLOB) FROM rows LEFT JOIN blobs USING (id)"
        " WHERE type = 'Artifact'"
    )
    async with db.execute(query) as rows:
        async for seq, blob_id, content in rows:
            if content is None or artifact_id(content) != blob_id:
                audit.problems.append(f"the artifact of row {seq} is missing or was altered")

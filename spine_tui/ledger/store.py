"""Appends to and reads from one ledger file."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiosqlite

from spine_tui.cancellation import uninterrupted
from spine_tui.ledger import anchor
from spine_tui.ledger.envelope import (
    GENESIS,
    Artifact,
    Edge,
    LedgerError,
    Node,
    Relation,
    artifact_id,
    row_hash,
)
from spine_tui.ledger.migrations import MIGRATIONS, format_version, migrate
from spine_tui.policy.canonical import canonical_json

_BUSY_SECONDS = 30
_IS_NODE = "type NOT IN ('Edge', 'Artifact')"
_IS_CURRENT = (
    "NOT EXISTS (SELECT 1 FROM rows AS edge WHERE edge.dst = rows.id AND edge.rel = 'SUPERSEDES')"
)


def _explain(error: sqlite3.Error, path: Path) -> LedgerError:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return LedgerError(
            f"{path} is truncated, damaged or not a ledger ({error}). "
            "Restore it from a backup, or move it aside to start a new one."
        )
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return LedgerError(
            f"Cannot write {path}: {error}. If the disk is full, free some space and try again."
        )
    return LedgerError(f"Cannot use the ledger {path}: {error}.")


@asynccontextmanager
async def connect(path: Path, *, read_only: bool) -> AsyncIterator[aiosqlite.Connection]:
    uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}"
    try:
        async with aiosqlite.connect(
            uri, uri=True, isolation_level=None, timeout=_BUSY_SECONDS
        ) as db:
            await db.execute("PRAGMA trusted_schema = OFF")
            yield db
    except sqlite3.Error as error:
        raise _explain(error, path) from error


class Ledger:
    def __init__(self, db: aiosqlite.Connection, path: Path) -> None:
        self._db = db
        self._path = path
        self._turn = asyncio.Lock()
        self._anchored = False

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator["Ledger"]:
        async with connect(path, read_only=False) as db:
            ledger = cls(db, path)
            # The rollback journal, not WAL: a ledger at rest is always one whole file.
            await db.execute("PRAGMA synchronous = FULL")
            if await format_version(db, path) < len(MIGRATIONS):
                async with ledger._transaction():
                    await migrate(db, path)
            # Moving the anchor of a damaged ledger would hide the damage from `verify`.
            head = anchor.remembered(path)
            ledger._anchored = head is None or await anchor.holds(db, head)
            yield ledger

    async def append(
        self, node: Node, links: Iterable[tuple[Relation, str]] = (), blobs: Iterable[bytes] = ()
    ) -> int:
        """Add a node with its outgoing edges and artifacts, all or none. Returns its position."""
        return await uninterrupted(self._append(node, links, blobs))

    async def nodes(
        self,
        *,
        work_id: str | None = None,
        types: Sequence[str] = (),
        containing: str = "",
        current: bool = False,
        before: int | None = None,
        last: int = -1,
    ) -> list[tuple[int, Node]]:
        """Matching nodes with their positions, oldest first; `last` keeps only the newest."""
        filters: dict[str, Sequence[object]] = {_IS_NODE: ()}
        if work_id is not None:
            filters["work_id = ?"] = (work_id,)
        if types:
            filters[f"type IN ({', '.join('?' * len(types))})"] = types
        if containing:
            filters["instr(body, ?)"] = (containing,)
        if current:
            filters[_IS_CURRENT] = ()
        if before is not None:
            filters["seq < ?"] = (before,)
        rows = await self._read(
            f"SELECT seq, body FROM rows WHERE {' AND '.join(filters)} ORDER BY seq DESC LIMIT ?",
            [*(value for values in filters.values() for value in values), last],
        )
        try:
            return [(seq, Node.model_validate_json(body)) for seq, body in reversed(rows)]
        except ValueError as error:
            raise self.damaged() from error

    async def edges(self, node_id: str) -> list[Edge]:
        rows = await self._read(
            "SELECT body FROM rows WHERE src = ? OR dst = ? ORDER BY seq", (node_id, node_id)
        )
        return [Edge.model_validate_json(body) for (body,) in rows]

    async def blob(self, blob_id: str) -> bytes:
        rows = await self._read("SELECT CAST(content AS BLOB) FROM blobs WHERE id = ?", (blob_id,))
        if not rows or artifact_id(rows[0][0]) != blob_id:
            raise self.damaged()
        return bytes(rows[0][0])

    def damaged(self) -> LedgerError:
        return LedgerError(f"{self._path} is damaged. Run `spine-tui ledger verify` for details.")

    async def _read(self, query: str, values: Sequence[object]) -> list[sqlite3.Row]:
        async with self._turn:
            try:
                return list(await self._db.execute_fetchall(query, values))
            except sqlite3.Error as error:
                raise _explain(error, self._path) from error

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[None]:
        async with self._turn:
            try:
                await self._db.execute("BEGIN IMMEDIATE")
                yield
                await self._db.execute("COMMIT")
            except sqlite3.Error as error:
                raise _explain(error, self._path) from error
            finally:
                if self._db.in_transaction:
                    await self._db.rollback()

    async def _append(
        self, node: Node, links: Iterable[tuple[Relation, str]], blobs: Iterable[bytes]
    ) -> int:
        async with self._transaction():
            for blob in blobs:
                await self._store(blob, node.created_at)
            if await self._exists(node.id):
                raise LedgerError(f"The ledger already holds {node.id}; supersede it instead.")
            for ref in node.source_refs:
                if not await self._exists(ref.artifact_id):
                    raise LedgerError(f"{node.id} cites the unknown {ref.artifact_id}.")
            head = await self._insert(node)
            position = head.count
            for relation, target in links:
                head = await self._link(node, relation, target)
        if self._anchored:
            with suppress(OSError):  # the row is safe; a lagging anchor is still true
                anchor.remember(self._path, head)
        return position

    async def _store(self, blob: bytes, at: str) -> None:
        blob_id = artifact_id(blob)
        if not await self._exists(blob_id):
            await self._db.execute("INSERT INTO blobs VALUES (?, ?)", (blob_id, blob))
            await self._insert(Artifact(id=blob_id, size=len(blob), created_at=at))

    async def _link(self, node: Node, relation: Relation, target: str) -> anchor.Head:
        if target == node.id or not await self._exists(target, _IS_NODE):
            raise LedgerError(f"An edge needs an earlier node at its end; {target} is not one.")
        if relation == Relation.SUPERSEDES and not await self._exists(target, _IS_CURRENT):
            raise LedgerError(f"{target} is already superseded; supersede its successor.")
        return await self._insert(
            Edge(
                id=f"edge:{relation}:{node.id}>{target}".lower(),
                rel=relation,
                src=node.id,
                dst=target,
                created_at=node.created_at,
                created_by=node.created_by,
            )
        )

    async def _exists(self, row_id: str, condition: str = "1") -> bool:
        query = f"SELECT 1 FROM rows WHERE id = ? AND {condition}"
        return bool(await self._db.execute_fetchall(query, (row_id,)))

    async def _insert(self, row: Node | Edge | Artifact) -> anchor.Head:
        last = await self._db.execute_fetchall(
            "SELECT row_hash FROM rows ORDER BY seq DESC LIMIT 1"
        )
        previous = next(iter(last), [GENESIS])[0]
        body = canonical_json(row.model_dump(mode="json"))
        digest = row_hash(body.encode(), previous)
        cursor = await self._db.execute(
            "INSERT INTO rows (body, prev_row_hash, row_hash) VALUES (?, ?, ?)",
            (body, previous, digest),
        )
        return anchor.Head(cursor.lastrowid or 0, digest)

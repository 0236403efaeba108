"""Appends to and reads from one ledger."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, Unpack

import aiosqlite
from pydantic import BaseModel

from spine_tui.cancellation import uninterrupted
from spine_tui.ledger import anchor, pruning
from spine_tui.ledger.appending import Appender, index_from
from spine_tui.ledger.connection import Mode, connect, explain, reading_mode
from spine_tui.ledger.envelope import (
    Edge,
    Entry,
    LedgerError,
    Node,
    Relation,
    artifact_id,
    row_hash,
)
from spine_tui.ledger.migrations import MIGRATIONS, format_version, migrate
from spine_tui.ledger.selection import IS_NODE, Selection, fold, has_words, nodes_query
from spine_tui.ledger.verify import audit_whole

MAX_CASEBOOK_BYTES = 256 * 2**20
R = TypeVar("R", bound=BaseModel)


class Ledger:
    def __init__(self, db: aiosqlite.Connection, path: Path) -> None:
        self.path = path
        self._db = db
        self._turn = asyncio.Lock()
        self._anchored = False

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, *, anchored: bool = True) -> AsyncIterator["Ledger"]:
        """Creates or upgrades the file. Without an anchor, nothing lasts beside it."""
        async with cls._connect(path, "mode=rwc") as ledger:
            await ledger._upgrade()
            # Moving the anchor of a damaged ledger would hide the damage from `verify`.
            head = anchor.remembered(path)
            ledger._anchored = anchored and (head is None or await anchor.holds(ledger._db, head))
            yield ledger

    @classmethod
    @asynccontextmanager
    async def temporary(cls, name: Path = Path("temporary")) -> AsyncIterator["Ledger"]:
        """In memory: it leaves no file. `name` stands for it in messages."""
        async with cls._connect(name, "mode=memory") as ledger:
            await ledger._upgrade()
            yield ledger

    @classmethod
    @asynccontextmanager
    async def read(cls, path: Path) -> AsyncIterator["Ledger"]:
        """The project's own ledger, in place and read-only. An absent one reads as empty."""
        version = 0
        if path.exists():
            async with connect(path, reading_mode(path, recover=True)) as db:
                version = await format_version(db, path)
        async with cls.open(path, anchored=False) if version else cls.temporary(path) as ledger:
            await ledger._db.execute("PRAGMA query_only = ON")
            yield ledger

    @classmethod
    @asynccontextmanager
    async def read_copy(cls, path: Path) -> AsyncIterator["Ledger"]:
        """A file from anyone. Only its verified rows are taken, into our own tables in memory."""
        mode = reading_mode(path, recover=False)
        if path.stat().st_size > MAX_CASEBOOK_BYTES:
            raise LedgerError(
                f"{path} is over the limit of {MAX_CASEBOOK_BYTES // 2**20} MB for a casebook. "
                "If it is a project's ledger, run spine-tui in that project."
            )
        async with cls.temporary(path) as ledger:
            async with connect(path, mode) as source:
                await audit_whole(source, path)
                await ledger._fill_from(source)
            await ledger._db.execute("PRAGMA query_only = ON")
            yield ledger

    async def append(
        self, node: Node, links: Iterable[tuple[Relation, str]] = (), blobs: Iterable[bytes] = ()
    ) -> int:
        """Add a node with its outgoing edges and artifacts, all or none. Returns its position."""
        return await self.append_all([Entry(node, tuple(links), tuple(blobs))])

    async def append_all(self, entries: Sequence[Entry]) -> int:
        """All or none. Returns the position of the last node."""
        return await uninterrupted(self._append_all(entries))

    async def on_tables(self, statement: str, values: Sequence[object]) -> list[Any]:
        """One statement on the ordinary tables beside the rows, as a transaction of its own."""
        return await uninterrupted(self._read(statement, values))

    async def nodes(
        self, *, last: int = -1, first: int | None = None, **wanted: Unpack[Selection]
    ) -> list[tuple[int, Node]]:
        """Matches with their positions, oldest first: the `last` so many, or else the `first`."""
        query = nodes_query(wanted, last if first is None else first, newest_first=first is None)
        return [(seq, self._parse(Node, body)) for seq, body in sorted(await self._read(*query))]

    async def node(self, id_or_position: str | int) -> tuple[int, Node] | None:
        column = "seq" if isinstance(id_or_position, int) else "id"
        query = f"SELECT seq, body FROM rows WHERE {column} = ? AND {IS_NODE}"
        for seq, body in await self._read(query, [str(id_or_position)]):
            return seq, self._parse(Node, body)
        return None

    async def edges(self, node_id: str) -> list[Edge]:
        """To and from the node, oldest first."""
        query = "SELECT seq, body FROM rows WHERE src = ?1 OR dst = ?1"
        return [self._parse(Edge, body) for _, body in sorted(await self._read(query, [node_id]))]

    async def blob(self, blob_id: str) -> bytes:
        rows = await self._read("SELECT CAST(content AS BLOB) FROM blobs WHERE id = ?", (blob_id,))
        if not rows or artifact_id(rows[0][0]) != blob_id:
            raise self.damaged()
        return bytes(rows[0][0])

    async def work_ids(self, prefix: str = "", limit: int = -1) -> list[str]:
        """In alphabetical order. It steps through the index from one id to the next."""
        found: list[str] = []
        query = "SELECT min(work_id) FROM rows WHERE work_id >= ? AND work_id < ?"
        while len(found) != limit:
            lowest = found[-1] + "\1" if found else prefix
            [(work_id,)] = await self._read(query, (lowest, prefix + chr(0x10FFFF)))
            if work_id is None:
                break
            found.append(work_id)
        return found

    async def rows(self, after: int, limit: int) -> list[tuple[int, str, str, str]]:
        """Rows of every kind, as stored: position, body, previous hash and hash."""
        query = "SELECT seq, body, prev_row_hash, row_hash FROM rows WHERE seq > ? ORDER BY seq"
        return await self._read(f"{query} LIMIT ?", (after, limit))

    async def entries(self, work_id: str) -> list[Entry]:
        """One piece of work, whole, to be chained anew elsewhere. Edges that leave it stay behind.

        Each row is checked against its hash, or the copy would vouch for an altered one.
        """
        columns = "row.seq, row.body, row.prev_row_hash, row.row_hash, row.rel"
        rows = await self._read(
            f"SELECT {columns} FROM rows AS row WHERE work_id = ?1 UNION ALL"
            f" SELECT {columns} FROM rows AS node CROSS JOIN rows AS row ON row.src = node.id"
            " WHERE node.work_id = ?1",
            [work_id],
        )
        nodes: dict[str, Node] = {}
        links: dict[str, list[tuple[Relation, str]]] = {}
        for _, body, previous, digest, relation in sorted(rows):
            if row_hash(body.encode(), previous) != digest:
                raise self.damaged()
            if relation is None:
                node = self._parse(Node, body)
                nodes[node.id] = node
            elif (edge := self._parse(Edge, body)).dst in nodes:
                links.setdefault(edge.src, []).append((edge.rel, edge.dst))
        cited = {ref.artifact_id for node in nodes.values() for ref in node.source_refs}
        blobs = {blob_id: await self.blob(blob_id) for blob_id in cited}
        return [
            Entry(node, links.get(node.id, ()), [blobs[r.artifact_id] for r in node.source_refs])
            for node in nodes.values()
        ]

    async def links_between_work(self) -> list[tuple[str, str]]:
        """The id of each piece of work that has an edge to another, and the other's."""
        return await self._read(
            "SELECT DISTINCT one.work_id, other.work_id FROM rows AS edge"
            " CROSS JOIN rows AS one ON one.id = edge.src"
            " CROSS JOIN rows AS other ON other.id = edge.dst WHERE one.work_id != other.work_id",
            (),
        )

    async def remove_work(self, work_ids: Collection[str], verified_head: str) -> None:
        """All or none. What is left keeps its ids and order, and gets new positions and hashes."""
        await uninterrupted(self._remove_work(work_ids, verified_head))

    async def _remove_work(self, work_ids: Collection[str], verified_head: str) -> None:
        async with self._transaction():
            if (await Appender.at_end(self._db)).head.row_hash != verified_head:
                raise LedgerError(f"Another spine-tui wrote to {self.path} meanwhile. Try again.")
            head = await pruning.remove_work(self._db, work_ids)
            # After a kill, no anchor is better than one that calls the new chain a forgery.
            anchor.anchor_path(self.path).unlink(missing_ok=True)
        anchor.remember(self.path, head)
        await self._read("VACUUM", ())

    async def cited_bytes(self) -> int:
        """What reading every node would load: an artifact counts each time that it is cited."""
        [(total,)] = await self._read(
            "SELECT total(length(blobs.content)) FROM rows, json_each(body, '$.source_refs') AS ref"
            " CROSS JOIN blobs ON blobs.id = json_extract(ref.value, '$.artifact_id')",
            (),
        )
        return int(total)

    def damaged(self) -> LedgerError:
        return LedgerError(f"{self.path} is damaged. Run `spine-tui ledger verify` for details.")

    @classmethod
    @asynccontextmanager
    async def _connect(cls, path: Path, mode: Mode) -> AsyncIterator["Ledger"]:
        async with connect(path, mode) as db:
            # The rollback journal, not WAL: a ledger at rest is always one whole file.
            await db.execute("PRAGMA synchronous = FULL")
            await db.create_function("fold", 1, fold, deterministic=True)
            await db.create_function("has_words", 2, has_words, deterministic=True)
            yield cls(db, path)

    async def _upgrade(self) -> None:
        if await format_version(self._db, self.path) < len(MIGRATIONS):
            async with self._transaction():
                await migrate(self._db, self.path)

    async def _fill_from(self, source: aiosqlite.Connection) -> None:
        copies = {
            "SELECT body, prev_row_hash, row_hash FROM rows ORDER BY seq": (
                "INSERT INTO rows (body, prev_row_hash, row_hash) VALUES (?, ?, ?)"
            ),
            "SELECT id, CAST(content AS BLOB) FROM blobs": "INSERT INTO blobs VALUES (?, ?)",
        }
        async with self._transaction():
            for select, insert in copies.items():
                async with source.execute(select) as rows:
                    while batch := await rows.fetchmany(500):
                        await self._db.executemany(insert, batch)
            await index_from(self._db, 1)

    def _parse(self, kind: type[R], body: str) -> R:
        try:
            return kind.model_validate_json(body)
        except ValueError as error:
            raise self.damaged() from error

    async def _read(self, query: str, values: Sequence[object]) -> list[tuple[Any, ...]]:
        # Text from a command line may hold lone surrogates, which no row does.
        clean = [v.encode(errors="replace").decode() if isinstance(v, str) else v for v in values]
        async with self._turn:
            try:
                return [tuple(row) for row in await self._db.execute_fetchall(query, clean)]
            except sqlite3.Error as error:
                raise explain(error, self.path) from error

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[None]:
        async with self._turn:
            try:
                await self._db.execute("BEGIN IMMEDIATE")
                yield
                await self._db.execute("COMMIT")
            except sqlite3.Error as error:
                raise explain(error, self.path) from error
            finally:
                if self._db.in_transaction:
                    await self._db.rollback()

    async def _append_all(self, entries: Sequence[Entry]) -> int:
        position = 0
        async with self._transaction():
            appender = await Appender.at_end(self._db)
            first = appender.head.count + 1
            for entry in entries:
                position = await appender.add(entry)
            await index_from(self._db, first)
        if self._anchored and entries:
            with suppress(OSError):  # the row is safe; a lagging anchor is still true
                anchor.remember(self.path, appender.head)
        return position

"""The rules that a new row must meet, and chaining it. Used inside a write transaction."""

import aiosqlite

from spine_tui.ledger.anchor import Head
from spine_tui.ledger.envelope import (
    GENESIS,
    Artifact,
    Edge,
    Entry,
    LedgerError,
    Node,
    Relation,
    artifact_id,
    row_hash,
)
from spine_tui.ledger.selection import FILTERED_TEXT, IS_CURRENT, IS_NODE
from spine_tui.policy.canonical import canonical_json


class Appender:
    def __init__(self, db: aiosqlite.Connection, head: Head) -> None:
        self._db = db
        self.head = head

    @classmethod
    async def at_end(cls, db: aiosqlite.Connection) -> "Appender":
        last = await db.execute_fetchall("SELECT seq, row_hash FROM rows ORDER BY seq DESC LIMIT 1")
        return cls(db, Head(*next(iter(last), (0, GENESIS))))

    async def add(self, entry: Entry) -> int:
        node = entry.node
        for blob in entry.blobs:
            await self._store(blob, node.created_at)
        if await self._exists(node.id):
            raise LedgerError(f"The ledger already holds {node.id}; supersede it instead.")
        for ref in node.source_refs:
            if not await self._exists(ref.artifact_id, "type = 'Artifact'"):
                raise LedgerError(f"{node.id} cites the unknown {ref.artifact_id}.")
        await self._insert(node)
        position = self.head.count
        for relation, target in dict.fromkeys(entry.links):
            await self._link(node, relation, target)
        return position

    async def _store(self, blob: bytes, at: str) -> None:
        blob_id = artifact_id(blob)
        if not await self._exists(blob_id):
            await self._db.execute("INSERT INTO blobs VALUES (?, ?)", (blob_id, blob))
            await self._insert(Artifact(id=blob_id, size=len(blob), created_at=at))

    async def _link(self, node: Node, relation: Relation, target: str) -> None:
        if target == node.id or not await self._exists(target, IS_NODE):
            raise LedgerError(f"An edge needs an earlier node at its end; {target} is not one.")
        if relation == Relation.SUPERSEDES and not await self._exists(target, IS_CURRENT):
            raise LedgerError(f"{target} is already superseded; supersede its successor.")
        await self._insert(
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

    async def _insert(self, row: Node | Edge | Artifact) -> None:
        body = canonical_json(row.model_dump(mode="json"))
        digest = row_hash(body.encode(), self.head.row_hash)
        cursor = await self._db.execute(
            "INSERT INTO rows (body, prev_row_hash, row_hash) VALUES (?, ?, ?)",
            (body, self.head.row_hash, digest),
        )
        self.head = Head(cursor.lastrowid or 0, digest)


async def index_from(db: aiosqlite.Connection, position: int) -> None:
    await db.execute(
        f"INSERT INTO trigrams (rowid, text) SELECT seq, {FILTERED_TEXT} FROM rows"
        f" WHERE seq >= ? AND {IS_NODE}",
        (position,),
    )

"""The lexical index of one ledger. It follows the rows by position, as they only ever grow."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from aiosqlite import Connection
from tantivy import Document, Index, IndexWriter, Occur, Query

from spine_tui.ledger.connection import connect, reading_mode
from spine_tui.ledger.envelope import Edge, LedgerError, Node
from spine_tui.ledger.migrations import format_version
from spine_tui.recall.index.schemas import NODES, ledger_store
from spine_tui.recall.index.store import WRITER_BYTES, Store, ready
from spine_tui.recall.index.terms import query_terms, terms_of
from spine_tui.recall.memory import Filters, Neighbour, Remembered, text_repr

_Row = TypeVar("_Row", Node, Edge)
_Head = tuple[int, str]  # the position and hash of the last row read

_START: _Head = (0, "")
_ROWS_PER_READ = 2000  # a read holds off the ledger's writer, so each is short
_NEIGHBOURS = 8
_SUPERSEDED = "EXISTS (SELECT 1 FROM rows AS e WHERE e.dst = rows.id AND e.rel = 'SUPERSEDES')"
# A score is multiplied by log2(this + position): just enough to favour the newer of two equals.
_RECENCY_BASE = 2**16


class LedgerIndex:
    def __init__(self, ledger: Path, folder: Path | None) -> None:
        self._ledger = ledger
        self._store = ledger_store(folder) if folder else None
        self._unsaved = ready(Index(NODES))
        self._unsaved_head = _START

    def search(self, query: str, filters: Filters, k: int) -> list[Remembered]:
        return asyncio.run(self._search(query, filters, k))

    async def _search(self, query: str, filters: Filters, k: int) -> list[Remembered]:
        async with connect(self._ledger, reading_mode(self._ledger, recover=False)) as db:
            if not await format_version(db, self._ledger) or k < 1:
                return []
            if self._store is None:
                found = _matches(await self._follow_in_memory(db), query, filters, k)
            else:
                with self._store.lock():
                    found = _matches(await self._follow_on_disk(db, self._store), query, filters, k)
            return [await self._remembered(db, position, score) for score, position in found]

    async def _follow_in_memory(self, db: Connection) -> Index:
        if not await _holds(db, self._unsaved_head):
            self._unsaved, self._unsaved_head = ready(Index(NODES)), _START
        if (head := await _head(db)) != self._unsaved_head:
            with self._unsaved.writer(WRITER_BYTES, num_threads=1) as writer:
                await self._read(db, writer, self._unsaved_head[0], head[0])
            self._unsaved_head = head
            self._unsaved.reload()
        return self._unsaved

    async def _follow_on_disk(self, db: Connection, store: Store) -> Index:
        with suppress(TypeError, ValueError):  # no record, or an index that tantivy cannot use
            position, row_hash = store.contents()
            if await _holds(db, (position, row_hash)):
                return await self._extend(db, store, position)
        store.start_afresh()
        return await self._extend(db, store, 0)

    async def _extend(self, db: Connection, store: Store, after: int) -> Index:
        head = await _head(db)
        if head[0] > after:
            await self._read(db, store.writer(), after, head[0])
            store.commit(head)
        return store.open()

    async def _read(self, db: Connection, writer: IndexWriter, after: int, last: int) -> None:
        """Index the new nodes, and again the old ones that a new edge supersedes."""
        query = f"""
            SELECT seq, body, {_SUPERSEDED} FROM rows
            WHERE seq > :from AND seq <= :to AND type NOT IN ('Edge', 'Artifact')
            UNION ALL
            SELECT old.seq, old.body, 1 FROM rows AS new JOIN rows AS old ON old.id = new.dst
            WHERE new.seq > :from AND new.seq <= :to AND new.rel = 'SUPERSEDES' AND old.seq <= :old
        """
        for start in range(after, last, _ROWS_PER_READ):
            span = {"from": start, "to": min(last, start + _ROWS_PER_READ), "old": after}
            for position, body, superseded in await db.execute_fetchall(query, span):
                node = self._parse(Node, body)
                if position <= after:
                    writer.delete_documents_by_term("id", node.id)
                writer.add_document(_document(position, node, superseded))

    async def _remembered(self, db: Connection, position: int, score: float) -> Remembered:
        query = f"SELECT body, {_SUPERSEDED} FROM rows WHERE seq = ?"
        [(body, superseded)] = await db.execute_fetchall(query, (position,))
        node = self._parse(Node, body)
        around = await db.execute_fetchall(
            """SELECT edge.body, other.body FROM rows AS edge
            JOIN rows AS other ON other.id = iif(edge.src = :id, edge.dst, edge.src)
            WHERE edge.src = :id OR edge.dst = :id ORDER BY edge.seq LIMIT :most""",
            {"id": node.id, "most": _NEIGHBOURS},
        )
        pairs = [(self._parse(Edge, edge), self._parse(Node, other)) for edge, other in around]
        neighbours = tuple(Neighbour(edge.rel, edge.src == node.id, other) for edge, other in pairs)
        return Remembered(position, node, score, not superseded, neighbours)

    def _parse(self, kind: type[_Row], body: str) -> _Row:
        try:
            return kind.model_validate_json(body)
        except ValueError as error:
            raise LedgerError(
                f"{self._ledger} is damaged. Run `spine-tui ledger verify` for details."
            ) from error


async def _head(db: Connection) -> _Head:
    rows = await db.execute_fetchall("SELECT seq, row_hash FROM rows ORDER BY seq DESC LIMIT 1")
    return next(((row[0], row[1]) for row in rows), _START)


async def _holds(db: Connection, head: _Head) -> bool:
    """False once the file has been swapped for another ledger, or cut short."""
    query = "SELECT 1 FROM rows WHERE seq = ? AND row_hash = ?"
    return head == _START or bool(await db.execute_fetchall(query, head))


def _document(position: int, node: Node, superseded: bool) -> Document:
    entry = Document(
        id=node.id,
        type=_label(node.type),
        status=_label(node.status),
        project=node.project_id,
        work=json.dumps(node.payload.get("work_id")),
        state="superseded" if superseded else "current",
        terms=terms_of(text_repr(node)),
    )
    entry.add_unsigned("seq", position)
    entry.add_unsigned("recency", _RECENCY_BASE + position)
    return entry


def _label(text: str) -> str:
    return text.strip().lower().replace("_", "").replace("-", "")


def _any_of(field: str, values: list[str]) -> Query:
    safe = [value.encode(errors="replace").decode() for value in values]
    return Query.const_score_query(Query.term_set_query(NODES, field, safe), 0)


def _matches(index: Index, query: str, filters: Filters, k: int) -> list[tuple[float, int]]:
    wanted = {
        "type": list(map(_label, filters.types)),
        "status": list(map(_label, filters.statuses)),
        "project": [filters.project_id] if filters.project_id else [],
        "state": ["current", "superseded"] if filters.history else ["current"],
    }
    clauses = [(Occur.Must, _any_of(field, values)) for field, values in wanted.items() if values]
    if filters.not_work:
        clauses.append((Occur.MustNot, _any_of("work", [json.dumps(filters.not_work)])))
    searcher = index.searcher()
    if not query.strip():
        newest = searcher.search(Query.boolean_query(clauses), k, False, order_by_field="seq").hits
        return [(0.0, position) for position, _ in newest]
    words = [Query.term_query(NODES, "terms", term, "freq") for term in query_terms(query)]
    clauses.append((Occur.Must, Query.boolean_query([(Occur.Should, word) for word in words])))
    hits = searcher.search(Query.boolean_query(clauses), k, False, weight_by_field="recency").hits
    positions = searcher.fast_field_values("seq", [address for _, address in hits])
    return [(score, int(seq or 0)) for (score, _), seq in zip(hits, positions, strict=True)]

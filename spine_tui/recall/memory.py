"""Search over a ledger's nodes: what was decided, tried and found before."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from spine_tui.ledger.envelope import Node, Relation
from spine_tui.ledger.store import Ledger
from spine_tui.recall.code import MAX_HITS, clean_query
from spine_tui.recall.index.terms import query_terms, terms_of

_TEXT_CHARACTERS = 1200
_TEXT_KEYS = ("decision", "reasoning", "message", "what", "action", "name", "detail")
_NODES_PER_READ = 300  # a read holds off the ledger's writer and our own loop, so each is short
_NEIGHBOURS = 8
_K1, _B = 1.2, 0.75  # BM25's usual constants
# A score is multiplied by log2(this + position): just enough to favour the newer of two equals.
_RECENCY_BASE = 2**16


@dataclass(frozen=True)
class Filters:
    types: Sequence[str] = ()
    statuses: Sequence[str] = ()
    project_id: str | None = None
    history: bool = False  # superseded nodes too
    not_work: str | None = None  # leave out this work's own nodes


@dataclass(frozen=True)
class Neighbour:
    relation: Relation
    outgoing: bool  # the edge leads from the hit to this node
    node: Node


@dataclass(frozen=True)
class Remembered:
    position: int
    node: Node
    score: float
    current: bool
    neighbours: tuple[Neighbour, ...]

    @property
    def band(self) -> Literal["high", "med", "low"] | None:
        if (confidence := self.node.confidence) is None:
            return None
        return "high" if confidence >= 0.85 else "med" if confidence >= 0.6 else "low"


class Memory:
    """Writes nothing. It keeps the words of the nodes that it has read, as rows never change."""

    def __init__(self) -> None:
        self._by_types: defaultdict[frozenset[str], _Words] = defaultdict(_Words)
        self._turn = asyncio.Lock()

    async def search(
        self, ledger: Ledger, query: str, filters: Filters | None = None, k: int = 5
    ) -> list[Remembered]:
        """A blank query gives the newest nodes that pass the filters. No query makes it raise."""
        filters, found = filters or Filters(), list[Remembered]()
        async with self._turn:
            words = await self._follow(ledger, frozenset(filters.types))
            ranked = await asyncio.to_thread(words.ranked, clean_query(query), filters)
        for score, position in ranked:
            if len(found) >= min(k, MAX_HITS):
                break
            hit = await _remembered(ledger, position, score)
            if hit.current or filters.history:
                found.append(hit)
        return found

    async def _follow(self, ledger: Ledger, types: frozenset[str]) -> "_Words":
        last = self._by_types[types].last
        if last and last != await ledger.node(last[0]):  # the file has been swapped, or cut short
            self._by_types.clear()
        words = self._by_types[types]
        while page := await ledger.nodes(
            types=[*types], after=words.last and words.last[0], first=_NODES_PER_READ
        ):
            for position, node in page:
                words.add(position, node)
        return words


class _Entry(NamedTuple):
    length: int
    status: str
    project_id: str
    work_id: object


class _Words:
    def __init__(self) -> None:
        self.last: tuple[int, Node] | None = None
        self._entries: dict[int, _Entry] = {}
        self._positions: defaultdict[str, list[int]] = defaultdict(list)  # once for each use
        self._length = 0

    def add(self, position: int, node: Node) -> None:
        terms, work_id = terms_of(text_repr(node)).split(), node.payload.get("work_id")
        for term in terms:
            self._positions[term].append(position)
        self._entries[position] = _Entry(len(terms), _label(node.status), node.project_id, work_id)
        self._length += len(terms)
        self.last = position, node

    def ranked(self, query: str, filters: Filters) -> list[tuple[float, int]]:
        """Scores and positions, best first."""
        scores = self._scores(query) if query.strip() else dict.fromkeys(self._entries, 0.0)
        statuses = set(map(_label, filters.statuses))
        passing = [
            (score * math.log2(_RECENCY_BASE + position), position)
            for position, score in scores.items()
            if (not statuses or self._entries[position].status in statuses)
            and filters.project_id in (None, self._entries[position].project_id)
            and (not filters.not_work or filters.not_work != self._entries[position].work_id)
        ]
        return sorted(passing, reverse=True)

    def _scores(self, query: str) -> dict[int, float]:
        scores, total = defaultdict[int, float](float), len(self._entries)
        for term in query_terms(query):
            uses = Counter(self._positions.get(term, ()))
            rarity = math.log(1 + (total - len(uses) + 0.5) / (len(uses) + 0.5))
            for position, count in uses.items():
                length = self._entries[position].length * total / self._length
                damping = _K1 * (1 - _B + _B * length)
                scores[position] += rarity * count * (_K1 + 1) / (count + damping)
        return scores


async def _remembered(ledger: Ledger, position: int, score: float) -> Remembered:
    async def read(key: str | int) -> Node:
        if (found := await ledger.node(key)) is None:
            raise ledger.damaged()
        return found[1]

    node = await read(position)
    edges = await ledger.edges(node.id)
    current = not any(edge.dst == node.id and edge.rel == Relation.SUPERSEDES for edge in edges)
    neighbours = [
        Neighbour(e.rel, e.src == node.id, await read(e.dst if e.src == node.id else e.src))
        for e in edges[:_NEIGHBOURS]
    ]
    return Remembered(position, node, score, current, tuple(neighbours))


def text_repr(node: Node) -> str:
    parts = [node.type, node.summary, *(node.payload.get(key) for key in _TEXT_KEYS)]
    return " | ".join(str(part) for part in parts if part)[:_TEXT_CHARACTERS]


def _label(text: str) -> str:
    return text.strip().lower().replace("_", "").replace("-", "")

"""Search over a ledger's nodes: what was decided, tried and found before."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spine_tui.ledger.envelope import Node, Relation
from spine_tui.recall.code import MAX_HITS, clean_query
from spine_tui.recall.index.store import index_folder
from spine_tui.recall.worker import Worker
from spine_tui.workspace.project import Project

_TEXT_CHARACTERS = 1200
_TEXT_KEYS = ("decision", "reasoning", "message", "what", "action", "name", "detail")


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
    """With no project, the index is held in memory and nothing is written anywhere."""

    def __init__(self, ledger: Path, project: Project | None = None) -> None:
        folder = None if project is None else index_folder(project)
        self._index = Worker(
            "spine_tui.recall.index.ledger_index:LedgerIndex", ledger.absolute(), folder
        )

    def search(self, query: str, filters: Filters | None = None, k: int = 5) -> list[Remembered]:
        """Reads any new rows first. A blank query gives the newest nodes that pass the filters.

        No query makes it raise; a ledger that cannot be read gives `RecallError`.
        """
        arguments = clean_query(query), filters or Filters(), min(k, MAX_HITS)
        found: list[Remembered] = self._index.call("search", *arguments)
        return found

    def close(self) -> None:
        self._index.close()


def text_repr(node: Node) -> str:
    parts = [node.type, node.summary, *(node.payload.get(key) for key in _TEXT_KEYS)]
    return " | ".join(str(part) for part in parts if part)[:_TEXT_CHARACTERS]

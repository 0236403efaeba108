"""What recall hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

ChunkKind = Literal["function", "method", "class", "module", "text"]


@dataclass(frozen=True)
class Hit:
    """Lines count from 1, inclusive. `text` is the part that matched, from `text_line` on."""

    path: str
    symbol: str  # empty outside any definition
    kind: ChunkKind
    line: int
    end_line: int
    score: float
    text: str
    text_line: int


@dataclass(frozen=True)
class Progress:
    stage: Literal["indexing", "loading", "embedding"]
    done: int = 0
    total: int = 0  # 0 when unknown


OnProgress = Callable[[Progress], None]


@dataclass(frozen=True)
class Refreshed:
    files: int
    chunks: int
    changed: int
    removed: int
    skipped: dict[str, int]  # files by reason
    complete: bool  # false for a project past the limits


@dataclass(frozen=True)
class Coverage:
    """How many chunks have their vector."""

    done: int
    total: int

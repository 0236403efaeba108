"""The three kinds of row (node, edge, artifact) and the hash that chains them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from spine_tui.errors import SpineError

GENESIS = "genesis"


class LedgerError(SpineError):
    pass


class Relation(StrEnum):
    DERIVED_FROM = "DERIVED_FROM"
    REFERENCES = "REFERENCES"
    DECIDED_BY = "DECIDED_BY"
    REVIEWED_BY = "REVIEWED_BY"
    EVALUATES = "EVALUATES"
    SUPERSEDES = "SUPERSEDES"
    TRACES = "TRACES"


class _Row(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class SourceRef(_Row):
    artifact_id: str
    locator: str
    quote: str = ""


class Node(_Row):
    id: str = Field(pattern=r"^node:[a-z0-9_]+:[^\sA-Z]+$")
    type: str = Field(min_length=1)
    schema_version: Literal["0.1"] = "0.1"
    status: str = "draft"
    project_id: str
    summary: str
    source_refs: tuple[SourceRef, ...] = ()
    created_at: str
    updated_at: str
    created_by: str = "agent"
    confidence: float | None = Field(default=None, ge=0, le=1)
    needs_review: bool = False
    review_reason: str | None = None
    payload: dict[str, JsonValue] = {}


class Edge(_Row):
    id: str
    type: Literal["Edge"] = "Edge"
    rel: Relation
    src: str
    dst: str
    note: str = ""
    created_at: str
    created_by: str = "agent"


class Artifact(_Row):
    """Puts a large text under the chain: the id holds the text's hash."""

    id: str
    type: Literal["Artifact"] = "Artifact"
    size: int
    created_at: str


@dataclass(frozen=True)
class Entry:
    """A node with its outgoing edges and the artifacts that it cites."""

    node: Node
    links: Sequence[tuple[Relation, str]] = ()
    blobs: Sequence[bytes] = ()


def artifact_id(content: bytes) -> str:
    return "artifact:sha256:" + hashlib.sha256(content).hexdigest()


def row_hash(canonical_body: bytes, previous_hash: str) -> str:
    return "sha256:" + hashlib.sha256(canonical_body + b"\n" + previous_hash.encode()).hexdigest()

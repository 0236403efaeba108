"""A hit of ledger search as other programs get it, from `--json` and over MCP."""

from pydantic import BaseModel

from spine_tui.recall.memory import Remembered
from spine_tui.service.history.details import relation_words


class Near(BaseModel):
    relation: str
    id: str
    type: str
    summary: str


class LedgerHit(BaseModel):
    seq: int
    id: str
    type: str
    summary: str
    status: str
    work_id: str
    at: str
    current: bool
    confidence: str | None
    score: float
    neighbours: list[Near]


def ledger_hit(hit: Remembered) -> LedgerHit:
    node = hit.node
    return LedgerHit(
        seq=hit.position,
        work_id=str(node.payload.get("work_id", "")),
        at=node.created_at,
        current=hit.current,
        confidence=hit.band,
        score=hit.score,
        neighbours=[
            Near(
                relation=relation_words(near.relation, outgoing=near.outgoing),
                **near.node.model_dump(include={"id", "type", "summary"}),
            )
            for near in hit.neighbours
        ],
        **node.model_dump(include={"id", "type", "summary", "status"}),
    )

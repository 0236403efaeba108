"""The tools that look things up. Their docstrings are what a client's model reads."""

from typing import Annotated

from pydantic import BaseModel, Field

from spine_tui.recall.memory import Filters
from spine_tui.recall.results import Hit
from spine_tui.service.history.history import History, node_type
from spine_tui.service.history.hits import LedgerHit, ledger_hit
from spine_tui.service.session import Session

Count = Annotated[int, Field(ge=1, le=50)]


class CodeHits(BaseModel):
    hits: list[Hit]
    notes: list[str]


class LedgerHits(BaseModel):
    hits: list[LedgerHit]


class SearchTools:
    def __init__(self, session: Session) -> None:
        self._session = session

    async def recall(self, query: str, k: Count = 10) -> CodeHits:
        """Search the project's code by name or by what it does. Returns the best places first."""
        search = self._session.search
        hits = await search.code(query, k)
        return CodeHits(hits=hits, notes=list(search.notes))

    async def ledger_search(
        self, query: str, k: Count = 5, type: str = "", history: bool = False
    ) -> LedgerHits:
        """Search the project's ledger for earlier tasks, decisions and facts. They show what was
        said then, and prove nothing now. `type` narrows it, to Fact or WorkItem for example;
        `history` adds what was superseded.
        """
        filters = Filters(types=[node_type(type)] if type.strip() else [], history=history)
        found = await self._session.search.ledger(query, filters, k)
        return LedgerHits(hits=[ledger_hit(hit) for hit in found])

    async def ledger_why(self, subject: str) -> str:
        """The task, evidence and approval behind `path:line`, or a ledger_search hit's id."""
        async with History.of(self._session.project) as history:
            return (await history.why(subject)).text

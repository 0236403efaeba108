"""Project knowledge: what the user wants kept beyond any one piece of work."""

from collections.abc import Sequence
from typing import Literal

from spine_tui.events.recorded import Recorded
from spine_tui.ledger.envelope import Relation

KNOWLEDGE = "knowledge"  # the work id of every event here


class FactRemembered(Recorded):
    node_type = "Fact"
    by_person = True
    event: Literal["fact_remembered"] = "fact_remembered"
    text: str
    corrects: str | None = None
    traces: tuple[str, ...] = ()  # the nodes of the runtime log that it rests on

    @property
    def headline(self) -> str:
        return self.text

    @property
    def links(self) -> Sequence[tuple[Relation, str | None]]:
        return [(Relation.SUPERSEDES, self.corrects), *((Relation.TRACES, t) for t in self.traces)]


class FactRetired(Recorded):
    node_type = "Retirement"
    by_person = True
    event: Literal["fact_retired"] = "fact_retired"
    fact_id: str
    text: str
    reason: str = ""

    @property
    def headline(self) -> str:
        return f"retired: {self.text}"

    @property
    def links(self) -> Sequence[tuple[Relation, str | None]]:
        return [(Relation.SUPERSEDES, self.fact_id)]


class PagePromoted(Recorded):
    node_type = "WikiPage"
    by_person = True
    event: Literal["page_promoted"] = "page_promoted"
    source_id: str
    path: str

    @property
    def headline(self) -> str:
        return f"promoted to {self.path}"

    @property
    def links(self) -> Sequence[tuple[Relation, str | None]]:
        return [(Relation.TRACES, self.source_id)]

"""Project knowledge: what the user wants kept beyond any one piece of work."""

from collections.abc import Sequence
from typing import Literal

from spine_tui.events.recorded import Recorded
from spine_tui.ledger.envelope import Relation

KNOWLEDGE = "knowledge"  # the work id of every event here


class FactRemembered(Recorded):
    node_type = "Fact"
    by_person = True
    template = "{text}"
    event: Literal["fact_remembered"] = "fact_remembered"
    text: str
    corrects: str | None = None
    traces: tuple[str, ...] = ()  # the nodes of the runtime log that it rests on

    @property
    def links(self) -> Sequence[tuple[Relation, str | None]]:
        return [(Relation.SUPERSEDES, self.corrects), *((Relation.TRACES, t) for t in self.traces)]


class FactRetired(Recorded):
    node_type = "Retirement"
    by_person = True
    template = "retired: {text}"
    edges = ((Relation.SUPERSEDES, "fact_id"),)
    event: Literal["fact_retired"] = "fact_retired"
    fact_id: str
    text: str
    reason: str = ""


class PagePromoted(Recorded):
    node_type = "WikiPage"
    by_person = True
    template = "promoted to {path}"
    edges = ((Relation.TRACES, "source_id"),)
    event: Literal["page_promoted"] = "page_promoted"
    source_id: str
    path: str

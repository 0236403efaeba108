"""What the workflow asks of recall: likely places in the code, and notes from earlier work."""

from typing import Protocol

from spine_tui.events.recorded import GateAnswered
from spine_tui.recall.memory import Filters, Remembered
from spine_tui.recall.results import Hit

_NOTES = 5
_NOTE_CHARACTERS = 200
_LOOKED_AT = 30


class Searches(Protocol):
    async def code(self, query: str, k: int | None = None) -> list[Hit]: ...

    async def ledger(
        self, query: str, filters: Filters | None = None, k: int = 5
    ) -> list[Remembered]: ...


async def earlier_notes(searches: Searches, query: str, work_id: str) -> list[str]:
    """Remembered facts first; then confirmed diagnoses and feedback that bear on the query."""
    facts = Filters(types=["Fact"])
    found = [
        *await searches.ledger(query, facts, _NOTES),
        *await searches.ledger("", facts, _NOTES),
    ]
    verdicts = Filters(types=["DecisionTrace", GateAnswered.node_type], not_work=work_id)
    found += filter(_is_conclusion, await searches.ledger(query, verdicts, _LOOKED_AT))
    return list(dict.fromkeys(hit.node.summary[:_NOTE_CHARACTERS] for hit in found))[:_NOTES]


def _is_conclusion(hit: Remembered) -> bool:
    payload = hit.node.payload
    return bool(payload.get("feedback")) or payload.get("status") == "confirmed"

"""What the workflow asks of recall: likely places in the code, and notes from earlier work."""

from dataclasses import dataclass
from typing import Protocol

from spine_tui.context.packs import clip
from spine_tui.events.artifacts import Target
from spine_tui.events.recorded import GateAnswered
from spine_tui.events.work import Work
from spine_tui.llm.provider import Message
from spine_tui.recall.memory import Filters, Remembered
from spine_tui.recall.results import Hit

_NOTES = 5
_NOTE_CHARACTERS = 200
_LOOKED_AT = 30
_EARLIER_CHARACTERS = 600


class Searches(Protocol):
    async def code(self, query: str, k: int | None = None) -> list[Hit]: ...

    async def ledger(
        self, query: str, filters: Filters | None = None, k: int = 5
    ) -> list[Remembered]: ...


@dataclass(frozen=True)
class Earlier:
    """What a follow-up knows of the work before it."""

    told: str
    targets: tuple[Target, ...]
    conversation: tuple[Message, ...] = ()  # of a question, as the model's cache holds it

    @classmethod
    def of(cls, work: Work) -> "Earlier":
        outcome = f"Answer: {work.answer.text}" if work.answer else f"It ended as {work.status}."
        if work.changes:
            outcome = f"That changed {', '.join(work.changes)}."
        best = work.best.target if work.best else None
        places = [Target(path=best.path, symbol=best.symbol)] if best else []
        told = f"Earlier (already dealt with): {clip(work.task, _EARLIER_CHARACTERS)}"
        last = work.last_reply if work.answer else None
        return cls(
            f"{told}\n{clip(outcome, _EARLIER_CHARACTERS)}\nNow:",
            (*places, *(work.answer.places if work.answer else ())),
            (*last.messages, Message("assistant", last.text)) if last else (),
        )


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

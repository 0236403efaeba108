"""Project knowledge: facts that the user keeps, corrects and retires."""

from collections.abc import Sequence

from spine_tui.errors import SpineError
from spine_tui.events.knowledge import KNOWLEDGE, FactRemembered, FactRetired
from spine_tui.events.log import Journal, Log
from spine_tui.events.nodes import from_node
from spine_tui.events.work import Work
from spine_tui.service.history.history import History

MAX_FACT_CHARACTERS = 1000


class Knowledge:
    """A fact is named as `History.find` names any node: by its number, or its id."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self.journal = Journal(log, Work(KNOWLEDGE))

    async def facts(self) -> list[FactRemembered]:
        """The current ones, oldest first."""
        ledger = self._log.ledger
        nodes = await ledger.nodes(types=[FactRemembered.node_type], current=True)
        events = [await from_node(ledger, *found) for found in nodes]
        return [event for event in events if isinstance(event, FactRemembered)]

    async def remember(self, text: str, because: Sequence[str] = ()) -> FactRemembered:
        """`because` names the nodes or the work that the fact rests on."""
        text, traces = checked_fact(text), await self._ids(because)
        for fact in await self.facts():
            if fact.text == self.journal.storable(text):
                adds = not set(traces) <= set(fact.traces)
                return await self.correct(fact.id, text, because) if adds else fact
        return await self.journal.record(FactRemembered(text=text, traces=traces))

    async def correct(self, fact: str, text: str, because: Sequence[str] = ()) -> FactRemembered:
        old = await self.current(fact)
        traces = tuple(dict.fromkeys(old.traces + await self._ids(because)))
        corrected = FactRemembered(text=checked_fact(text), corrects=old.id, traces=traces)
        return await self.journal.record(corrected)

    async def retire(self, fact: str, reason: str = "") -> FactRetired:
        old = await self.current(fact)
        reason = checked_fact(reason) if reason.strip() else ""
        return await self.journal.record(FactRetired(fact_id=old.id, text=old.text, reason=reason))

    async def current(self, fact: str) -> FactRemembered:
        event = await History(self._log).find(fact)
        if not isinstance(event, FactRemembered) or event not in await self.facts():
            replaced = isinstance(event, FactRemembered)
            problem = "was already corrected or retired" if replaced else "is not a fact"
            raise SpineError(f"#{event.seq} {problem}. `spine-tui ledger facts` lists the facts.")
        return event

    async def _ids(self, references: Sequence[str]) -> tuple[str, ...]:
        return tuple([(await History(self._log).find(name)).id for name in references])


def checked_fact(text: str) -> str:
    text = text.strip().removeprefix("\ufeff").strip().replace("\r\n", "\n")
    if not text:
        raise SpineError('The fact is empty. Say what to keep, such as "Prices are in cents."')
    if len(text) > MAX_FACT_CHARACTERS:
        raise SpineError(
            f"That is over the limit of {MAX_FACT_CHARACTERS:,} characters for a fact. "
            "Split it, or keep it in a file of the project."
        )
    return text

"""Records events in the ledger, and reads work back out of it."""

from collections.abc import AsyncIterator, Sequence
from secrets import token_hex
from typing import Any, TypeVar

from spine_tui.cancellation import uninterrupted
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.knowledge import KNOWLEDGE
from spine_tui.events.live import Listener
from spine_tui.events.nodes import as_stored, from_node, links, new_node_id, now, storable, to_node
from spine_tui.events.steps import Talk
from spine_tui.events.work import Work
from spine_tui.ledger.store import Ledger
from spine_tui.masking.secrets import Secrets

E = TypeVar("E", bound=ev.Recorded)
_PAGE = 100


class Log:
    """All the work in one ledger."""

    def __init__(
        self, ledger: Ledger, project_id: str, listener: Listener, secrets: Secrets | None = None
    ) -> None:
        self.ledger = ledger
        self.project_id = project_id
        self.listener = listener
        self.secrets = secrets or Secrets()

    def new(self) -> "Journal":
        return Journal(self, Work(token_hex(4)))

    async def open(self, id_or_prefix: str) -> "Journal":
        work_id = await self.full_id(id_or_prefix)
        if work_id == KNOWLEDGE:
            raise SpineError("Facts are not a piece of work. `spine-tui ledger facts` lists them.")
        return Journal(self, Work.of(work_id, await self.events(work_id=work_id)))

    async def full_id(self, id_or_prefix: str) -> str:
        work_id = id_or_prefix.strip().lower()
        matches = await self.ledger.work_ids(work_id, limit=2) if work_id else []
        if len(matches) != 1 and work_id not in matches:
            count = "More than one piece of" if matches else "No"
            raise SpineError(
                f"{count} work here has the id {id_or_prefix!r}. `spine-tui list` shows them."
            )
        return matches[0]

    async def work_ids(self, last: int = -1) -> list[str]:
        started = await self.ledger.nodes(types=[ev.WorkStarted.node_type], last=last)
        return [str(node.payload["work_id"]) for _, node in started]

    async def recent_work(self, *kinds: type[ev.Recorded]) -> AsyncIterator[str]:
        """The ids of work with such an event, by their newest one, newest first."""
        seen, before, types = set(), None, [kind.node_type for kind in kinds]
        while page := await self.ledger.nodes(types=types, before=before, last=_PAGE):
            before = page[0][0]
            for _, node in reversed(page):
                work_id = str(node.payload["work_id"])
                if work_id not in seen:
                    seen.add(work_id)
                    yield work_id

    async def events(
        self,
        *,
        work_id: str | None = None,
        kinds: Sequence[type[ev.Recorded]] = (),
        text: str = "",
        containing: str = "",
        before: int | None = None,
        last: int = -1,
    ) -> list[ev.Recorded]:
        """Oldest first. `kinds` selects by node type, which some kinds of event share."""
        nodes = await self.ledger.nodes(
            work_id=work_id,
            types=sorted({kind.node_type for kind in kinds}),
            text=text,
            containing=containing,
            before=before,
            last=last,
        )
        return [await from_node(self.ledger, seq, node) for seq, node in nodes]

    async def events_after(
        self, seq: int, limit: int, work_id: str | None = None
    ) -> list[ev.Recorded]:
        nodes = await self.ledger.nodes(work_id=work_id, after=seq, first=limit)
        return [await from_node(self.ledger, *found) for found in nodes]

    async def event(self, id_or_position: str | int) -> ev.Recorded | None:
        found = await self.ledger.node(id_or_position)
        return await from_node(self.ledger, *found) if found else None


class Journal:
    """One piece of work. `work` is always the fold of what has been recorded."""

    def __init__(self, log: Log, work: Work) -> None:
        self._log = log
        self.work = work
        self.emit = log.listener
        self.secrets = log.secrets
        self.unmasked: dict[str, Talk] = {}  # by id: what this run said, for a local model
        self.secrets.look_again()

    def storable(self, value: Any) -> Any:
        return storable(value, self.secrets)

    async def own(self, kind: type[E]) -> list[E]:
        events = await self._log.events(work_id=self.work.id, kinds=[kind])
        return [event for event in events if isinstance(event, kind)]

    async def latest_anywhere(self, kind: type[E], containing: str) -> E | None:
        """In this or any other work."""
        events = await self._log.events(kinds=[kind], containing=containing, last=1)
        return next((event for event in events if isinstance(event, kind)), None)

    async def record(self, event: E) -> E:
        """Returns the event as it was stored: stamped and masked."""
        return await uninterrupted(self._record(event))

    async def _record(self, event: E) -> E:
        stamp = {"work_id": self.work.id, "id": new_node_id(event, self.work.id), "at": now()}
        if event.by_person or isinstance(event, ev.EffectFinished):
            self.secrets.look_again()
        event = as_stored(event, self.secrets, stamp)
        node, blobs = to_node(event, self._log.project_id)
        seq = await self._log.ledger.append(node, links(event, self.work), blobs)
        event = event.model_copy(update={"seq": seq})
        self.work.apply(event)
        self.emit(event)
        return event

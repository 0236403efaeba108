"""Reading what a ledger holds. Nothing here writes."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.nodes import from_node
from spine_tui.events.stored import NODE_TYPES
from spine_tui.events.work import Work
from spine_tui.ledger.envelope import Relation
from spine_tui.ledger.store import Ledger
from spine_tui.policy.manifest import agent_manifest
from spine_tui.policy.receipt import receipt_hash, replay
from spine_tui.service.history.blame import blame
from spine_tui.service.history.details import details
from spine_tui.service.history.provenance import Why, trace
from spine_tui.workspace.project import Project

PAGE_SIZE = 50
_EXPORT_BATCH = 1000
T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: tuple[T, ...]  # newest first
    older: int | None  # the next page's `before`; None on the last page


@dataclass(frozen=True)
class Receipt:
    written: ev.ReceiptWritten
    outcome: ev.EffectFinished | None  # None when it never ran, or still runs
    differences: tuple[str, ...] = ()  # from a replay


class History:
    def __init__(self, log: Log, project: Project | None = None) -> None:
        """With the project, `why` follows a line through the edits made since."""
        self.log = log
        self.project = project

    @classmethod
    @asynccontextmanager
    async def of(cls, project: Project) -> AsyncIterator["History"]:
        """Read-only, and empty for a project that has no ledger."""
        async with Ledger.read(project.ledger_path) as ledger:
            yield cls(Log(ledger, project.root.name, lambda _: None), project)

    async def work(self, work_id: str) -> Work:
        return (await self.log.open(work_id)).work

    async def works(self, last: int = -1) -> list[Work]:
        """Oldest first."""
        return [await self.work(work_id) for work_id in await self.log.work_ids(last)]

    async def page(
        self,
        *,
        text: str = "",
        types: Sequence[str] = (),
        work_id: str | None = None,
        before: int | None = None,
        size: int = PAGE_SIZE,
    ) -> Page[ev.Recorded]:
        """Each word of `text` must occur in the node's type or summary, in any letter case."""
        ledger = self.log.ledger
        nodes = await ledger.nodes(
            work_id=None if work_id is None else await self.log.full_id(work_id),
            types=[node_type(name) for name in types],
            text=text,
            before=before,
            last=size + 1,
        )
        events = [await from_node(ledger, *found) for found in nodes[::-1][:size]]
        return Page(tuple(events), events[-1].seq if events and len(nodes) > size else None)

    async def receipts(
        self, *, text: str = "", before: int | None = None, size: int = PAGE_SIZE
    ) -> Page[Receipt]:
        types = [ev.ReceiptWritten.node_type]
        page = await self.page(text=text, types=types, before=before, size=size)
        written = [event for event in page.items if isinstance(event, ev.ReceiptWritten)]
        return Page(tuple([Receipt(w, await self._outcome(w)) for w in written]), page.older)

    async def find(self, reference: str) -> ev.Recorded:
        """By position (`12` or `#12`), node id, receipt hash, or work id for its first event."""
        name, event = reference.strip().lower(), None
        if name.startswith("node:"):
            event = await self.log.event(name)
        elif name and name in await self.log.ledger.work_ids(name, limit=1):
            event = await self._first_of(name)
        elif re.fullmatch("#?[0-9]{1,15}", name):
            event = await self.log.event(int(name.lstrip("#")))
        if event is None and re.fullmatch("[0-9a-f]{4,64}", name):
            if await self.log.ledger.work_ids(name, limit=1):
                return await self._first_of(await self.log.full_id(name))
            if await self._receipts_by_hash(name):
                return await self.find_receipt(name)
        if event is None:
            raise SpineError(
                f"Nothing in the ledger is called {reference!r}. Give a number or an id from "
                "`spine-tui ledger list`."
            )
        return event

    async def details(self, reference: str) -> str:
        """Every field and edge of one node, as plain text."""
        return await details(self.log, await self.find(reference))

    async def why(self, reference: str) -> Why:
        """From anything that `find` takes, or from `path:line` or a path."""
        if _names_node(reference):
            return await trace(self.log, await self.find(reference))
        change, subject, doubt = await blame(self.log, self.project, reference)
        return replace(await trace(self.log, change), subject=subject, doubt=doubt)

    async def export(self, *, artifacts: bool = False) -> AsyncIterator[str]:
        """Every row with its two hashes, as JSON. `artifacts` adds the large texts themselves."""
        ledger, after = self.log.ledger, 0
        while rows := await ledger.rows(after, _EXPORT_BATCH):
            after = rows[-1][0]
            for _, body, previous, digest in rows:
                try:
                    row = json.loads(body)
                except ValueError as error:
                    raise ledger.damaged() from error
                yield json.dumps({**row, "prev_row_hash": previous, "row_hash": digest})
                if artifacts and row["type"] == "Artifact":
                    content = (await ledger.blob(row["id"])).decode(errors="replace")
                    yield json.dumps({"type": "Content", "of": row["id"], "content": content})

    async def find_receipt(self, hash_or_prefix: str) -> ev.ReceiptWritten:
        prefix = hash_or_prefix.strip().lower()
        if not re.fullmatch("[0-9a-f]{4,64}", prefix):
            raise SpineError(
                f"{hash_or_prefix!r} is not a receipt's hash: give 4 to 64 hex digits."
            )
        found = await self._receipts_by_hash(prefix)
        if len(found) != 1:
            count = f"{len(found)} receipts have" if found else "No receipt here has"
            raise SpineError(f"{count} a hash that begins with {prefix}. Give the whole hash.")
        return found.popitem()[1]

    async def replay(self, written: ev.ReceiptWritten) -> Receipt:
        """Decides the call again. It runs nothing."""
        differences = replay(agent_manifest(), written.receipt)
        if receipt_hash(written.receipt) != written.hash:
            differences.append("the stored receipt does not have the stored hash")
        return Receipt(written, await self._outcome(written), tuple(differences))

    async def _first_of(self, work_id: str) -> ev.Recorded:
        [found] = await self.log.ledger.nodes(work_id=work_id, first=1)
        return await from_node(self.log.ledger, *found)

    async def _receipts_by_hash(self, prefix: str) -> dict[str, ev.ReceiptWritten]:
        events = await self.log.events(kinds=[ev.ReceiptWritten], containing=f'"hash":"{prefix}')
        return {
            event.hash: event
            for event in events
            if isinstance(event, ev.ReceiptWritten) and event.hash.startswith(prefix)
        }

    async def _outcome(self, written: ev.ReceiptWritten) -> ev.EffectFinished | None:
        for edge in await self.log.ledger.edges(written.id):
            if edge.rel == Relation.DERIVED_FROM:
                event = await self.log.event(edge.src)
                if isinstance(event, ev.EffectFinished):
                    return event
        return None


def _names_node(reference: str) -> bool:
    return bool(re.fullmatch(r"node:\w+:\S+|#?[0-9]+|[0-9a-f]{4,64}|", reference.strip().lower()))


def node_type(name: str) -> str:
    for known in NODE_TYPES:
        if known.casefold() == re.sub(r"[\s_-]", "", name).casefold():
            return known
    raise SpineError(f"There is no type {name!r}. The types are {', '.join(NODE_TYPES)}.")

"""Work that waits for a worker. Each item is ordinary work, with a row in the queue."""

import asyncio
import json
from dataclasses import asdict, replace
from functools import partial
from typing import Literal

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.nodes import storable
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.events.work import Work
from spine_tui.ledger.tables import Item, QueueTable, Records
from spine_tui.service.session import Session
from spine_tui.service.tasks.decisions import Decision, PlanChange, answered, plan_edited
from spine_tui.service.tasks.locks import Locks
from spine_tui.service.tasks.tasks import Tasks

MAX_PENDING = 1000
Mode = Literal["run", "plan", "ask"]
_TYPES = {"run": None, "plan": WorkType.REVIEWED_TASK, "ask": WorkType.QUESTION}


class QueueFullError(SpineError):
    pass


class NoSuchItemError(SpineError):
    pass


class Queue:
    def __init__(self, session: Session, log: Log) -> None:
        self.log = log
        self.session = session
        self._origin = session.project.origin
        self.table = QueueTable(log.ledger, self._origin)
        self.changed = asyncio.Event()  # spares a worker in this process the wait for its next poll

    @classmethod
    async def open(cls, session: Session) -> "Queue":
        return cls(session, await session.log())

    def records(self, kind: str, lifetime: float | None = None) -> Records:
        masked = partial(storable, secrets=self.log.secrets)
        return Records(self.log.ledger, self._origin, kind, lifetime, masked)

    async def add(self, text: str, mode: Mode = "run", follows: str | None = None) -> str:
        if (await self.table.counts())["pending"] >= MAX_PENDING:
            raise QueueFullError(f"The queue already holds {MAX_PENDING} waiting items.")
        journal = await Tasks(self.session).file(text, _TYPES[mode], follows)
        await self.table.add(journal.work.id, journal.work.follows)
        self.changed.set()
        return journal.work.id

    async def add_again(self, work_id: str) -> str:
        work = (await self.log.open(work_id)).work
        mode: Mode = "plan" if work.work_type.reviewed else "run"
        mode = "ask" if work.work_type == WorkType.QUESTION else mode
        return await self.add(Tasks(self.session).exact_task(work), mode, work.follows)

    async def follow_up(self, work_id: str, text: str, mode: Mode = "run") -> str:
        """To work that waits for a person it is feedback. Otherwise it is new work on top."""
        item, work = await self.find(work_id)
        if mode == "run" and item.state == "parked" and work.gate and "rework" in work.gate.answers:
            await self.answer(work.id, Decision("rework", text))
            return work.id
        return await self.add(text, mode, work.id)

    async def answer(self, work_id: str, decision: Decision | None) -> None:
        """A worker carries it out. With no decision, stopped work is tried again."""
        item, work = await self.find(work_id)
        if work.status.final or (decision is None and work.gate):
            raise SpineError(f"Work {work.id} is {work.status}, so there is nothing to resume.")
        if decision:
            decision = replace(decision, gate_id=answered(work, decision).gate_id)
        stored = json.dumps(asdict(decision)) if decision else None
        if not await self.table.requeue(work.id, stored):
            raise SpineError(f"Work {work.id} is {item.state} already.")
        self.changed.set()

    async def approve_edited(self, work_id: str, change: PlanChange) -> None:
        """The structural checks still apply, but it needs no second approval."""
        _, work = await self.find(work_id)
        async with Locks(self.session).at(work.id) as journal:
            edited = plan_edited(journal.work, change)
            await journal.record(edited.model_copy(update={"approved": True}))
            await journal.record(ev.StatusChanged(status=Status.PENDING, reason="It is queued."))
        await self.table.requeue(work.id, None)
        self.changed.set()

    async def cancel(self, work_id: str) -> bool:
        _, work = await self.find(work_id)
        state = await self.table.cancel(work.id)
        if state == "done":
            cancelled = ev.StatusChanged(status=Status.CANCELLED, reason="You cancelled it.")
            await (await self.log.open(work.id)).record(cancelled)
        return state is not None

    async def find(self, work_id: str) -> tuple[Item, Work]:
        try:
            item = await self.table.item(await self.log.full_id(work_id))
        except SpineError:
            item = None
        if item is None:
            raise NoSuchItemError(f"Nothing in the queue has the id {work_id[:40]!r}.")
        return item, (await self.log.open(item.work_id)).work

    async def listing(self, limit: int, offset: int = 0) -> list[tuple[Item, Work]]:
        items = await self.table.items(limit, offset)
        return [(item, (await self.log.open(item.work_id)).work) for item in items]

    async def running(self) -> list[str]:
        return [item.work_id for item in await self.table.items(state="running")]

    async def is_paused(self) -> bool:
        return bool(await self.records("control").get("paused"))

    async def pause(self, paused: bool) -> None:
        """What is running goes on to its end."""
        await self.records("control").put("paused", paused)
        self.changed.set()


def status_of(item: Item, work: Work) -> Status:
    """An answered gate is still open in the ledger until a worker comes to it."""
    if item.state == "pending":
        return Status.PENDING
    return Status.RUNNING if item.state == "running" else work.status

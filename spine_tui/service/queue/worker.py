"""Takes queued work, item after item, with one loaded model. It outlives an item that fails."""

import asyncio
import json
import secrets
from contextlib import suppress

from spine_tui.cancellation import uninterrupted
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.live import Notice
from spine_tui.events.vocabulary import Status
from spine_tui.events.work import Work
from spine_tui.ledger.envelope import LedgerError
from spine_tui.ledger.tables import Item
from spine_tui.service.queue.queue import Queue
from spine_tui.service.tasks.branches import Branches
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.workspace.project import ProjectBusyError

POLL_SECONDS = 5.0
LEASE_SECONDS = 30.0
_MAX_CLAIMS = 10  # an item that keeps killing its workers is given up
_MAX_BEAT_SECONDS = 1.0


class Worker:
    def __init__(self, queue: Queue, *, lease_seconds: float = LEASE_SECONDS) -> None:
        self._queue = queue
        self._session = queue.session
        self._lease = lease_seconds
        self._name = secrets.token_hex(4)

    async def run(self, *, until_empty: bool = False) -> None:
        queue = self._queue
        while True:
            queue.changed.clear()
            try:
                paused = await queue.is_paused()
                if not paused and (item := await queue.table.claim(self._name, self._lease)):
                    await self._take(item)
                    continue
                counts = await queue.table.counts()
                if until_empty and not counts["pending"] + counts["running"]:
                    return
            except LedgerError as error:  # a full disk may be mended; the lease keeps the item
                self._session.listener(Notice(text=str(error)))
            with suppress(TimeoutError):
                await asyncio.wait_for(queue.changed.wait(), min(POLL_SECONDS, self._lease / 2))

    async def _take(self, item: Item) -> None:
        table, job = self._queue.table, asyncio.create_task(self._work_on(item))
        beat = min(_MAX_BEAT_SECONDS, self._lease / 4)
        try:
            while not (await asyncio.wait([job], timeout=beat))[0]:
                if not await table.renew(item.work_id, self._lease) and not job.cancelling():
                    job.cancel()
        except BaseException:  # the worker is stopping, so the item goes back for the next one
            job.cancel()
            await uninterrupted(asyncio.wait([job]))
            await uninterrupted(table.release(item.work_id, "pending", None))
            raise
        error = None if job.cancelled() else job.exception()
        if isinstance(error, ProjectBusyError):
            return  # its last worker was only slow, and still has it
        journal = await self._queue.log.open(item.work_id)
        status = journal.work.status
        if (error or job.cancelled()) and not (status.final or status.waiting):
            status = Status.FAILED if error else Status.CANCELLED
            reason = str(error) or repr(error) if error else "You cancelled it."
            await journal.record(ev.StatusChanged(status=status, reason=reason))
        await table.release(item.work_id, "parked" if status.waiting else "done", status)

    async def _work_on(self, item: Item) -> None:
        if item.cancelled:
            raise asyncio.CancelledError
        if item.claims > _MAX_CLAIMS:
            raise SpineError(f"Its worker ended {_MAX_CLAIMS} times while running it.")
        work = (await self._queue.log.open(item.work_id)).work
        decision = Decision(**json.loads(item.decision)) if item.decision else None
        if decision and not (work.gate and work.gate.id == decision.gate_id):
            decision = None  # a worker that was killed had applied it
        if decision or not work.status.waiting:
            standing = await self._queue.records("context").newest()
            notes = [f"{context['label']}: {context['content']}" for context in standing]
            await Tasks(self._session, notes).resume(work.id, decision)
        await self._propose((await self._queue.log.open(work.id)).work)

    async def _propose(self, work: Work) -> None:
        wanted = self._session.settings.github.open_pull_requests
        if wanted and work.branch and work.status == Status.COMPLETED:
            try:
                result = await Branches(self._session).open_pull_request(work.id)
                text = result.pr_url or f"no pull request. {result.problem}"
            except SpineError as error:
                text = f"no pull request. {error}"
            self._session.listener(Notice(text=f"Work {work.id}: {text}"))

"""One writer at a time for each set of files, and putting right what a killed one left."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from spine_tui.events import recorded as ev
from spine_tui.events.live import Notice
from spine_tui.events.log import Journal, Log
from spine_tui.events.vocabulary import Status, listed
from spine_tui.events.work import Work
from spine_tui.ledger.tables import Records
from spine_tui.service.session import Session
from spine_tui.tools.files import FileTools
from spine_tui.tools.tree import InPlace
from spine_tui.workflow import engine
from spine_tui.workflow.report import files_changed
from spine_tui.workspace.project import Project, ProjectBusyError
from spine_tui.workspace.snapshots import MAX_STORE_BYTES

_RECENT_WORK = 10
_UNFINISHED = {status for status in Status if status.waiting} | {
    Status.PENDING,
    Status.RUNNING,
    Status.STALLED,
}
_HASH = re.compile("[0-9a-f]{64}")
_SIGNS_OF_WORK = [ev.WorkStarted.node_type, ev.RunStarted.node_type]


class Locks:
    """Work in the user's checkout takes the project's lock. Work apart from it has its own."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._project = session.project

    @asynccontextmanager
    async def in_checkout(self) -> AsyncIterator[Log]:
        log = await self._session.log()
        with self._project.lock():
            if journal := await self._unfinished(log):
                await self._recover(journal)
            yield log
            await self._prune(log)

    @asynccontextmanager
    async def at(self, work_id: str) -> AsyncIterator[Journal]:
        log = await self._session.log()
        work = (await log.open(work_id)).work
        if not work.apart:
            async with self.in_checkout():
                yield await log.open(work.id)
            return
        with self._project.lock(work.id):
            journal = await log.open(work.id)
            if journal.work.status == Status.RUNNING:
                await self._recover(journal)
            yield journal

    async def recover(self) -> None:
        """Unless that run is in fact still going."""
        if not self._session.has_ledger:
            return
        log = await self._session.log()
        # Looking comes first, so that `status` never holds a lock against a run that starts.
        with suppress(ProjectBusyError):
            if await self._unfinished(log):
                async with self.in_checkout():
                    pass
        for event in await log.events(kinds=[ev.RunStarted], last=1):
            work = (await log.open(event.work_id)).work
            with suppress(ProjectBusyError):
                if work.apart and work.status == Status.RUNNING:
                    async with self.at(work.id):
                        pass

    def is_ours(self, work: Work) -> bool:
        """False for work in a ledger that came with a clone or a copy."""
        return work.run is not None and work.run.origin == self._project.origin

    def files(self, journal: Journal) -> FileTools:
        return FileTools(self._place(journal.work), journal, self._session.access)

    def _place(self, work: Work) -> Project:
        return self._project.worktree(work.id) if work.branch else self._project

    async def _prune(self, log: Log) -> None:
        """Never the saved copies that waiting or recent work names, or a checkpoint."""
        snapshots, needed = self._project.snapshots, set[str]()
        if not await asyncio.to_thread(snapshots.is_over, MAX_STORE_BYTES):
            return
        for age, work_id in enumerate(reversed(await log.work_ids())):
            events = await log.events(work_id=work_id)
            if age < _RECENT_WORK or Work.of(work_id, events).status in _UNFINISHED:
                needed.update(*(_HASH.findall(event.model_dump_json()) for event in events))
        checkpoints = Records(log.ledger, self._project.origin, "checkpoint", None, lambda it: it)
        for checkpoint in await checkpoints.newest():
            needed.update(checkpoint["files"].values())
        await asyncio.to_thread(snapshots.prune, MAX_STORE_BYTES, needed)

    async def _unfinished(self, log: Log) -> Journal | None:
        # Only the lock's holder works in the checkout, so it can only be the last one heard of.
        last = await log.ledger.nodes(types=_SIGNS_OF_WORK, containing='"apart":false', last=1)
        for _, node in last:
            journal = await log.open(str(node.payload["work_id"]))
            running = journal.work.status in (Status.PENDING, Status.RUNNING)
            killed = self.is_ours(journal.work) and InPlace(self.files(journal)).was_interrupted
            if running or killed:
                return journal
        return None

    async def _recover(self, journal: Journal) -> None:
        work, checkout = journal.work, InPlace(self.files(journal))
        ending = ev.StatusChanged(status=Status.STALLED, reason="Its process ended in mid-run.")
        if self.is_ours(work):
            await asyncio.to_thread(self._place(work).clear_leftovers)
            if checkout.was_interrupted:
                await checkout.record_interrupted()
            await engine.halt(self.files(journal), ending)
        else:
            await journal.record(ending)
        state = "No edit of its remains"
        if (changed := files_changed(work)) and not work.branch:
            state = f"It changed {listed(changed)}; `spine-tui undo {work.id}` takes that back"
        advice = f" `spine-tui resume {work.id}` goes on with it." if work.work_type.phases else ""
        journal.emit(Notice(text=f"Work {work.id} was interrupted. {state}.{advice}"))

"""Works through the queue inside the app, beside the conversation."""

import asyncio
from typing import TYPE_CHECKING, cast

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.live import Event, Notice
from spine_tui.service.choosing import ensure_model
from spine_tui.service.queue.queue import Queue
from spine_tui.service.queue.worker import Worker
from spine_tui.service.session import Session
from spine_tui.tui.panes.layout import Panes
from spine_tui.tui.story import entries
from spine_tui.tui.story.outcomes import state_of

if TYPE_CHECKING:
    from spine_tui.tui.app import SpineApp


class QueueRunner:
    def __init__(self, session: Session, panes: Panes) -> None:
        self._session, self._panes = session, panes
        self._job: asyncio.Task[None] | None = None
        self._worker_queue: Queue | None = None
        self._is_due = False

    async def open(self) -> Queue:
        """Its events stay out of the conversation."""
        return await Queue.open(await self._session.unattended(self._hear))

    def wake(self) -> None:
        self._is_due = True
        if self._job is None or self._job.done():
            self._job = asyncio.create_task(self._work())
        elif self._worker_queue:
            self._worker_queue.changed.set()

    async def close(self) -> None:
        """A running item goes back to the queue."""
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])

    async def _work(self) -> None:
        try:
            while self._is_due:
                self._is_due = False
                if (await (await self.open()).table.counts())["pending"]:
                    await ensure_model(self._session)
                self._worker_queue = await self.open()
                await Worker(self._worker_queue).run(until_empty=True)
        except (SpineError, OSError) as error:
            self._panes.conversation.error(error)

    def _hear(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._panes.present(event)
        elif isinstance(event, ev.Recorded):
            self._panes.take_note(event)
        if isinstance(event, ev.Report) and event.branch:
            _, word, style = state_of(event.status)
            news = "needs your answer" if event.status.waiting else f"ended: {word}"
            text = f"Queued work {event.work_id} {news}. /queue shows it."
            self._panes.conversation.story.add(entries.remark(text, style))
            cast("SpineApp", self._panes.app).announce(text)

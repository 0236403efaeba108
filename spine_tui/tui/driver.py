"""Runs the service's calls for the screen, one at a time, and reports back by messages."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from textual.message import Message
from textual.widget import Widget

from spine_tui.errors import SpineError
from spine_tui.events.live import Event
from spine_tui.service.options import Options
from spine_tui.tui import memory
from spine_tui.tui.panes.layout import Panes
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.turns import preview_last

if TYPE_CHECKING:
    from spine_tui.tui.commands.context import Commands

Job = Callable[["Commands"], Awaitable[object]]


@dataclass
class Happened(Message):
    event: Event


@dataclass
class Told(Message):
    """The app's own words. They travel as events do, so as to stay in order with them."""

    entry: Entry


@dataclass
class Drafted(Message):
    """Text for the prompt, to be edited and sent."""

    text: str


@dataclass
class JobEnded(Message):
    error: Exception | None
    draft: str  # what the user typed to start it, to be given back if it failed


class Driver:
    def __init__(self, options: Options, screen: Widget, panes: Panes) -> None:
        self._options, self._screen, self._panes = options, screen, panes
        self._job: asyncio.Task[None] | None = None
        self.exits = AsyncExitStack()
        self.commands: Commands | None = None  # once the project is open
        self._opening = asyncio.Lock()

    @property
    def busy(self) -> bool:
        return self._job is not None and not self._job.done()

    def preview_last_conversation(self) -> None:
        async def preview() -> None:
            with suppress(SpineError, OSError):  # opening the project will say what is wrong
                await preview_last(self._panes, self._options)
                await self._screen.wait_for_refresh()

        self._job = asyncio.create_task(preview())

    def start(self, job: Job, draft: str = "") -> None:
        """A job that is started while another runs waits for it."""
        self._job = asyncio.create_task(self._run(job, draft, self._job))

    def start_aside(self, job: Job, draft: str = "") -> None:
        """For a quick call that must not wait for the work."""
        self._screen.run_worker(self._run(job, draft, None), group="aside")

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    async def close(self) -> None:
        """Waits for the job, since it takes back its unjudged edit on the way out."""
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])
        if self.commands:
            await self.commands.queue.close()
        await self.exits.aclose()

    async def _opened(self) -> "Commands":
        """Tried again each time, so that a bad config can be mended with the app open."""
        async with self._opening:
            if self.commands is None:
                await asyncio.to_thread(_import_commands)
                from spine_tui.service.session import Session
                from spine_tui.tui.commands.context import Commands

                opening = Session.open(self._options, self._tell)
                self.commands = Commands(await self.exits.enter_async_context(opening), self._panes)
            return self.commands

    def _tell(self, event: Event) -> None:
        self._screen.post_message(Happened(event))

    async def _run(self, job: Job, draft: str, earlier: asyncio.Task[None] | None) -> None:
        failure: Exception | None = None
        try:
            if earlier and not earlier.done():
                await earlier
            await job(await self._opened())
        except (SpineError, OSError) as error:
            failure = error
        except Exception as error:
            failure = SpineError(f"spine-tui hit a fault of its own: {error!r}. Try /resume.")
            self._screen.log.error(error)
        finally:
            self._screen.post_message(JobEnded(failure, draft))


def _import_commands() -> None:
    import_module("spine_tui.tui.commands")
    memory.settle(collect=False)

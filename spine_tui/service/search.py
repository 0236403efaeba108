"""Recall for the front ends: the project's code and its ledger, without blocking the loop."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from spine_tui.errors import SpineError
from spine_tui.recall.code import Recall
from spine_tui.recall.index.selection import LIMIT_NOTE
from spine_tui.recall.memory import Filters, Memory, Remembered
from spine_tui.recall.options import ModelChoice, RecallError
from spine_tui.recall.results import Coverage, Hit, Progress, Refreshed
from spine_tui.recall.worker import CancelledError, OnProgress
from spine_tui.settings.resolve import Settings, expand_variables
from spine_tui.settings.schema import SettingsError
from spine_tui.workspace.project import Project

T = TypeVar("T")

_TOP_UP_SECONDS = 5


class Search:
    """Writes and starts nothing until it is used. Progress is reported on the caller's loop."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._options = settings.recall
        self._opened: list[Recall | Memory] = []
        self._problems: dict[str, str] = {}
        self._background: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()
        self._pauses = 0

    @cached_property
    def recall(self) -> Recall:
        """The blocking interface, for code that already runs in a thread."""
        embedder, reranker = map(self._expanded, (self._options.embedder, self._options.reranker))
        recall = Recall(self._project, replace(self._options, embedder=embedder, reranker=reranker))
        self._opened.append(recall)
        if self._pauses:
            recall.pause()
        return recall

    @property
    def notes(self) -> tuple[str, ...]:
        """What search is doing without, and why: sentences to show beside the hits."""
        latest = self.recall.notes if "recall" in vars(self) else ()
        return tuple(dict.fromkeys([*self._problems.values(), *latest]))

    async def refresh(self, on_progress: OnProgress | None = None) -> Refreshed:
        done = await _in_thread(self.recall.refresh, on_progress)
        self._note("limits", None if done.complete else LIMIT_NOTE)
        if done.changed or done.removed:
            self._wanted.set()
        return done

    async def code(self, query: str, k: int | None = None, *, refresh: bool = True) -> list[Hit]:
        """Pass `refresh=False` while the user types, to search the index as it stands."""
        if refresh:
            await self.refresh()
        return await asyncio.to_thread(self.recall.search, query, k)

    async def ledger(
        self, query: str, filters: Filters | None = None, k: int = 5
    ) -> list[Remembered]:
        if not self._project.ledger_path.exists():
            return []
        return await asyncio.to_thread(self._memory.search, query, filters, k)

    async def fill_vectors(
        self, on_progress: OnProgress | None = None, *, download: bool = True
    ) -> Coverage | None:
        """None when there can be no vectors; `notes` then says why."""
        fill = partial(self.recall.fill_vectors, download=download)
        return await self._optional("vectors", _in_thread(fill, on_progress))

    async def top_up_vectors(self, at_most: int) -> None:
        """Embed what a few edits left, if it is only that much. Never downloads."""
        fill = partial(self.recall.fill_vectors, download=False, at_most=at_most)
        with suppress(RecallError, TimeoutError):  # the search that follows says what it lacks
            await asyncio.wait_for(_in_thread(fill, None), _TOP_UP_SECONDS)

    async def fetch_reranker(self) -> None:
        await self._optional("reranking", asyncio.to_thread(self.recall.fetch_reranker))

    async def wipe(self) -> None:
        await asyncio.to_thread(self.recall.wipe)

    def start(self, on_progress: OnProgress | None = None, *, download: bool = True) -> None:
        """Index in the background, then keep the vectors up with every later refresh."""
        if self._background is None:
            self._background = asyncio.create_task(self._keep_filling(on_progress, download))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No embedding in this block, so the language model has the CPU. Blocks may overlap."""
        self._set_pauses(self._pauses + 1)
        try:
            yield
        finally:
            self._set_pauses(self._pauses - 1)

    async def aclose(self) -> None:
        if self._background:
            self._background.cancel()
            await asyncio.wait([self._background])
        for opened in self._opened:
            await asyncio.to_thread(opened.close)

    @cached_property
    def _memory(self) -> Memory:
        self._project.prepare()
        self._opened.append(memory := Memory(self._project.ledger_path, self._project))
        return memory

    async def _keep_filling(self, on_progress: OnProgress | None, download: bool) -> None:
        try:
            await self.refresh(on_progress)
            while True:
                self._wanted.clear()
                await self.fill_vectors(on_progress, download=download)
                download = False  # one try at the hub is enough for a session
                await self._wanted.wait()
        except SpineError as error:
            self._note("background", str(error))

    async def _optional(self, part: str, work: Awaitable[T]) -> T | None:
        self._note(part, None)
        try:
            return await work
        except CancelledError:
            raise
        except RecallError as error:
            self._note(part, f"Search works without {part} for now. {error}")
            return None

    def _set_pauses(self, count: int) -> None:
        self._pauses = count
        if "recall" in vars(self):
            self.recall.pause() if count else self.recall.resume()

    def _note(self, topic: str, text: str | None) -> None:
        self._problems.pop(topic, None)
        if text:
            self._problems[topic] = text

    def _expanded(self, choice: ModelChoice | None) -> ModelChoice | None:
        if choice is None:
            return None
        try:
            address, key = expand_variables(choice.base_url), expand_variables(choice.api_key)
        except SettingsError as error:
            self._note(choice.model, f"Searching without {choice.model}. {error}")
            return None
        return replace(choice, base_url=address, api_key=key)


async def search_ledger_file(
    path: Path, query: str, filters: Filters | None = None, k: int = 5
) -> list[Remembered]:
    """One search of a ledger that has no project around it. Keep a `Memory` to make several."""
    memory = Memory(path)
    try:
        return await asyncio.to_thread(memory.search, query, filters, k)
    finally:
        await asyncio.to_thread(memory.close)


async def _in_thread(
    work: Callable[[OnProgress, threading.Event], T], on_progress: OnProgress | None
) -> T:
    """Cancelling the task stops the work."""
    loop = asyncio.get_running_loop()
    cancel = threading.Event()

    def report(progress: Progress) -> None:
        if on_progress and not cancel.is_set():
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(on_progress, progress)

    try:
        return await asyncio.to_thread(work, report, cancel)
    finally:
        cancel.set()

"""Recall for the front ends: the project's code and its ledger, without blocking the loop."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from spine_tui.errors import SpineError
from spine_tui.ledger.store import Ledger
from spine_tui.masking.secrets import Secrets
from spine_tui.recall.code import Recall
from spine_tui.recall.index.selection import LIMIT_NOTE
from spine_tui.recall.memory import Filters, Memory, Remembered
from spine_tui.recall.options import ModelChoice, RecallError
from spine_tui.recall.results import Coverage, Hit, OnProgress, Refreshed
from spine_tui.settings.resolve import Settings, expand_variables
from spine_tui.settings.schema import SettingsError
from spine_tui.workspace.project import Project

T = TypeVar("T")


class Search:
    """Writes and starts nothing until it is used."""

    def __init__(
        self, project: Project, settings: Settings, secrets: Secrets | None = None
    ) -> None:
        self._project = project
        self._problems: dict[str, str] = {}
        options = settings.recall
        embedder, reranker = map(self._expanded, (options.embedder, options.reranker))
        self._recall = Recall(
            project, replace(options, embedder=embedder, reranker=reranker), secrets
        )
        self.paused, self.wipe = self._recall.paused, self._recall.wipe
        self._memory = Memory()
        self._background: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()

    @property
    def notes(self) -> tuple[str, ...]:
        """What search is doing without, and why: sentences to show beside the hits."""
        return tuple(dict.fromkeys([*self._problems.values(), *self._recall.notes]))

    async def refresh(self, on_progress: OnProgress | None = None) -> Refreshed:
        done = await self._recall.refresh(on_progress)
        self._note("limits", None if done.complete else LIMIT_NOTE)
        if done.changed or done.removed:
            self._wanted.set()
        return done

    async def code(self, query: str, k: int | None = None, *, refresh: bool = True) -> list[Hit]:
        """Pass `refresh=False` while the user types, to search the index as it stands."""
        if refresh:
            await self.refresh()
        return await self._recall.search(query, k)

    async def ledger(
        self, query: str, filters: Filters | None = None, k: int = 5
    ) -> list[Remembered]:
        async with Ledger.read(self._project.ledger_path) as ledger:
            return await self._memory.search(ledger, query, filters, k)

    async def fill_vectors(
        self, on_progress: OnProgress | None = None, *, download: bool = True
    ) -> Coverage | None:
        """None when there can be no vectors; `notes` then says why."""
        fill = self._recall.fill_vectors(on_progress, download=download)
        return await self._optional("vectors", fill)

    async def top_up_vectors(self, at_most: int) -> None:
        """Embed what a few edits left, if it is only that much. Never downloads."""
        with suppress(RecallError):  # the search that follows says what it lacks
            await self._recall.fill_vectors(download=False, at_most=at_most)

    async def fetch_reranker(self) -> None:
        await self._optional("reranking", self._recall.fetch_reranker())

    def start(self, *, download: bool = True) -> None:
        """Index in the background, then keep the vectors up with every later refresh."""
        if self._background is None:
            self._background = asyncio.create_task(self._keep_filling(download))

    async def aclose(self) -> None:
        if self._background:
            self._background.cancel()
            await asyncio.wait([self._background])
        await self._recall.aclose()

    async def _keep_filling(self, download: bool) -> None:
        try:
            await self.refresh()
            while True:
                self._wanted.clear()
                await self.fill_vectors(download=download)
                download = False  # one try at the hub is enough for a session
                await self._wanted.wait()
        except SpineError as error:
            self._note("background", str(error))

    async def _optional(self, part: str, work: Awaitable[T]) -> T | None:
        self._note(part, None)
        try:
            return await work
        except RecallError as error:
            self._note(part, f"Search works without {part} for now. {error}")
            return None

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
    async with Ledger.read_copy(path) as ledger:
        return await Memory().search(ledger, query, filters, k)

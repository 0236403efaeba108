"""Search over a project's files, done in child processes. Cancelling a call stops its work."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import ClassVar

from spine_tui.masking.secrets import Known, Secrets
from spine_tui.process.child import Child
from spine_tui.recall.index.store import index_folder
from spine_tui.recall.options import Options, RecallError
from spine_tui.recall.results import Coverage, Hit, OnProgress, Progress, Refreshed
from spine_tui.workspace.project import Project

MAX_QUERY_CHARACTERS = 4000
MAX_HITS = 1000
_FILL_PATIENCE, _TOP_UP_PATIENCE = 120, 10  # seconds for one answer of an embedding server


class _Worker(Child):
    # One query is one small matrix product, which a pool of spinning threads only slows.
    default_environment: ClassVar[Mapping[str, str]] = {"OPENBLAS_NUM_THREADS": "1"}

    def failure(self, cause: str, by_signal: int | None = None) -> RecallError:
        return RecallError(
            f"The search process ended unexpectedly ({cause}). Check the free memory and the disk, "
            "then run `spine-tui index --wipe`."
        )


class Recall:
    """Writes and starts nothing until it is used."""

    def __init__(self, project: Project, options: Options, secrets: Secrets | None = None) -> None:
        self._secrets = secrets or Secrets()
        self._secrets.watch(project.root)
        self._project = project
        self._options = options
        self._workers: list[Child] = []
        self._may_embed = asyncio.Event()
        self._may_embed.set()
        self._pauses = 0
        self.notes: tuple[str, ...] = ()  # what the latest search had to do without, and why

    async def refresh(self, on_progress: OnProgress | None = None) -> Refreshed:
        """Make lexical search current. Raises `RecallError`."""
        self._project.prepare()
        known = await self._known()
        done: Refreshed = await self._indexer.call("refresh", known, on_event=on_progress)
        return done

    async def search(self, query: str, k: int | None = None) -> list[Hit]:
        """The best hits in the index as it stands. Trouble with it is told in `notes`."""
        hits: list[Hit] = []
        k = min(self._options.k if k is None else k, MAX_HITS)
        try:
            query = await asyncio.to_thread(self._secrets.mask, query)
            hits, notes = await self._searcher.call("search", clean_query(query), k)
        except RecallError as error:
            notes = [str(error)]
        self.notes = tuple(notes)
        return hits

    async def fill_vectors(
        self,
        on_progress: OnProgress | None = None,
        *,
        download: bool = True,
        at_most: int | None = None,
    ) -> Coverage | None:
        """Embed what `refresh` has indexed, unless over `at_most` chunks are waiting.

        Gives None when vectors are switched off; raises `RecallError` when they cannot be made.
        """
        if (embedder := self._options.embedder) is None:
            return None
        # A search waits for a bounded fill, so that one yields to no other program.
        niceness, patience = (19, _FILL_PATIENCE) if at_most is None else (0, _TOP_UP_PATIENCE)
        root = self._project.root
        filler = self._worker("semantic.filler:Filler", root, embedder, patience, niceness=niceness)
        report = on_progress or (lambda _: None)
        try:
            await self._may_embed.wait()
            coverage: Coverage = await filler.call("plan", await self._known())
            if at_most is not None and coverage.total - coverage.done > at_most:
                return coverage
            if coverage.done < coverage.total or download:
                report(Progress("loading"))
                await filler.call("load", download)
            while coverage.done < coverage.total:
                await self._may_embed.wait()
                coverage = await filler.call("step", await asyncio.to_thread(self._secrets.known))
                report(Progress("embedding", coverage.done, coverage.total))
            return coverage
        finally:
            self._workers.remove(filler)
            await filler.close()

    async def fetch_reranker(self) -> None:
        """A search never downloads, so a local reranker has to be fetched beforehand."""
        if self._options.reranker:
            await self._searcher.call("fetch_reranker")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No embedding in this block, so the language model has the CPU. Blocks may overlap."""
        self._pauses += 1
        self._may_embed.clear()
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._may_embed.set()

    async def wipe(self) -> None:
        await self._indexer.call("wipe")

    async def aclose(self) -> None:
        """Ends the children at once. Calls in progress raise `RecallError`."""
        self._may_embed.set()
        await asyncio.gather(*(worker.close() for worker in self._workers))

    async def _known(self) -> Known:
        self._secrets.look_again()
        return await asyncio.to_thread(self._secrets.known)

    @cached_property
    def _indexer(self) -> Child:
        return self._worker("index.indexer:Indexer", self._project.root, self._options, niceness=5)

    @cached_property
    def _searcher(self) -> Child:
        return self._worker("searcher:Searcher", self._options)

    def _worker(self, name: str, *settings: object, niceness: int = 0) -> Child:
        self._project.prepare()
        folder = index_folder(self._project)
        worker = _Worker(f"spine_tui.recall.{name}", folder, *settings, niceness=niceness)
        self._workers.append(worker)
        return worker


def clean_query(query: str) -> str:
    """Bounded, and without the lone surrogates that native code refuses."""
    return query[:MAX_QUERY_CHARACTERS].encode(errors="replace").decode()

"""Search over a project's files. Every method blocks, and may be called from any thread."""

import threading
from functools import partial

from spine_tui.recall.index.store import index_folder
from spine_tui.recall.options import Options, RecallError
from spine_tui.recall.results import Coverage, Hit, Progress, Refreshed
from spine_tui.recall.worker import CancelledError, OnProgress, Worker
from spine_tui.workspace.project import Project

MAX_QUERY_CHARACTERS = 4000
MAX_HITS = 1000
_POLL_SECONDS = 0.05


class Recall:
    """The work is done in child processes, which start on first use and end with this one."""

    def __init__(self, project: Project, options: Options) -> None:
        project.prepare()
        root, folder = project.root, index_folder(project)
        self._project = project
        self._options = options
        self._indexer = Worker(
            "spine_tui.recall.index.indexer:Indexer", root, folder, options.index_tests, niceness=5
        )
        self._searcher = Worker("spine_tui.recall.searcher:Searcher", folder, options)
        self._filler = Worker(
            "spine_tui.recall.semantic.filler:Filler", root, folder, options.embedder, niceness=19
        )
        self._may_embed = threading.Event()
        self._may_embed.set()
        self._closed = False
        self.notes: tuple[str, ...] = ()  # what the latest search had to do without, and why

    def refresh(
        self, on_progress: OnProgress | None = None, cancel: threading.Event | None = None
    ) -> Refreshed:
        """Make lexical search current. Raises `RecallError`, or its `CancelledError`."""
        self._project.prepare()
        done: Refreshed = self._indexer.call("refresh", on_progress=on_progress, cancel=cancel)
        return done

    def search(self, query: str, k: int | None = None) -> list[Hit]:
        """The best hits in the index as it stands. Never raises: `notes` tells of trouble."""
        hits: list[Hit] = []
        k = min(self._options.k if k is None else k, MAX_HITS)
        try:
            hits, notes = self._searcher.call("search", clean_query(query), k)
        except RecallError as error:
            notes = [str(error)]
        self.notes = tuple(notes)
        return hits

    def fill_vectors(
        self,
        on_progress: OnProgress | None = None,
        cancel: threading.Event | None = None,
        *,
        download: bool = True,
        at_most: int | None = None,
    ) -> Coverage | None:
        """Embed what `refresh` has indexed, unless over `at_most` chunks are waiting.

        Gives None when vectors are switched off; raises `RecallError` when they cannot be made.
        """
        if self._options.embedder is None:
            return None
        call = partial(self._filler.call, cancel=cancel)
        report = on_progress or (lambda _: None)
        try:
            self._wait_until_resumed(cancel)
            coverage: Coverage = call("plan")
            if at_most is not None and coverage.total - coverage.done > at_most:
                return coverage
            if coverage.done < coverage.total or download:
                report(Progress("loading"))
                call("load", download)
            while coverage.done < coverage.total:
                self._wait_until_resumed(cancel)
                coverage = call("step")
                report(Progress("embedding", coverage.done, coverage.total))
            return coverage
        finally:
            self._filler.rest()

    def fetch_reranker(self) -> None:
        """A search never downloads, so a local reranker has to be fetched beforehand."""
        if self._options.reranker:
            self._searcher.call("fetch_reranker")

    def pause(self) -> None:
        """Hold `fill_vectors` after its current step, which is a fraction of a second."""
        self._may_embed.clear()

    def resume(self) -> None:
        self._may_embed.set()

    def wipe(self) -> None:
        self._indexer.call("wipe")

    def close(self) -> None:
        """Ends the children at once. Calls in progress raise `CancelledError`."""
        self._closed = True
        for worker in (self._filler, self._indexer, self._searcher):
            worker.close()

    def _wait_until_resumed(self, cancel: threading.Event | None) -> None:
        while not self._may_embed.wait(_POLL_SECONDS):
            if self._closed or (cancel and cancel.is_set()):
                raise CancelledError


def clean_query(query: str) -> str:
    """Bounded, and without the lone surrogates that native code refuses."""
    return query[:MAX_QUERY_CHARACTERS].encode(errors="replace").decode()

"""Answers queries from the indexes as they stand, with whatever channels are working."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from spine_tui.errors import SpineError
from spine_tui.recall.index.chunks import Chunk
from spine_tui.recall.index.lexical import Lexical
from spine_tui.recall.index.store import Store
from spine_tui.recall.index.terms import query_terms
from spine_tui.recall.options import Options, RecallError
from spine_tui.recall.ranking import (
    MEANING,
    WORDS,
    Question,
    Scores,
    fuse,
    ranked,
    reciprocal_ranks,
)
from spine_tui.recall.results import Hit
from spine_tui.recall.semantic.embedders import Embedder, missing_runtime
from spine_tui.recall.semantic.rerankers import Reranker, load_reranker
from spine_tui.recall.semantic.vectors import Matrix, Similarities, VectorFile

T = TypeVar("T")

_CANDIDATES = 100  # from source, in each channel; half as many from the rest
_QUERY_PATIENCE_SECONDS = 5
_RETRY_SECONDS = 30
_COMMIT_SECONDS = 2
_RERANKED_CHARACTERS = 1000


class Searcher:
    def __init__(self, folder: Path, options: Options) -> None:
        self._options = options
        self._store = Store(folder)
        self._version: object = None
        self._lexical: Lexical | None = None
        self._matrix = Matrix(VectorFile(folder, options.embedder)) if options.embedder else None
        self._failures: dict[str, tuple[float, str]] = {}
        self._notes: list[str] = []

    def search(self, query: str, k: int) -> tuple[list[Hit], list[str]]:
        self._notes = []
        terms = query_terms(query)
        if not terms or k < 1:
            return [], []
        if (lexical := self.lexical()) is None:
            return [], ["The project is not indexed yet."]
        question = Question(query)
        count = max(_CANDIDATES, 2 * k)
        try:
            words = {
                **lexical.matching(terms, count, aside=False),
                **lexical.matching(terms, count // 2, aside=True),
                **lexical.named(terms, question.names),
            }
        except BaseException:  # a Rust panic is no Exception
            self._store.distrust()
            raise RecallError("The index is damaged. The next search rebuilds it.") from None
        meaning, unembedded = self._by_meaning(lexical, query, words, count)
        scores = fuse(
            question.weigh(words, WORDS),
            question.weigh(meaning, MEANING),
            unembedded,
            self._options.vector_weight,
        )
        if self._options.reranker and scores:
            scores = self._attempt("reranking", lambda: self._reranked(query, scores)) or scores
        best = question.finish(scores)[:k]
        return [Hit(**chunk._asdict(), score=score) for chunk, score in best], self._notes

    def fetch_reranker(self) -> None:
        assert self._options.reranker
        self._reranker = load_reranker(self._options.reranker, download=True)
        self._failures.clear()

    def lexical(self) -> Lexical | None:
        """While the index is being rebuilt, the last good view of it."""
        version = self._store.version()
        deadline = time.monotonic() + _COMMIT_SECONDS
        while version and version != self._version and time.monotonic() < deadline:
            # Another process may be in the middle of a commit, when files come and go.
            with suppress(ValueError):
                if self._store.contents() is not None:
                    self._lexical, self._version = Lexical(self._store.open().searcher()), version
                    break
            time.sleep(0.02)
            version = self._store.version()
        return self._lexical

    def similarities(self, query: str) -> Similarities:
        assert self._matrix is not None
        try:
            self._matrix.catch_up()
            if self._matrix.is_empty:
                reason = self._options.embedder and missing_runtime(self._options.embedder)
                raise _NoVectorsError(reason or "`spine-tui index` makes them.")
            return self._matrix.similarities(self._embedder.query(query))
        except sqlite3.OperationalError as error:  # busy, or only just created
            raise _NoVectorsError(f"They cannot be read at the moment ({error}).") from error
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            self._matrix.discard()
            raise _NoVectorsError(
                "They were damaged, or another model's. `spine-tui index` makes them again."
            ) from error

    def _by_meaning(
        self, lexical: Lexical, query: str, words: Scores, count: int
    ) -> tuple[Scores, set[Chunk]]:
        """The cosines of the nearest chunks and of `words`, and those of `words` that have none."""
        if self._matrix is None or not self._options.vector_weight:
            return {}, set(words)
        if (found := self._attempt("vectors", lambda: self.similarities(query))) is None:
            return {}, set(words)
        keys = found.best(count, aside=False) + found.best(count // 2, aside=True)
        cosines = {chunk: found.of(chunk.key) for chunk in {*words, *lexical.with_keys(keys)}}
        unembedded = {chunk for chunk in words if cosines[chunk] is None}
        if unembedded:
            self._notes.append("Some vectors are missing. `spine-tui index` finishes them.")
        return {c: cosine for c, cosine in cosines.items() if cosine and cosine > 0}, unembedded

    def _reranked(self, query: str, scores: Scores) -> Scores:
        order = ranked(scores)
        pool, rest = order[: self._options.rerank_pool], order[self._options.rerank_pool :]
        texts = [f"{c.path} {c.symbol}\n{c.text[:_RERANKED_CHARACTERS]}" for c in pool]
        relevance = dict(zip(pool, self._reranker(query, texts), strict=True))
        order = [*sorted(pool, key=lambda chunk: -relevance[chunk]), *rest]
        return reciprocal_ranks({chunk: -place for place, chunk in enumerate(order)})

    def _attempt(self, part: str, work: Callable[[], T]) -> T | None:
        """A model that has failed is left alone for a while, so that no search waits on it."""
        retry_at, reason = self._failures.get(part, (0.0, ""))
        if time.monotonic() >= retry_at:
            try:
                return work()
            except _NoVectorsError as error:
                reason = str(error)
            except Exception as error:  # whatever a model's library raises, the words still work
                reason = str(error) if isinstance(error, SpineError) else f"It failed: {error!r}."
                self._failures[part] = time.monotonic() + _RETRY_SECONDS, reason
        self._notes.append(f"Search works without {part} for now. {reason}")
        return None

    @cached_property
    def _embedder(self) -> Embedder:
        assert self._options.embedder
        return Embedder(self._options.embedder, download=False, patience=_QUERY_PATIENCE_SECONDS)

    @cached_property
    def _reranker(self) -> Reranker:
        assert self._options.reranker
        return load_reranker(self._options.reranker, download=False)


class _NoVectorsError(RecallError):
    """Cheap to find out, and so worth trying again at the next search."""

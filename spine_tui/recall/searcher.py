"""Answers queries from the indexes as they stand."""

from pathlib import Path

from tantivy import Occur, Query

from spine_tui.recall.options import Options
from spine_tui.recall.ranking import prior_of_path
from spine_tui.recall.results import Hit
from spine_tui.recall.schemas import CHUNKS, code_store, stored_in, unpack
from spine_tui.recall.terms import terms_of


class Searcher:
    def __init__(self, folder: Path, options: Options) -> None:
        self._store = code_store(folder)

    def search(self, query: str, k: int) -> tuple[list[Hit], list[str]]:
        searcher = self._store.open("chunks").searcher()
        clauses = [
            (Occur.Should, Query.term_query(CHUNKS, field, term, "freq"))
            for term in set(terms_of(query).split())
            for field in ("name", "place", "body")
        ]
        hits = []
        for score, address in searcher.search(Query.boolean_query(clauses), 200).hits:
            chunk = unpack(stored_in(searcher.doc(address)))
            hits.append(Hit(**chunk._asdict(), score=score * prior_of_path(chunk.path)))
        return sorted(hits, key=lambda hit: -hit.score)[:k], []

"""The chunks' BM25 index: what goes in, and the candidates that come out."""

from collections.abc import Iterable

from tantivy import Document, Occur, Query, Searcher

from spine_tui.recall.index.chunks import Chunk
from spine_tui.recall.index.store import CHUNKS
from spine_tui.recall.index.terms import terms_of
from spine_tui.recall.ranking import is_aside, names_of

# Repeating terms in one field is BM25F. Summing separate fields counts a word three times over.
_NAME_REPEATS = 3
_PATH_REPEATS = 2
_MOST_NAMED = 20


def documents_of(path: str, chunks: Iterable[Chunk]) -> Iterable[Document]:
    place = f"{terms_of(path.rpartition('.')[0] or path)} " * _PATH_REPEATS
    tier = _tier(is_aside(path))
    for chunk in chunks:
        _, symbol, kind, line, end_line, text, text_line = chunk
        entry = Document()
        entry.add_text("path", path)
        entry.add_text("tier", tier)
        heading = f"{terms_of(symbol)} " * _NAME_REPEATS + place
        entry.add_text("terms", heading + terms_of(text))
        for name in names_of(symbol.lower()):
            entry.add_text("name", name)
        entry.add_unsigned("key", chunk.key)
        stored = f"{path}\n{kind}\n{line}\n{end_line}\n{text_line}\n{len(symbol)}\n{symbol}{text}"
        entry.add_bytes("stored", stored.encode())
        yield entry


class Lexical:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    def matching(self, terms: list[str], count: int, *, aside: bool) -> dict[Chunk, float]:
        """Source and the rest are asked for apart, so that many tests cannot crowd source out."""
        return self._found(_scored_within(terms, "tier", [_tier(aside)]), count)

    def named(self, terms: list[str], names: Iterable[str]) -> dict[Chunk, float]:
        lowered = [name.lower() for name in names]
        return self._found(_scored_within(terms, "name", lowered), _MOST_NAMED) if lowered else {}

    def with_keys(self, keys: list[int]) -> list[Chunk]:
        query = Query.term_set_query(CHUNKS, "key", keys)
        return list(self._found(query, 2 * len(keys))) if keys else []

    def _found(self, query: Query, count: int) -> dict[Chunk, float]:
        hits = self._searcher.search(query, count, count=False).hits
        return {_chunk(self._searcher.doc(address)): score for score, address in hits}


def _tier(aside: bool) -> str:
    return "aside" if aside else "source"


def _scored_within(terms: list[str], field: str, values: list[str]) -> Query:
    words = [(Occur.Should, Query.term_query(CHUNKS, "terms", term, "freq")) for term in terms]
    within = Query.const_score_query(Query.term_set_query(CHUNKS, field, values), 0)
    return Query.boolean_query([(Occur.Must, Query.boolean_query(words)), (Occur.Must, within)])


def _chunk(entry: Document) -> Chunk:
    path, kind, line, end_line, text_line, size, rest = entry["stored"][0].decode().split("\n", 6)
    symbol, text = rest[: int(size)], rest[int(size) :]
    return Chunk(path, symbol, kind, int(line), int(end_line), text, int(text_line))

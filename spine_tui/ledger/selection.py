"""Which nodes to read, as SQL that an index can answer without a scan."""

from collections.abc import Sequence
from dataclasses import dataclass

IS_NODE = "type NOT IN ('Edge', 'Artifact')"
IS_CURRENT = (
    "NOT EXISTS (SELECT 1 FROM rows AS edge WHERE edge.dst = rows.id AND edge.rel = 'SUPERSEDES')"
)
# The text that a filter looks in. `fold` is `str.casefold`: SQLite's own folds only ASCII.
FILTERED_TEXT = "fold(type || ' ' || json_extract(body, '$.summary'))"
_MAX_TRIGRAMS = 48  # more would narrow the search no further


@dataclass(frozen=True)
class Selection:
    work_id: str | None = None
    types: Sequence[str] = ()
    text: str = ""  # each word must occur in the type or the summary, in any letter case
    containing: str = ""  # must occur, exactly, in the stored row; no index helps
    current: bool = False
    before: int | None = None
    after: int | None = None

    def query(self, limit: int, *, newest_first: bool = True) -> tuple[str, list[object]]:
        words = self.text.casefold().replace("\0", " ").split()
        source, position = "rows", "seq"
        filters: list[tuple[str, Sequence[object]]] = [(IS_NODE, ())]
        if self.work_id is not None:
            filters.append(("work_id = ?", [self.work_id]))
        elif trigrams := _all_trigrams(words):
            source, position = "trigrams CROSS JOIN rows ON seq = trigrams.rowid", "trigrams.rowid"
            kinds = [_all_trigrams([kind.casefold()]) for kind in self.types]
            narrowed = f" AND ({' OR '.join(kinds)})" if kinds and all(kinds) else ""
            filters.append(("trigrams MATCH ?", [trigrams + narrowed]))
        if self.types:
            # The plus keeps SQLite off the type's index where the work's is the narrower one.
            column = "type" if self.work_id is None else "+type"
            filters.append((f"{column} IN ({', '.join('?' * len(self.types))})", self.types))
        if words:
            filters.append((f"has_words({FILTERED_TEXT}, ?)", [" ".join(words)]))
        if self.containing:
            filters.append(("instr(body, ?)", [self.containing]))
        if self.current:
            filters.append((IS_CURRENT, ()))
        for sign, bound in (("<", self.before), (">", self.after)):
            if bound is not None:
                filters.append((f"{position} {sign} ?", [bound]))
        return (
            f"SELECT seq, body FROM {source} WHERE {' AND '.join(sql for sql, _ in filters)}"
            f" ORDER BY {position} {'DESC' if newest_first else 'ASC'} LIMIT ?",
            [*(value for _, values in filters for value in values), limit],
        )


def fold(text: str | None) -> str:
    return (text or "").casefold()


def has_words(text: str, words: str) -> bool:
    return all(word in text for word in words.split())


def _all_trigrams(words: Sequence[str]) -> str:
    """Each is quoted, so no input is read as search syntax."""
    trigrams = dict.fromkeys(word[at : at + 3] for word in words for at in range(len(word) - 2))
    quoted = ['"' + trigram.replace('"', '""') + '"' for trigram in trigrams]
    return f"({' AND '.join(quoted[:_MAX_TRIGRAMS])})" if quoted else ""

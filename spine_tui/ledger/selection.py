"""Which nodes to read, as SQL that an index can answer without a scan."""

from collections.abc import Sequence
from typing import TypedDict

IS_NODE = "type NOT IN ('Edge', 'Artifact')"
IS_CURRENT = (
    "NOT EXISTS (SELECT 1 FROM rows AS edge WHERE edge.dst = rows.id AND edge.rel = 'SUPERSEDES')"
)
# The text that a filter looks in. `fold` is `str.casefold`: SQLite's own folds only ASCII.
FILTERED_TEXT = "fold(type || ' ' || json_extract(body, '$.summary'))"
_MAX_TRIGRAMS = 48  # more would narrow the search no further


class Selection(TypedDict, total=False):
    work_id: str | None
    types: Sequence[str]
    text: str  # each word must occur in the type or the summary, in any letter case
    containing: str  # must occur, exactly, in the stored row; no index helps
    current: bool
    before: int | None
    after: int | None


def nodes_query(wanted: Selection, limit: int, *, newest_first: bool) -> tuple[str, list[object]]:
    work_id, types = wanted.get("work_id"), wanted.get("types", ())
    words = wanted.get("text", "").casefold().replace("\0", " ").split()
    source, position = "rows", "seq"
    filters: list[tuple[str, Sequence[object]]] = [(IS_NODE, ())]
    if work_id is not None:
        filters.append(("work_id = ?", [work_id]))
    elif trigrams := _all_trigrams(words):
        source, position = "trigrams CROSS JOIN rows ON seq = trigrams.rowid", "trigrams.rowid"
        kinds = [_all_trigrams([kind.casefold()]) for kind in types]
        narrowed = f" AND ({' OR '.join(kinds)})" if kinds and all(kinds) else ""
        filters.append(("trigrams MATCH ?", [trigrams + narrowed]))
    if types:
        # The plus keeps SQLite off the type's index where the work's is the narrower one.
        column = "type" if work_id is None else "+type"
        filters.append((f"{column} IN ({', '.join('?' * len(types))})", types))
    if words:
        filters.append((f"has_words({FILTERED_TEXT}, ?)", [" ".join(words)]))
    if containing := wanted.get("containing"):
        filters.append(("instr(body, ?)", [containing]))
    if wanted.get("current"):
        filters.append((IS_CURRENT, ()))
    for sign, bound in (("<", wanted.get("before")), (">", wanted.get("after"))):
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

"""The function that is most like another. What one lacks, its twin often has."""

import re

from spine_tui.context.budget import Need, Piece
from spine_tui.context.packs import fenced, source_of
from spine_tui.events.artifacts import Target
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import Symbol

_MAX_CHARACTERS = 450  # reading it must cost less than one batch of branches
_MIN_SHARED = 0.5


def look_alike(sources: Sources, target: Target) -> list[Piece]:
    """From the same file, if any is close enough."""
    lines = sources.lines(target.path)
    functions = {s.name: s for s in sources.symbols(target.path) if s.kind != "class"}
    if (own := functions.pop(target.symbol, None)) is None:
        return []
    words = _words(_code(lines, own))

    def shared(code: str) -> float:
        theirs = _words(code)
        return len(words & theirs) / len(words | theirs)

    others = (_code(lines, symbol) for symbol in functions.values())
    # An exact copy would only confirm the bug.
    usable = [code for code in others if len(code) <= _MAX_CHARACTERS and shared(code) < 1]
    best = max(usable, key=shared, default="")
    if not best or shared(best) < _MIN_SHARED:
        return []
    text = f"Similar code in the same file:\n{fenced(best, target.path)}"
    return [Piece("similar code", (text, ""), Need.GIVEN)]


def _code(lines: list[str], symbol: Symbol) -> str:
    rows = source_of(lines, symbol).split("\n")
    if docstring := symbol.docstring:
        first = symbol.start_line - 1
        del rows[docstring.start_point[0] - first : docstring.end_point[0] - first + 1]
    return "\n".join(rows)


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))

"""Bugs of order: the right statement runs too early or too late. No model is asked."""

import re
from collections.abc import Iterator, Sequence

from spine_tui.editing.lexical import indent_of
from spine_tui.events.artifacts import Target
from spine_tui.llm.line_ends import depth
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.locate.word_scores import matches
from spine_tui.workflow.repair.listing import Listing
from spine_tui.workflow.repair.sifting import Source
from spine_tui.workflow.repair.sites import site_of
from spine_tui.workflow.repair.statements import (
    begins_a_statement,
    gaps,
    indented,
    is_a_branch,
    leaves,
    statement_end,
)
from spine_tui.workflow.slice_context import SliceContext

_MAX_MOVES = 40  # in the likeliest place
_MAX_LINES = 6  # of a statement that moves
_MAX_ROWS = 150  # of a place; every statement is weighed against every gap
_PER_ROW = 0.96  # of the chance, for each row that it crosses
_TO_ANOTHER_BLOCK = 0.6
_WITHOUT_WORDS = 0.3  # against 1 for the statement that best matches the report
_SETS = re.compile(r"\s*(?:(?:var|let|const|for|mut) \(?)*(\w+(?:, \w+)*) *(?::?=(?!=)|in )")


class Moves(Source):
    name = "moved statements"

    def __init__(self, context: SliceContext) -> None:
        self._context, self._done = context, set[Target]()

    async def next_batch(self) -> list[Candidate] | None:
        context = self._context
        # By score alone: a patch that mends one test and breaks another is nothing against a place.
        left = (suspect for suspect in context.likeliest() if suspect.target not in self._done)
        for suspect in sorted(left, key=lambda suspect: -suspect.score):
            self._done.add(suspect.target)
            if site := await site_of(context, suspect):
                told = " ".join([context.report, *(f.detail for f in site.ask.failures[:1])])
                best = max(each.score for each in context.suspects)
                codes = reordered(site.listing, told)[: round(_MAX_MOVES * suspect.score / best)]
                return [Candidate(suspect.target, code) for code in codes]
        return None


def reordered(listing: Listing, told: str) -> list[str]:
    """The likeliest first: a statement that the report speaks of, moved a short way."""
    lines = listing.lines
    spans = [
        (row, end)
        for row in range(listing.first, len(lines) if len(lines) <= _MAX_ROWS else 0)
        if begins_a_statement(lines, row) or is_a_branch(lines[row])
        if (end := statement_end(lines, row)) - row <= _MAX_LINES and not leaves(lines[row])
    ]
    by_words = matches(["\n".join(lines[row:end]) for row, end in spans], told)
    chances, places = dict[str, float](), [*gaps(lines, listing.first)]
    for (row, end), words in zip(spans, by_words, strict=True):
        for to, margin in _destinations(lines, row, end, places):
            crossed = range(to, row) if to < row else range(end, to)
            # Order can matter to a failing test only where that test goes.
            ran = listing.weight(row) if to > row else listing.weight(to)
            chance = (_WITHOUT_WORDS + words) * ran * _PER_ROW ** len(crossed)
            chance *= 1 if margin == indent_of(lines[row]) else _TO_ANOTHER_BLOCK
            moved = indented(listing.with_comments(row, end), margin)
            code = listing.edited((row, end, []), (to, to, moved))
            chances[code] = max(chance, chances.get(code, 0))
    return sorted(chances, key=lambda code: -chances[code])


def _destinations(
    lines: Sequence[str], row: int, end: int, places: Sequence[tuple[int, str]]
) -> Iterator[tuple[int, str]]:
    """In its own block or one around it, never before what it needs nor past what needs it."""
    own, text = indent_of(lines[row]), "\n".join(lines[row:end])
    if is_a_branch(lines[row]):
        earlier = (at for at in range(row) if is_a_branch(lines[at]))
        places = [(at, own) for at in earlier if indent_of(lines[at]) == own]
    for to, margin in places:
        between = [*filter(str.strip, lines[to:row] if to < row else lines[end:to])]
        if row <= to <= end or not between or len(margin) > len(own):
            continue
        if min(map(depth, between)) < len(margin):
            continue  # that is another block
        before = lines[:to] if to < row else lines[:row]
        setters, reader = (between, text) if to < row else (lines[row:end], "\n".join(between))
        new_names = _set_in(setters) - set(re.findall(r"\w+", "\n".join(before)))
        if new_names.isdisjoint(re.findall(r"(?<![\w.])\w+", reader)):
            yield to, margin


def _set_in(lines: Sequence[str]) -> set[str]:
    return {name for line in lines if (found := _SETS.match(line)) for name in found[1].split(", ")}

"""A guard that one function forgot is often in another. This borrows the file's own. Pure."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from spine_tui.llm.edit_ends import essence
from spine_tui.workflow.locate.word_scores import matches
from spine_tui.workflow.repair.lines import STRING
from spine_tui.workflow.repair.listing import Listing
from spine_tui.workflow.repair.statements import gaps, indented, statement_end

_MAX_LINES, _MAX_DONORS = 3, 4
_MAX_FILE_LINES = 5000
_OF_A_DONOR, _WITHOUT_WORDS, _PER_GAP = 0.8, 0.2, 0.97
_GUARD = re.compile(r"\s+if\b")
_VARIABLE = re.compile(r"(?<![\w.$])[a-z_$][\w$]*\b(?!\()")
_GRAMMAR = {"if", "not", "and", "or", "in", "is", "return", "raise", "throw", "new", "typeof"}
_GRAMMAR |= {"break", "continue", "null", "undefined", "true", "false", "str", "bytes", "int"}


def borrowed(listing: Listing, file: str, told: str) -> Iterator[tuple[float, str]]:
    """Each with its chance: a guard that the report or the failure speaks of, where tests ran."""
    counts = Counter(_guards(file.splitlines()[:_MAX_FILE_LINES]))
    own, text = {*_VARIABLE.findall(listing.code), *_GRAMMAR}, essence(listing.code)
    fitting = [
        guard
        for guard in counts
        if own.issuperset(_VARIABLE.findall(STRING.sub("", guard))) and essence(guard) not in text
    ]
    chances = {
        guard: (_WITHOUT_WORDS + max(words, _is_quoted(guard, told))) * (1 - 0.5 ** counts[guard])
        for guard, words in zip(fitting, matches(fitting, told), strict=True)
    }
    run = (gap for gap in gaps(listing.lines, listing.first) if listing.was_run(gap[0]))
    places = sorted(run, key=lambda gap: -listing.weight(gap[0]))
    for guard in sorted(chances, key=lambda guard: -chances[guard])[:_MAX_DONORS]:
        for rank, (row, margin) in enumerate(places):
            chance = _OF_A_DONOR * chances[guard] * listing.weight(row) * _PER_GAP**rank
            yield chance, listing.edited((row, row, indented(guard.split("\n"), margin)))


def _guards(lines: Sequence[str]) -> Iterator[str]:
    for row, line in enumerate(lines):
        near = lines[row : row + _MAX_LINES + 1]
        if _GUARD.match(line) and (size := statement_end(near, 0)) <= _MAX_LINES:
            yield textwrap.dedent("\n".join(near[:size]))


def _is_quoted(guard: str, told: str) -> bool:
    """A sign that its condition looks for is no word, but an error may give it by itself."""
    signs = (text for _, text in STRING.findall(guard.partition("\n")[0]) if text.strip())
    return any(re.search(rf"(?<![^\s'\"`]){re.escape(s)}(?![^\s'\"`])", told) for s in signs)

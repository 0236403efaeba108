"""A unified diff, made to read like code."""

import re
from difflib import SequenceMatcher
from itertools import zip_longest

from textual.content import Content

from spine_tui.languages.language import language_of
from spine_tui.service.history.diffs import FileDiff, parse_diff
from spine_tui.tui.story.code import MAX_COLOURED, coloured_line, folded
from spine_tui.tui.text import BAD, GOOD, MUTED, beside, plain, wrapped

MAX_LINES = 2000
_TINTS = {"+": "$success", "-": "$error"}


def diff_lines(diff: str, width: int, limit: int = MAX_LINES) -> list[Content]:
    shown = []
    for file in parse_diff(diff, limit):
        shown += wrapped(_heading(file), width)
        shown += [line for row in _rows(file, width) for line in row]
    if (more := diff.removesuffix("\n").count("\n") + 1 - limit) > 0:
        shown.append(plain(f"… and {more:,} more lines" + " ▸" * (limit < MAX_LINES), MUTED))
    return shown or wrapped(plain(diff), width)


def side_by_side(diff: str, width: int) -> list[Content]:
    half, shown = max(12, (width - 3) // 2), []
    for file in parse_diff(diff, MAX_LINES):
        rows = _rows(file, half)
        shown += wrapped(_heading(file), width)
        for run in re.finditer(r"(?=[-+])(-*)(\+*)|.", file.marks):
            sides = [rows[slice(*run.span(n if run[0][0] in "+-" else 0))] for n in (1, 2)]
            for pair in zip_longest(*sides, fillvalue=list[Content]()):
                for old, new in zip_longest(*pair, fillvalue=Content()):
                    shown.append(old.truncate(half, pad=True) + plain(" │ ", MUTED) + new)
    return shown or wrapped(plain(diff), width)


def size_of(diff: str) -> str:
    marks = "".join(file.marks for file in parse_diff(diff))
    return f"+{marks.count('+')} -{marks.count('-')}"


def _heading(file: FileDiff) -> Content:
    counts = (f"  +{file.marks.count('+')}", GOOD), (f" -{file.marks.count('-')}", BAD)
    return Content.assemble(plain(file.path, "bold"), *counts)


def _rows(file: FileDiff, width: int) -> list[list[Content]]:
    language, partners, shown = language_of(file.path), _partners(file.marks), []
    digits = len(str(max((row.number for row in file.rows), default=0)))
    for index, (mark, number, _, text) in enumerate(file.rows):
        if mark == "…":
            shown.append([plain("…".rjust(digits), MUTED)])
            continue
        code = coloured_line(text, language.fence if language else "")
        if index in partners and len(text) <= MAX_COLOURED:
            other = plain(file.rows[partners[index]].text[:MAX_COLOURED]).plain
            for start, end in _changed_words(code.plain, other):
                code = code.stylize(f"on {_TINTS[mark]} 35%", start, end)
        sign = (f" {mark} ", GOOD if mark == "+" else BAD)
        margin = Content.assemble((str(number).rjust(digits), MUTED), sign)
        parts = beside(margin, folded(code, width - margin.cell_length))
        if mark in _TINTS:
            tint = f"on {_TINTS[mark]} 12%"
            parts = [part.truncate(width, pad=True).stylize_before(tint) for part in parts]
        shown.append(parts)
    return shown


def _partners(marks: str) -> dict[int, int]:
    """Pairs each removed line with the added line that took its place."""
    pairs: dict[int, int] = {}
    for change in re.finditer(r"(-+)(\++)", marks):
        for removed, added in zip(range(*change.span(1)), range(*change.span(2)), strict=False):
            pairs |= {removed: added, added: removed}
    return pairs


def _changed_words(text: str, other: str) -> list[tuple[int, int]]:
    words = list(re.finditer(r"\w+|\S", text))
    matcher = SequenceMatcher(None, [word[0] for word in words], re.findall(r"\w+|\S", other))
    if matcher.ratio() < 0.5:
        return []
    return [
        (words[start].start(), words[end - 1].end())
        for tag, start, end, _, _ in matcher.get_opcodes()
        if tag in ("replace", "delete")
    ]

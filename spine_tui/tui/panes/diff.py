"""A unified diff, made to read like code."""

import re
from difflib import SequenceMatcher
from itertools import accumulate, zip_longest

from rich.cells import chop_cells
from textual.content import Content
from textual.highlight import HighlightTheme, highlight

from spine_tui.languages.language import language_of
from spine_tui.service.history.diffs import FileDiff, parse_diff
from spine_tui.tui.text import BAD, GOOD, MUTED, lines, plain

MAX_LINES = 2000
_MAX_COLOURED = 400  # characters of one line
_TINTS = {"+": "$success", "-": "$error"}


class CodeColours(HighlightTheme):
    # A line is read alone, so half a string would count as an error.
    STYLES = {  # noqa: RUF012
        token: style.replace(" underline", "")
        for token, style in HighlightTheme.STYLES.items()
        if "Error" not in str(token) and str(token) != "Token.Name"
    }


def render_diff(diff: str) -> Content:
    shown = [line for file in parse_diff(diff, MAX_LINES) for line in _render_file(file)]
    if (more := diff.removesuffix("\n").count("\n") + 1 - MAX_LINES) > 0:
        shown.append(plain(f"… and {more:,} more lines", MUTED))
    return lines(*shown) if shown else plain(diff)


def render_side_by_side(diff: str, width: int) -> Content:
    half, shown = max(10, (width - 3) // 2), []
    for file in parse_diff(diff, MAX_LINES):
        heading, *rows = _render_file(file)
        shown.append(heading)
        for run in re.finditer(r"(?=[-+])(-*)(\+*)|.", file.marks):
            sides = [rows[slice(*run.span(n if run[0][0] in "+-" else 0))] for n in (1, 2)]
            for pair in zip_longest(*sides, fillvalue=Content()):
                folded = (_folded(side, half) for side in pair)
                for old, new in zip_longest(*folded, fillvalue=Content()):
                    shown.append(old.truncate(half, pad=True) + plain(" │ ", MUTED) + new)
    return lines(*shown) if shown else plain(diff)


def _folded(line: Content, width: int) -> list[Content]:
    """What is being approved is wrapped, never clipped."""
    cuts = [*accumulate(map(len, chop_cells(line.plain, width)))][:-1]
    return line.divide(cuts) if cuts else [line]


def _render_file(file: FileDiff) -> list[Content]:
    marks = file.marks
    counts = (f"  +{marks.count('+')}", GOOD), (f" -{marks.count('-')}", BAD)
    shown = [Content.assemble(plain(file.path, "bold"), *counts)]
    language, partners = language_of(file.path), _partners(marks)
    digits = len(str(max((row.number for row in file.rows), default=0)))
    for index, (mark, number, _, text) in enumerate(file.rows):
        if mark == "…":
            shown.append(plain("…".rjust(digits), MUTED))
            continue
        code = plain(text)
        short = len(text) <= _MAX_COLOURED
        if language and short and text.strip():
            code = highlight(code.plain, language=language.fence, theme=CodeColours)
        if mark in _TINTS:
            code = code.stylize_before(f"on {_TINTS[mark]} 12%")
            other = plain(file.rows[partners[index]].text).plain if index in partners else ""
            for start, end in _changed_words(code.plain, other[:_MAX_COLOURED] if short else ""):
                code = code.stylize(f"on {_TINTS[mark]} 35%", start, end)
        sign = (f" {mark} ", GOOD if mark == "+" else BAD)
        shown.append(Content.assemble((str(number).rjust(digits), MUTED), sign, code))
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

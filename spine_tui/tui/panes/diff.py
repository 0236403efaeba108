"""A unified diff, made to read like code."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate, zip_longest

from rich.cells import chop_cells
from textual.content import Content
from textual.highlight import HighlightTheme, highlight

from spine_tui.languages.language import language_of
from spine_tui.tui.text import BAD, GOOD, MUTED, lines, plain

MAX_LINES = 2000
_MAX_COLOURED = 400  # characters of one line
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_TINTS = {"+": "$success", "-": "$error"}


class CodeColours(HighlightTheme):
    # A line is read alone, so half a string would count as an error.
    STYLES = {  # noqa: RUF012
        token: style.replace(" underline", "")
        for token, style in HighlightTheme.STYLES.items()
        if "Error" not in str(token) and str(token) != "Token.Name"
    }


@dataclass
class _File:
    path: str
    rows: list[tuple[str, int, str]] = field(default_factory=list)  # mark, line number, text


def render_diff(diff: str) -> Content:
    all_lines = diff.removesuffix("\n").split("\n")
    shown = [line for file in _parse(all_lines[:MAX_LINES]) for line in _render_file(file)]
    if len(all_lines) > MAX_LINES:
        shown.append(plain(f"… and {len(all_lines) - MAX_LINES:,} more lines", MUTED))
    return lines(*shown) if shown else plain(diff)


def render_side_by_side(diff: str, width: int) -> Content:
    half, shown = max(10, (width - 3) // 2), []
    for file in _parse(diff.split("\n")[:MAX_LINES]):
        heading, *rows = _render_file(file)
        shown.append(heading)
        marks = "".join(mark for mark, _, _ in file.rows)
        for run in re.finditer(r"(?=[-+])(-*)(\+*)|.", marks):
            sides = [rows[slice(*run.span(n if run[0][0] in "+-" else 0))] for n in (1, 2)]
            for pair in zip_longest(*sides, fillvalue=Content()):
                for old, new in zip_longest(
                    *(_folded(side, half) for side in pair), fillvalue=Content()
                ):
                    shown.append(old.truncate(half, pad=True) + plain(" │ ", MUTED) + new)
    return lines(*shown) if shown else plain(diff)


def _folded(line: Content, width: int) -> list[Content]:
    """What is being approved is wrapped, never clipped."""
    cuts = [*accumulate(map(len, chop_cells(line.plain, width)))][:-1]
    return line.divide(cuts) if cuts else [line]


def _parse(diff_lines: list[str]) -> list[_File]:
    files: list[_File] = []
    old = new = left = 0
    for line in diff_lines:
        mark = line[:1]
        if left > 0 and mark in ("+", "-", " "):
            files[-1].rows.append((mark, old if mark == "-" else new, line[1:].rstrip("\r")))
            old, new = old + (mark != "+"), new + (mark != "-")
            left -= 2 if mark == " " else 1
        elif files and (hunk := _HUNK.match(line)):
            old, new, left = int(hunk[1]), int(hunk[3]), int(hunk[2] or 1) + int(hunk[4] or 1)
            files[-1].rows += [("…", 0, "")] if files[-1].rows else []
        elif line.startswith("--- "):
            files.append(_File(line[4:].strip('\t"').removeprefix("a/")))
        elif files and line.startswith("+++ ") and line != "+++ /dev/null":
            files[-1].path = line[4:].strip('\t"').removeprefix("b/")
    return files


def _render_file(file: _File) -> list[Content]:
    marks = [mark for mark, _, _ in file.rows]
    counts = (f"  +{marks.count('+')}", GOOD), (f" -{marks.count('-')}", BAD)
    shown = [Content.assemble(plain(file.path, "bold"), *counts)]
    language, partners = language_of(file.path), _partners(marks)
    digits = len(str(max((number for _, number, _ in file.rows), default=0)))
    for index, (mark, number, text) in enumerate(file.rows):
        if mark == "…":
            shown.append(plain("…".rjust(digits), MUTED))
            continue
        code = plain(text)
        short = len(text) <= _MAX_COLOURED
        if language and short and text.strip():
            code = highlight(code.plain, language=language.fence, theme=CodeColours)
        if mark in _TINTS:
            code = code.stylize_before(f"on {_TINTS[mark]} 12%")
            other = plain(file.rows[partners[index]][2]).plain if index in partners else ""
            for start, end in _changed_words(code.plain, other[:_MAX_COLOURED] if short else ""):
                code = code.stylize(f"on {_TINTS[mark]} 35%", start, end)
        sign = (f" {mark} ", GOOD if mark == "+" else BAD)
        shown.append(Content.assemble((str(number).rjust(digits), MUTED), sign, code))
    return shown


def _partners(marks: list[str]) -> dict[int, int]:
    """Pairs each removed line with the added line that took its place."""
    pairs: dict[int, int] = {}
    for change in re.finditer(r"(-+)(\++)", "".join(marks)):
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

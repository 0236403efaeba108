"""Where to sample edits of a listing, and the patches that a sampled edit suggests. Pure."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spine_tui.languages.language import Language
from spine_tui.llm.edit_ends import Edit, essence
from spine_tui.llm.line_ends import depth
from spine_tui.llm.provider import Step
from spine_tui.workflow.repair.listing import Listing
from spine_tui.workflow.repair.names import Names
from spine_tui.workflow.repair.statements import begins_a_statement, statement_end

_FLATTENED = 0.5  # the model is surer of the place than it has reason to be
_PER_SAMPLE_ON_A_ROW = 0.15  # likewise: each one makes that row a little less worth another
_MAX_LINES_LOST = 2


@dataclass(frozen=True)
class Point:
    offset: int
    token: str  # that the model would write there instead
    row: int
    weight: float


def points_of(
    listing: Listing, text: str, steps: Sequence[Step], language: Language, names: Names
) -> list[Point]:
    points, prose = [], (language.comment, "/*", '"""', "'''")
    for step, end in zip(steps, [*(s.offset for s in steps[1:]), len(text)], strict=False):
        own, begun = text[step.offset : end], text[: step.offset].rpartition("\n")[2]
        for token, odds in _rivals(step, prose, at_start=not begun.strip()):
            row = text.count("\n", 0, end if "\n" in own and "\n" in token else step.offset)
            is_outside = row >= len(listing.lines) and not (
                language.indented and depth(token.rpartition("\n")[2]) > depth(listing.lines[0])
            )
            if is_outside or _is_style(own, token) or re.search("[`\ufffd]", token):
                continue
            if listing.weight(row) and names.could_continue((begun + token).rpartition("\n")[2]):
                weight = listing.weight(row) * math.exp(_FLATTENED * odds)
                points.append(Point(step.offset, token, row, weight))
    return points


def apportioned(
    points: Sequence[Point], count: int, earlier: Counter[tuple[int, str]]
) -> list[tuple[int, str]]:
    """Samples are shared among the points by their weights, as seats are among parties."""
    taken, on_row = Counter[tuple[int, str]](), Counter[int]()

    def claim(point: Point) -> float:
        key = point.offset, point.token
        crowding = 1 + _PER_SAMPLE_ON_A_ROW * on_row[point.row]
        return point.weight / (1 + 2 * taken[key] + earlier[key]) / crowding

    for _ in range(count if points else 0):
        best = max(points, key=claim)
        taken[best.offset, best.token] += 1
        on_row[best.row] += 1
    return [*taken.elements()]


def readings(edit: Edit, rows: int) -> Iterator[tuple[int, int, Sequence[str]]]:
    """As the model meant it, and then its first statement alone, as new or as a replacement."""
    row, lines = edit.row, edit.lines
    if edit.resumes is not None and edit.resumes - row - len(lines) <= _MAX_LINES_LOST:
        yield row, min(rows, edit.resumes), lines
    if lines:
        first = lines[: statement_end(lines, 0)]
        yield row, row, first
        if row < rows:
            yield row, row + 1, first


def new_statement(edit: Edit, listing: Listing) -> tuple[str, ...]:
    """What an edit begins with, if that could stand anywhere and is no variant of its row."""
    lines = edit.lines
    if not (lines and begins_a_statement(lines, 0)) or edit.resumes not in (edit.row, None):
        return ()
    first = lines[: statement_end(lines, 0)]
    is_known = essence(first[0]) in map(essence, listing.lines)
    return () if is_known or first[-1].endswith((":", "{")) else first


def _rivals(step: Step, prose: tuple[str, ...], *, at_start: bool) -> list[tuple[str, float]]:
    """A comment on a line of its own announces a change, so its odds go to the code's rivals."""
    code = [(token, odds) for token, odds in step.rivals if not token.lstrip().startswith(prose)]
    wished = sum(math.exp(odds) for _, odds in set(step.rivals) - set(code)) * at_start
    words = sum(math.exp(odds) for token, odds in code if token.strip())
    lift = math.log(1 + wished / 2 / words) if words else 0
    return [(token, odds + lift * bool(token.strip())) for token, odds in code]


def _is_style(own: str, token: str) -> bool:
    if "\n" in own and "\n" in token:
        return own.rpartition("\n")[2] == token.rpartition("\n")[2] or token.count("\n") > 1
    return essence(own) == essence(token) or not (token.strip() or "\n" in token)

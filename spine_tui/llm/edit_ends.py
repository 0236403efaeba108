"""Where a sampled edit ends: at the line where the model goes back to copying the text. Pure."""

import re
from dataclasses import dataclass

from spine_tui.llm.line_ends import depth

_REACH = 8  # lines that an edit may replace
_ENOUGH_TO_TELL = 12  # characters of an unfinished line; the rest would cost tokens for nothing


@dataclass(frozen=True)
class Edit:
    row: int  # of the first line that differs
    lines: tuple[str, ...]
    resumes: int | None  # the row of the text that follows them, if the model got that far
    is_over: bool


def edit_of(text: str, offset: int, written: str) -> Edit:
    """`written` takes the place of `text` from `offset` on."""
    old, row = text.split("\n"), text.count("\n", 0, offset)
    start = text.rfind("\n", 0, offset) + 1
    *lines, unfinished = (text[start:offset] + written).split("\n")
    # A branch at the end of a line has said nothing by finishing it.
    may_copy, new = not written.partition("\n")[0].strip(), list[str]()
    for line in filter(str.strip, lines):
        while row < len(old) - 1 and not old[row].strip():
            row += 1
        if line.lstrip().startswith("```"):
            return Edit(row, tuple(new), None, is_over=True)
        ahead = range(row, min(len(old), row + _REACH))
        same = next((at for at in ahead if _is_same(old[at], line)), None)
        if same == row and may_copy and not new:
            row += 1
        elif same is not None and (re.search(r"\w", line) or (same == row and not new)):
            return Edit(row, tuple(new), same, is_over=True)
        else:
            new.append(line.rstrip())
        may_copy = False
    if new and len(unfinished.strip()) >= _ENOUGH_TO_TELL:
        for at in range(row, min(len(old), row + _REACH)):
            if old[at].startswith(unfinished):
                return Edit(row, tuple(new), at, is_over=True)
    has_left = bool(new and unfinished.strip()) and depth(unfinished) < depth(old[0])
    return Edit(row, tuple(new), None, is_over=has_left)


def essence(line: str) -> str:
    """Without what is only style."""
    return "".join(line.split()).replace("'", '"').rstrip(";")


def _is_same(one: str, other: str) -> bool:
    return depth(one) == depth(other) and essence(one) == essence(other)

"""Reads a recorded unified diff back into files and numbered rows. Pure."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


class Row(NamedTuple):
    mark: str  # "+", "-", " ", or "…" between hunks
    number: int  # in the version that has this line
    new: int  # how far the new version has got
    text: str


@dataclass
class FileDiff:
    path: str
    rows: list[Row] = field(default_factory=list)

    @property
    def marks(self) -> str:
        return "".join(row.mark for row in self.rows)


def parse_diff(diff: str, max_lines: int | None = None) -> list[FileDiff]:
    files: list[FileDiff] = []
    old = new = left = 0
    for line in diff.split("\n")[:max_lines]:
        mark = line[:1]
        if left > 0 and mark in ("+", "-", " "):
            files[-1].rows.append(
                Row(mark, old if mark == "-" else new, new, line[1:].rstrip("\r"))
            )
            old, new = old + (mark != "+"), new + (mark != "-")
            left -= 2 if mark == " " else 1
        elif files and (hunk := _HUNK.match(line)):
            old, new, left = int(hunk[1]), int(hunk[3]), int(hunk[2] or 1) + int(hunk[4] or 1)
            files[-1].rows += [Row("…", 0, new, "")] if files[-1].rows else []
        elif line.startswith("--- "):
            files.append(FileDiff(line[4:].strip('\t"').removeprefix("a/")))
        elif files and line.startswith("+++ ") and line != "+++ /dev/null":
            files[-1].path = line[4:].strip('\t"').removeprefix("b/")
    return files

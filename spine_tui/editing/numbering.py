"""Remove the line numbers that a model copied from a listing.

`1: "one",` may also be real content, so numbers go only when the evidence says listing.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from spine_tui.editing.document import Document

_PREFIX = re.compile(r"[ \t]*+(?P<number>\d{1,7})(?P<mark>\t|:|→| ?[|│]| |$)")
_MAX_GAP = 4  # dropped blank lines leave gaps
_MAX_DRIFT = 10  # how stale the number on a lone line may be


@dataclass(frozen=True)
class Numbering:
    numbers: list[int]
    mark: str
    padded: bool  # one space follows the mark
    width: int

    @classmethod
    def of(cls, lines: list[str]) -> "Numbering | None":
        """The numbering, if every line has one and the numbers count up."""
        matches = [_PREFIX.match(line) for line in lines if line.strip()]
        prefixes = [found for found in matches if found]
        with_text = [found for found in prefixes if found.string[found.end() :].strip()]
        marks = {found["mark"] for found in with_text}
        if len(prefixes) < len(matches) or len(marks) != 1:
            return None
        numbers = [int(found["number"]) for found in prefixes]
        if not all(0 < b - a <= _MAX_GAP for a, b in pairwise(numbers)):
            return None
        mark = marks.pop()
        padded = mark not in "\t →" and all(f.string[f.end()] in " \t" for f in with_text)
        width = max(found.end("number") for found in prefixes)
        return cls([int(found["number"]) for found in with_text], mark, padded, width)

    def strip(self, lines: list[str]) -> list[str]:
        """Lines without their numbers. A number further right than the listing's is content."""
        stripped = []
        for line in lines:
            found = _PREFIX.match(line)
            if found and found["mark"] in (self.mark, "") and self._in_column(found, len(lines)):
                line = line[found.end() :].removeprefix(" " * self.padded)
            stripped.append(line)
        return stripped

    def fits(self, document: Document, row: int) -> bool:
        """Whether these are believable as line numbers for text that starts at this row."""
        drift = abs(self.numbers[0] - (row + 1))
        if self.mark == " " or self.occurs_in(document):
            return drift == 0
        return self.mark != ":" or len(self.numbers) > 1 or drift <= _MAX_DRIFT

    def occurs_in(self, document: Document) -> bool:
        """Whether the file itself has lines that begin this way."""
        return any(
            found and found["mark"] == self.mark for found in map(_PREFIX.match, document.lines)
        )

    def _in_column(self, found: re.Match[str], count: int) -> bool:
        near = self.numbers[0] - _MAX_GAP <= int(found["number"]) <= self.numbers[-1] + 2 * count
        return near and found.end("number") <= self.width + 1

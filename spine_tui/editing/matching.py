"""Find the places where a block of lines occurs, give or take whitespace or one typo."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from spine_tui.editing.document import Document
from spine_tui.editing.indentation import Shift
from spine_tui.editing.lexical import WORD, normalised

# Looking stops here, which bounds the time on a repetitive file. This many is always ambiguous.
MAX_PLACES = 100
_VOTING_LINES = 20


@dataclass(frozen=True)
class Place:
    rows: list[int]  # the index in the file of each non-blank line of the block
    shift: Shift

    @property
    def start(self) -> int:
        return self.rows[0]

    @property
    def stop(self) -> int:
        return self.rows[-1] + 1


def occurrences(text: str, wanted: str) -> list[int]:
    """Offsets of the first `MAX_PLACES` occurrences, overlapping ones included."""
    offsets: list[int] = []
    offset = -1
    while len(offsets) < MAX_PLACES and (offset := text.find(wanted, offset + 1)) >= 0:
        offsets.append(offset)
    return offsets


class LineIndex:
    """A document's non-blank lines, normalised."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._rows = [row for row, line in enumerate(document.lines) if line.strip()]

    @cached_property
    def _keys(self) -> list[str]:
        return [normalised(self.document.lines[row]) for row in self._rows]

    def loose(self, lines: list[str]) -> list[Place]:
        """Where the block occurs apart from spacing, quote style and blank lines."""
        block = non_blank(lines)
        starts = self._starts([normalised(line) for line in block]) if block else []
        places = [place for start in starts if (place := self._place(start, block))]
        # Past the cap, one place that fits is not known to be the only one.
        return [] if len(starts) == MAX_PLACES and len(places) == 1 else places

    def one_line_off(self, lines: list[str]) -> list[tuple[Place, int]]:
        """Where all but one line occur, with that line's index among the non-blank ones."""
        block = non_blank(lines)
        keys = [normalised(line) for line in block]
        half = len(keys) // 2
        # With one line off, one half or the other is intact.
        by_head, by_tail = self._starts(keys[:half]), self._starts(keys[half:])
        if MAX_PLACES in (len(by_head), len(by_tail)):
            return []
        found = []
        for start in sorted({*by_head, *(start - half for start in by_tail)}):
            if 0 <= start <= len(self._keys) - len(keys):
                off = [i for i, key in enumerate(keys) if key != self._keys[start + i]]
                if len(off) == 1 and (place := self._place(start, block)):
                    found.append((place, off[0]))
        return found

    def closest(self, lines: list[str]) -> range:
        """The rows that share most words with the block, line for line."""
        block = non_blank(lines)[:_VOTING_LINES]
        voters = defaultdict(list)
        for position, line in enumerate(block):
            words = set(WORD.findall(line.lower()))
            for word in words:
                voters[word].append((position, 1_000_000 // len(words)))
        votes: Counter[int] = Counter()
        for index, key in enumerate(self._keys):
            for word in voters.keys() & WORD.findall(key.lower()):
                for position, weight in voters[word]:
                    votes[index - position] += weight
        best = max(sorted(votes), key=votes.__getitem__, default=0)
        rows = self._rows[max(best, 0) : best + max(len(block), 1)]
        return range(rows[0], rows[-1] + 1) if rows else range(0)

    def _starts(self, keys: list[str]) -> list[int]:
        text, wanted = ("\n" + "\n".join(lines) + "\n" for lines in (self._keys, keys))
        return [text.count("\n", 0, offset) for offset in occurrences(text, wanted)]

    def _place(self, start: int, block: list[str]) -> Place | None:
        rows = self._rows[start : start + len(block)]
        shift = Shift.between(block, [self.document.lines[row] for row in rows])
        return Place(rows, shift) if shift else None


def non_blank(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip()]

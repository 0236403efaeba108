"""Line diffs that stay quick on large files."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from functools import cached_property

from spine_tui.workspace.lines import split_lines

# difflib is worse than quadratic, so it only sees stretches of at most this many line pairs.
_MAX_DIFFLIB_PAIRS = 20_000
_NEEDS_QUOTES = re.compile('["\\\\\x00-\x1f\ud800-\udfff]')


class LineMatcher(SequenceMatcher[str]):
    """difflib's interface over a patience diff."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks

    @cached_property
    def _blocks(self) -> list[Match]:
        old, new = self._old, self._new
        blocks: list[Match] = []
        for i, j, size in _common_runs(old, new, 0, 0, anchor=True):
            last = blocks[-1] if blocks else None
            if last and (last.a + last.size, last.b + last.size) == (i, j):
                blocks[-1] = Match(last.a, last.b, last.size + size)
            elif size:
                blocks.append(Match(i, j, size))
        return [*blocks, Match(len(old), len(new), 0)]


def unified_diff(path: str, before: bytes | None, after: bytes | None) -> str:
    """A patch for `git apply`, empty if nothing changed. None stands for an absent file."""
    if before == after:
        return ""
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    if not before and not after:
        # With no lines to show, only git's own header can say that the file came or went.
        change = "new" if before is None else "deleted"
        return f"diff --git {old_name} {new_name}\n{change} file mode 100644\n\n"
    texts = ((data or b"").decode(errors="replace") for data in (before, after))
    old, new = (split_lines(text, keep_ends=True) for text in texts)
    if old == new or any(b"\0" in data for data in (before, after) if data):
        return f"Binary files {old_name} and {new_name} differ\n"
    out = [_header("---", old_name, before), _header("+++", new_name, after)]
    for hunk in LineMatcher(old, new).get_grouped_opcodes():
        out.append(f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@\n")
        for tag, old_from, old_to, new_from, new_to in hunk:
            out += _marked(" " if tag == "equal" else "-", old[old_from:old_to])
            if tag != "equal":
                out += _marked("+", new[new_from:new_to])
    return "".join(out)


def _quoted(name: str) -> str:
    def octal(found: re.Match[str]) -> str:
        return "".join(f"\\{byte:03o}" for byte in found[0].encode(errors="surrogateescape"))

    return f'"{_NEEDS_QUOTES.sub(octal, name)}"' if _NEEDS_QUOTES.search(name) else name


def _header(mark: str, name: str, data: bytes | None) -> str:
    if data is None:
        return f"{mark} /dev/null\n"
    return f"{mark} {name}\t\n" if " " in name else f"{mark} {name}\n"


def _span(start: int, stop: int) -> str:
    return f"{start + 1},{stop - start}" if stop > start else f"{start},0"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")


def _common_runs(
    old: list[str], new: list[str], i: int, j: int, *, anchor: bool
) -> Iterator[tuple[int, int, int]]:
    """Runs of equal lines, in order, for stretches that start at lines i and j."""
    head, tail = shared_ends(old, new)
    yield i, j, head
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    i, j = i + head, j + head
    if 0 < len(old) * len(new) <= _MAX_DIFFLIB_PAIRS:
        for a, b, size in SequenceMatcher(None, old, new).get_matching_blocks():
            yield i + a, j + b, size
    elif anchor:
        a = b = 0
        for next_a, next_b in [*_anchors(old, new), (len(old), len(new))]:
            yield from _common_runs(old[a:next_a], new[b:next_b], i + a, j + b, anchor=False)
            a, b = next_a, next_b
    yield i + len(old), j + len(new), tail


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items are equal at the start, and how many of the rest at the end."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    rest = shortest - head
    return head, next((i for i in range(rest) if old[-1 - i] != new[-1 - i]), rest)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest in-order series of lines that occur once on each side."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: i for i, line in enumerate(old) if old_counts[line] == new_counts[line] == 1}
    pairs = [(places[line], j) for j, line in enumerate(new) if line in places]
    piles: list[tuple[int, int]] = []
    previous = {}
    for pair in pairs:
        pile = bisect_left(piles, pair)
        if pile:
            previous[pair] = piles[pile - 1]
        piles[pile : pile + 1] = [pair]
    series = piles[-1:]
    while series and series[-1] in previous:
        series.append(previous[series[-1]])
    return series[::-1]

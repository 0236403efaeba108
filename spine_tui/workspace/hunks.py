"""A change to one file as hunks that can be kept or dropped one by one."""

from collections.abc import Collection

from spine_tui.workspace.diff import LineMatcher
from spine_tui.workspace.lines import split_lines


def hunk_lines(before: bytes | None, after: bytes | None) -> list[int]:
    """The first changed line of each. A file that comes or goes is one hunk."""
    if not before or not after:
        return [1]
    groups = LineMatcher(_lines(before), _lines(after)).get_grouped_opcodes()
    return [next(op[3] for op in group if op[0] != "equal") + 1 for group in groups]


def with_hunks(before: bytes | None, after: bytes | None, kept: Collection[int]) -> bytes | None:
    if not before or not after:
        return after if kept else before
    old, new = _lines(before), _lines(after)
    groups = [*LineMatcher(old, new).get_grouped_opcodes()]
    for index in sorted(kept, reverse=True):
        first, last = groups[index][0], groups[index][-1]
        old[first[1] : last[2]] = new[first[3] : last[4]]
    return "".join(old).encode("latin-1")


def _lines(content: bytes) -> list[str]:
    return split_lines(content.decode("latin-1"), keep_ends=True)

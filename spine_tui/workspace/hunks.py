"""A change to one file as hunks that can be kept or dropped one by one."""

from collections.abc import Collection

from spine_tui.workspace.diff import LineMatcher
from spine_tui.workspace.files import Entry
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.patch import Change


def hunk_lines(change: Change) -> list[int]:
    """The first changed line of each. Anything but an edit of text is one hunk; a folder, none."""
    if not (texts := _texts(change)):
        return [1] * (not change.is_folder)
    groups = LineMatcher(*texts).get_grouped_opcodes()
    return [next(op[3] for op in group if op[0] != "equal") + 1 for group in groups]


def with_hunks(change: Change, kept: Collection[int]) -> Change:
    before, after = change
    if not (kept and after and (texts := _texts(change))):
        return Change(before, after if kept or change.is_folder else before)
    old, new = texts
    groups = [*LineMatcher(old, new).get_grouped_opcodes()]
    for index in sorted(kept, reverse=True):
        first, last = groups[index][0], groups[index][-1]
        old[first[1] : last[2]] = new[first[3] : last[4]]
    return Change(before, Entry("".join(old).encode("latin-1"), after.mode))


def _texts(change: Change) -> tuple[list[str], list[str]] | None:
    old, new = (b"" if not entry or entry.kind else entry.content for entry in change)
    is_text = old and new and old != new and b"\0" not in old + new
    return (_lines(old), _lines(new)) if is_text else None


def _lines(content: bytes) -> list[str]:
    return split_lines(content.decode("latin-1"), keep_ends=True)

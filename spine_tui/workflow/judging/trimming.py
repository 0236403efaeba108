"""Smaller versions of a repair, without what a reviewer would trim. Pure."""

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from spine_tui.llm.line_ends import depth
from spine_tui.workflow.repair.branch_points import single_changes
from spine_tui.workflow.repair.mutations import REACH
from spine_tui.workflow.repair.statements import leaves
from spine_tui.workspace.diff import shared_ends
from spine_tui.workspace.lines import split_lines

_Hunk = tuple[int, int, int, int]  # start and stop in the old lines, then in the new


def without_dead_code(before: str, after: str) -> str:
    """A new `return` or the like takes with it the rest of its block, which could never run."""
    new = after.split("\n")
    first, _ = shared_ends(before.split("\n"), new)
    if first == len(new) or not (depth(new[first]) and leaves(new[first])):
        return after
    level = depth(new[first])
    rest = [*takewhile(lambda line: not line.strip() or depth(line) >= level, new[first + 1 :])]
    code = [(n, line) for n, line in enumerate(rest, first + 2) if not _is_prose(line)]
    if not code or depth(code[0][1]) > level or code[0][1].lstrip()[0] in ")]}":
        return after  # the statement goes on
    return "\n".join(new[: first + 1] + new[code[-1][0] :])


def smaller_versions(before: bytes, after: bytes) -> Iterator[bytes]:
    """Each takes back a part of the patch. The likeliest to be needless come first."""
    texts = (content.decode(errors="surrogateescape") for content in (before, after))
    old, new = (split_lines(text, keep_ends=True) for text in texts)
    opcodes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    hunks = [op[1:] for op in opcodes if op[0] != "equal"]

    def with_lines(start: int, stop: int, lines: list[str]) -> bytes:
        return "".join(new[:start] + lines + new[stop:]).encode(errors="surrogateescape")

    changes = _changes(old, new, hunks)
    for change in changes if len(changes) > 1 else ():
        rest = new.copy()
        for i, j, k, m in reversed(change):
            rest[k:m] = old[i:j]
        yield with_lines(0, len(new), rest)
    for i, j, k, m in hunks:
        notes = [line for line in old[i:j] if _is_prose(line)]
        if notes != [line for line in new[k:m] if _is_prose(line)]:
            code = [line for line in new[k:m] if not _is_prose(line)]
            if len(code) == j - i - len(notes):  # each goes back between the same two lines
                notes, code = [n if _is_prose(n) else code.pop(0) for n in old[i:j]], []
            yield with_lines(k, m, notes + code)
        for index in _superseded(new, k) if i == j and m - k == 1 else ():
            yield with_lines(index, index + 1, [])
        for index, (was, now) in enumerate(
            zip(old[i:j], new[k:m], strict=False) if j - i == m - k else (), k
        ):
            ending = was[len(was.rstrip("\r\n")) :]
            bare = was.rstrip("\r\n"), now.rstrip("\r\n")
            parts = single_changes(*bare)
            parts += single_changes(*bare[::-1]) if len(parts) > 2 else []  # all but one
            for line in [was] * (j - i > 1) + [part + ending for part in parts if len(parts) > 1]:
                yield with_lines(index, index + 1, [line])


def _changes(old: list[str], new: list[str], hunks: list[_Hunk]) -> list[list[_Hunk]]:
    """Hunks that move lines go together: half of a move would copy a line, or lose it."""
    removed = {line for i, j, _, _ in hunks for line in old[i:j] if line.strip()}
    moved = {line for _, _, k, m in hunks for line in new[k:m]} & removed
    moves = [(i, j, k, m) for i, j, k, m in hunks if moved.intersection(old[i:j] + new[k:m])]
    return [[hunk] for hunk in hunks if hunk not in moves] + ([moves] if moves else [])


def _superseded(lines: Sequence[str], added: int) -> Iterator[int]:
    """The wrong line that an added one stands before, or its misplaced twin in the same block."""
    own = lines[added]
    if added + 1 < len(lines) and _is_alike(own, lines[added + 1]):
        yield added + 1
    for nearby in range(added - 1, -1, -1), range(added + 1, len(lines)):
        for index in nearby[: REACH + 1]:
            if lines[index].strip() and depth(lines[index]) < depth(own):
                break
            if lines[index] == own and own.strip():
                yield index


def _is_prose(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(("# ", "//"))


def _is_alike(one: str, other: str) -> bool:
    """Two returns, or two assignments to one name, at one depth."""
    opening = re.match(r"\s*(return\b|[\w.]+ = )", one)
    return bool(opening and other.startswith(opening[0]))

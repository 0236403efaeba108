"""Statements as runs of whole lines, told by their indentation, and where one can go. Pure."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spine_tui.editing.lexical import indent_of
from spine_tui.llm.line_ends import depth

_CLOSES = re.compile(r"\s*([)\]}]|end\b)")
_GOES_ON = re.compile(r"\s*(else|elif|elsif|except|catch|finally|rescue|ensure)\b")
_BRANCH = re.compile(r"\s*(elif|elsif|else if)\b")
_LABEL = re.compile(r"\s*(case|default|when)\b")
_UNFINISHED = re.compile(r"([,([+\\=]|&&|\|\|)\s*$")
_CONTINUES = re.compile(r"\s*([.+?:]|&&|\|\|)")
_LEAVES = re.compile(r"\s*(return|raise|throw|break|continue)\b")


def statement_end(lines: Sequence[str], row: int) -> int:
    """The row after the statement that begins at `row`, with its blocks and later branches."""
    level, end = depth(lines[row]), row + 1
    for at in range(row + 1, len(lines)):
        line = lines[at]
        if not line.strip():
            continue
        joins = _CLOSES.match(line) or (_GOES_ON.match(line) and not _BRANCH.match(lines[row]))
        if depth(line) < level or (depth(line) == level and not joins):
            break
        end = at + 1
    return end


def begins_a_statement(lines: Sequence[str], row: int) -> bool:
    line = lines[row]
    if not line.strip() or any(p.match(line) for p in (_CLOSES, _GOES_ON, _LABEL, _CONTINUES)):
        return False
    return not _UNFINISHED.search(next(filter(str.strip, reversed(lines[:row])), ""))


def is_a_branch(line: str) -> bool:
    return bool(_BRANCH.match(line))


def leaves(line: str) -> bool:
    """Whether nothing after it in its block can run."""
    return bool(_LEAVES.match(line))


def gaps(lines: Sequence[str], first: int) -> Iterator[tuple[int, str]]:
    """Each row before which a statement can be put and would run, with its indentation."""
    for row in range(first, len(lines)):
        if begins_a_statement(lines, row):
            margin, end = indent_of(lines[row]), statement_end(lines, row)
            yield row, margin
            following = next(filter(str.strip, lines[end:]), "")
            ends_a_block = not following or depth(following) < len(margin)
            if ends_a_block and not leaves(lines[row]):
                yield end, margin


def indented(lines: Sequence[str], margin: str) -> list[str]:
    return textwrap.indent(textwrap.dedent("\n".join(lines)), margin).split("\n")


def unit_of(lines: Sequence[str]) -> str:
    """One level of indentation."""
    margins = [indent_of(line) for line in lines if line.strip()]
    steps = [b[len(a) :] for a, b in pairwise(margins) if len(b) > len(a)]
    return max(steps, key=steps.count, default="    ")

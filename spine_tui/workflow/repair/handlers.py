"""Fix patterns for an exception that escapes, where handlers read as Python's do. Pure."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from spine_tui.editing.lexical import indent_of
from spine_tui.llm.line_ends import depth
from spine_tui.workflow.repair.statements import (
    begins_a_statement,
    indented,
    statement_end,
    unit_of,
)

_HANDLER = re.compile(r"(\s*except )\(?([\w., ]+?)\)?((?: as \w+)?:.*)")
_RAISED = re.compile(r"(?:[\w.]+\.)?([A-Z]\w*(?:Error|Exception)|StopIteration)\b")
# These are slips in the code itself, which a handler would only hide.
_SLIPS = {"AssertionError", "NameError", "UnboundLocalError", "SyntaxError", "NotImplementedError"}
_MAX_DONORS, _MAX_BODY, _MAX_WRAPPED = 6, 3, 4


def raised_in(message: str) -> str:
    found = _RAISED.match(message)
    return found[1] if found and found[1] not in _SLIPS else ""


def handled(code: str, file: str, error: str, row: int) -> Iterator[str]:
    """`row` is on the exception's way out. What to do about it is what the file does already."""
    lines = code.split("\n")
    for at, line in enumerate(lines):
        if (found := _HANDLER.fullmatch(line)) and _guards(lines, at, row):
            widened = found[1] + _caught([*_types(found), error]) + found[3]
            yield "\n".join([*lines[:at], widened, *lines[at + 1 :]])
    start = _start_of(lines, row)
    stop, margin = statement_end(lines, start), indent_of(lines[start])
    if not start or stop - start > _MAX_WRAPPED:
        return
    inner = margin + unit_of(lines)
    for types, ending, body in _donors(file.split("\n")):
        for caught in dict.fromkeys([error, _caught([*types, error])]):
            block = [f"{margin}try:", *indented(lines[start:stop], inner)]
            block += [f"{margin}except {caught}{ending}", *indented([body], inner)]
            yield "\n".join([*lines[:start], *block, *lines[stop:]])


def _types(handler: re.Match[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, handler[2].split(","))))


def _caught(types: Sequence[str]) -> str:
    distinct = [*dict.fromkeys(types)]
    return f"({', '.join(distinct)})" if len(distinct) > 1 else distinct[0]


def _guards(lines: Sequence[str], handler: int, row: int) -> bool:
    opening = f"{indent_of(lines[handler])}try:"
    start = max((at for at in range(handler) if lines[at].startswith(opening)), default=handler)
    return start < row < handler


def _start_of(lines: Sequence[str], row: int) -> int:
    while row and not begins_a_statement(lines, row):
        row -= 1
    return row


def _donors(lines: Sequence[str]) -> list[tuple[tuple[str, ...], str, str]]:
    """The file's usual short handlers, without those that only hide the error."""
    found = Counter[tuple[tuple[str, ...], str, str]]()
    for row, line in enumerate(lines):
        if handler := _HANDLER.fullmatch(line):
            after = enumerate(lines[row + 1 : row + 2 + _MAX_BODY])
            size = next((n for n, each in after if depth(each) <= depth(line)), 0)
            body = textwrap.dedent("\n".join(lines[row + 1 : row + 1 + size]))
            if re.search(r"(?m)^(return|raise) ", body):
                found[_types(handler), f"{handler[3].partition(':')[0]}:", body] += 1
    return [donor for donor, _ in found.most_common(_MAX_DONORS)]

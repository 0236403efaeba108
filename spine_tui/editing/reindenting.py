"""Re-indent a definition from a model's reply for its place in a file."""

import re
from collections.abc import Callable

from spine_tui.editing.document import Document
from spine_tui.editing.indentation import uses_tabs
from spine_tui.editing.lexical import indent_of
from spine_tui.languages.nodes import descendants
from spine_tui.languages.symbols import Symbol

_TAB_SIZE = 4
_STRING = re.compile(r"(?<!concatenated_)string(_literal)?$|text_block|(here|now)doc(_body)?$")


def reindented(new: Symbol, original: Symbol, document: Document, indent: str) -> list[str]:
    """The lines of `new` at `indent`, in the style that `original` is written in."""
    lines, old = new.lines, original.lines
    strings = _string_rows(new)
    inside = {row for rows in strings for row in rows}
    old_strings = {old[row] for rows in _string_rows(original) for row in rows}

    code = [line for row, line in enumerate(lines) if line.strip() and row not in inside]
    move = _mover(new, code, original, document, indent)
    moved = [line if row in inside else move(line) for row, line in enumerate(lines)]
    moved[0] = indent + lines[0].lstrip()
    moved = [line if row + 1 in inside else line.rstrip() for row, line in enumerate(moved)]
    for rows in strings:
        # A string is data, unless it shows that the model moved it along with the code.
        text = [lines[row] for row in rows if lines[row].strip()]
        kept, followed = (sum(x in old_strings for x in side) for side in (text, map(move, text)))
        if followed > kept:
            for row in rows:
                moved[row] = move(lines[row])
    return moved


def _mover(
    new: Symbol, code: list[str], original: Symbol, document: Document, indent: str
) -> Callable[[str], str]:
    old_base, old_step = _base_and_step(original)
    base, step = _base_and_step(new)
    if base == 0 and step == old_base + old_step and any(_width(x) % step for x in code if step):
        base, step = old_base, old_step  # only the first line lost its indentation
    tabs = uses_tabs([indent_of(line) for line in original.lines if line.strip()][:2], document)
    step = step or old_step or _TAB_SIZE
    unit = "\t" if tabs else " " * (old_step or step)
    regular = all((_width(line) - base) % step == 0 for line in code[1:])
    unmoved = (base, step) == (_width(indent), old_step) and tabs == any(
        line.startswith("\t") for line in code
    )

    def move(line: str) -> str:
        if unmoved or not line.strip():
            return line
        depth = _width(line) - base
        if depth < 0:
            return indent[: max(len(indent) + depth, 0)] + line.lstrip(" \t")
        levels, extra = divmod(depth, step)
        inner = unit * levels + " " * extra if regular or tabs else " " * depth
        return indent + inner + line.lstrip(" \t")

    return move


def _base_and_step(symbol: Symbol) -> tuple[int, int]:
    """The width of a definition's indentation, and how much deeper its body is (0 if unknown)."""
    lines = symbol.lines
    closed = (
        len(lines) > 1
        and lines[-1].lstrip().startswith("}")
        and symbol.source.endswith((b"}", b"};"), 0, symbol.whole.end_byte)
    )
    body = symbol.body or symbol.definition
    braced = closed and symbol.source.startswith(b"{", body.start_byte)
    base = _width(lines[-1] if braced else lines[symbol.signature_line - symbol.start_line])
    rows = (child.start_point[0] + 1 for child in body.named_children)
    depths = (_width(lines[row - symbol.start_line]) for row in rows if row > symbol.body_line)
    return base, next((depth - base for depth in depths if depth > base), 0)


def _width(line: str) -> int:
    return len(indent_of(line).expandtabs(_TAB_SIZE))


def _string_rows(symbol: Symbol) -> list[range]:
    """For each multi-line string but docstrings, the symbol's lines that begin inside it."""
    nodes = [node for node in descendants(symbol.whole) if node.end_point[0] > node.start_point[0]]
    strings = (
        n for n in nodes if _STRING.search(n.type) and n.parent not in symbol.marks["docstring"]
    )
    first = symbol.start_line - 1
    return [range(n.start_point[0] + 1 - first, n.end_point[0] + 1 - first) for n in strings]

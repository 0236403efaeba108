"""Git's conflict markers, and what a resolution keeps of each side."""

import re
import textwrap

from spine_tui.editing.lexical import indent_of

MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)
_CONFLICT = re.compile(
    r"^<{7} .*\n((?s:.*?))(?:^\|{7}.*\n(?s:.*?))?^={7}\r?\n((?s:.*?))^>{7} ", re.MULTILINE
)


def indented_like(conflict: str, resolution: str) -> str:
    sides = "".join(side for both in _CONFLICT.findall(conflict) for side in both)
    indents = [indent_of(line) for line in sides.splitlines() if line.strip()]
    if not indents:
        return resolution
    return textwrap.indent(textwrap.dedent(resolution), min(indents, key=len))


def drops_a_side(before: bytes, after: bytes) -> bool:
    """Whether none is left of the words that only one side of some conflict had."""
    text = before.decode(errors="replace") if MARKER.search(before) else ""
    kept = _words(after.decode(errors="replace")) if text else set()
    sides = ((_words(ours), _words(theirs)) for ours, theirs in _CONFLICT.findall(text))
    return any(own and kept.isdisjoint(own) for a, b in sides for own in (a - b, b - a))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))

"""Carry a replacement from the indentation that its search used to the file's."""

import re
from dataclasses import dataclass

from spine_tui.editing.document import Document, EditError
from spine_tui.editing.lexical import indent_of, split_comment

_TAB_SIZES = (4, 8, 2, 3)
_LEAVES_BLOCK = re.compile(r"\s*(?:return|raise|break|continue)\b")


@dataclass(frozen=True)
class Shift:
    pairs: list[tuple[str, str]]  # the search's indent and the file's, for each matched line
    tab_sizes: list[int]  # those under which every line is off by the same width

    @classmethod
    def between(cls, search: list[str], found: list[str]) -> "Shift | None":
        """None if the two blocks, given without blank lines, are nested differently."""
        pairs = [(indent_of(a), indent_of(b)) for a, b in zip(search, found, strict=True)]
        sizes = [size for size in _TAB_SIZES if len({_offset(p, size) for p in set(pairs)}) == 1]
        return cls(pairs, sizes) if sizes else None

    @property
    def moves(self) -> bool:
        return any(written != real for written, real in self.pairs)

    def apply(self, lines: list[str], document: Document) -> list[str]:
        indents = [indent_of(line) for line in lines if line.strip()]
        written, real = self.pairs[0]
        if not self.moves or not indents or indents[0] == real != written:
            return lines
        size = self._tab_size(indents)
        offset = _offset(self.pairs[0], size)
        tabs = uses_tabs([real for _, real in self.pairs], document)
        moved = dict(reversed(self.pairs))
        for indent in set(indents) - moved.keys():
            width = len(indent.expandtabs(size)) + offset
            if width < 0:
                raise EditError(
                    "The replacement is indented too little to fit where the search matched. "
                    "Indent both as the file does."
                )
            moved[indent] = "\t" * (width // size) + " " * (width % size) if tabs else " " * width
        return [moved[indent_of(x)] + x.lstrip(" \t") if x.strip() else "" for x in lines]

    def _tab_size(self, indents: list[str]) -> int:
        """The size that explains the steps between indents, and then the shift itself."""
        widths = {len(x) for x in (*indents, *(w for w, _ in self.pairs)) if "\t" not in x}
        least = min(widths, default=0)

        def misfit(size: int) -> tuple[int, bool, bool]:
            uneven = sum((width - least) % size != 0 for width in widths)
            return uneven, size < 4, _offset(self.pairs[0], size) != 0

        return min(self.tab_sizes, key=misfit)


def uses_tabs(indents: list[str], document: Document) -> bool:
    """Judged by the indents at hand or, if they are all empty, by the whole file."""
    if any(indents):
        return any("\t" in indent for indent in indents)
    return document.text.count("\n\t") > document.text.count("\n  ")


def continues_at_file_indent(indent: str, lines: list[str]) -> bool:
    """Whether only the first line of a replacement leaves out the indent of its place.

    The other reading is that the whole replacement was written flush left.
    """
    later = [line for line in lines[1:] if line.strip()]
    if not later:
        return True
    depth = len(indent_of(later[0]))
    inside = all(line.startswith(indent) for line in later)
    if split_comment(lines[0])[0].rstrip().endswith((":", "{", "(", "[")):
        return depth > len(indent) and inside
    if later[0].lstrip()[0] in "})]" or (_LEAVES_BLOCK.match(lines[0]) and not lines[1].strip()):
        return depth < len(indent)
    return depth == len(indent) and inside


def _offset(pair: tuple[str, str], tab_size: int) -> int:
    written, real = pair
    return len(real.expandtabs(tab_size)) - len(written.expandtabs(tab_size))

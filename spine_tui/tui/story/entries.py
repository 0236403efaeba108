"""One thing in a conversation, which can draw itself at any width."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from textual.content import Content

from spine_tui.tui.story.diff import diff_lines
from spine_tui.tui.story.markdown import markdown_lines
from spine_tui.tui.text import ACTIVE, ALERT, BAD, GOOD, MUTED, hung, one_line, plain, row, wrapped

Draw = Callable[[int], list[Content]]
_DIFF_LINES, _OUTPUT_LINES = 120, 12
_PADDING = re.compile(r"([.=_-])\1{9,}|(?<=\S) {10,}")
_MAX_SQUEEZED = 20


@dataclass(eq=False)
class Entry:
    draw: Draw
    text: str  # what a copy gives, and a search looks in
    unfolded: Draw | None = None  # how it is drawn once it is opened
    apart: bool = False  # from the entries around it
    is_open: bool = False
    _drawn: tuple[tuple[int, bool], list[Content]] | None = field(default=None, repr=False)

    def lines(self, width: int) -> list[Content]:
        if self._drawn is None or self._drawn[0] != (width, self.is_open):
            draw = self.unfolded if self.is_open and self.unfolded else self.draw
            self._drawn = (width, self.is_open), draw(width)
        return self._drawn[1]

    def become(self, other: "Entry") -> None:
        self.draw, self.text, self.unfolded = other.draw, other.text, other.unfolded
        self.apart, self._drawn = other.apart, None


def paragraph(content: Content, glyph: str = "", style: str = "", *, apart: bool = True) -> Entry:
    first = plain(f"{glyph} " * bool(glyph), style)
    return Entry(lambda width: hung(first, content, width), content.plain, apart=apart)


def remark(text: str, style: str = MUTED) -> Entry:
    return paragraph(plain(text, style), {GOOD: "✓", BAD: "✗", ALERT: "!"}.get(style, "·"), style)


def from_user(text: str, mark: str = "") -> Entry:
    body = plain(text, "bold") + plain(f"  {mark}" * bool(mark), ALERT)

    def draw(width: int) -> list[Content]:
        shown = hung(plain("› ", ACTIVE), body, width)
        return [line.truncate(width, pad=True).stylize_before("on $panel 40%") for line in shown]

    return Entry(draw, text, apart=True)


def from_model(text: str, footnote: str = "") -> Entry:
    def draw(width: int) -> list[Content]:
        note = hung(Content("  "), plain(footnote, MUTED), width) if footnote else []
        return markdown_lines(text, width) + note

    return Entry(draw, text, apart=True)


def step(
    glyph: str, style: str, what: Content, result: str = "", inside: Entry | None = None
) -> Entry:
    """One line, which opens to what is `inside`."""

    def heading(width: int, arrow: str) -> Content:
        brief = one_line(result, MUTED).truncate(width // 2, ellipsis=True)
        return row(plain(f"{glyph} ", style) + what, brief + plain(f" {arrow}", MUTED), width)

    def unfolded(width: int) -> list[Content]:
        assert inside
        inside.is_open = True
        is_cut = what.cell_length + min(len(result), width // 2) + 5 > width
        whole = wrapped(what + plain(f"  {result}", MUTED), width - 2) if is_cut else []
        body = [*whole, *inside.lines(width - 2)]
        return [heading(width, "▾"), *(Content("  ") + line for line in body)]

    return Entry(
        lambda width: [heading(width, "▸" if inside else " ")],
        f"{what.plain}\n{inside.text if inside else result}".strip(),
        unfolded if inside else None,
    )


def stacked(*parts: Entry) -> Entry:
    return Entry(
        lambda width: [line for part in parts for line in part.lines(width)],
        "\n".join(part.text for part in parts),
    )


def literal(text: str, style: str = "") -> Entry:
    return Entry(lambda width: wrapped(plain(text.rstrip("\n"), style), width), text)


def output(text: str) -> Entry:
    """A command's last lines, which opens to all of them."""
    *earlier, _ = every = text.rstrip("\n").split("\n")
    hidden = len(earlier) + 1 - _OUTPUT_LINES

    def draw(shown: list[str], note: str) -> Draw:
        return lambda width: [
            *[plain(note, MUTED)] * bool(note),
            *hung(Content("  "), plain("\n".join(_fitted(x, width - 2) for x in shown)), width),
        ]

    if hidden < 2:
        return Entry(draw(every, ""), text)
    tail = draw(every[-_OUTPUT_LINES:], f"  … {hidden:,} earlier lines ▸")
    return Entry(tail, text, draw(every, ""))


def _fitted(line: str, width: int) -> str:
    """Programs pad their rules and progress lines to 80 columns, which seldom quite fit here."""
    if 0 < (excess := len(line) - width) <= _MAX_SQUEEZED:
        for run in _PADDING.finditer(line):
            if len(run[0]) > excess + 2:
                return line[: run.start()] + line[run.start() + excess :]
    return line


def diff(text: str, *, whole: bool = False) -> Entry:
    if whole or text.count("\n") <= _DIFF_LINES:
        return Entry(lambda width: diff_lines(text, width), text, apart=True)
    return Entry(
        lambda width: diff_lines(text, width, _DIFF_LINES),
        text,
        lambda width: diff_lines(text, width),
        apart=True,
    )

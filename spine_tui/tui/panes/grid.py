"""The Grid pane: suspects or causes against the evidence for each."""

from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.widgets import Static

from spine_tui.events.recorded import GridRow, GridUpdated
from spine_tui.tui.frame import EMPTY
from spine_tui.tui.text import ACTIVE, BAD, GOOD, MUTED, counted, lines, one_line, plain, row

_MARKS = {"supports": ("+", GOOD), "contradicts": ("-", BAD), "neutral": ("·", MUTED)}
_STATES = {"ruled_out": ("✗", MUTED), "confirmed": ("✓", GOOD)}
_MAX_HEADING = 5
_MIN_LABEL = 28
_LIKELIEST = 4
_UNLIKELY = 0.05  # below this a place is counted and not listed, until the pane has the keys
_COLUMNS = {
    "task": "your request names it",
    "trace": "it is in the traceback",
    "test": "a failing test calls it",
    "ran": "failing tests run it",
    "words": "it has words of the request or the failure",
    "new": "it changed lately",
    "index": "a search finds it",
    "model": "the model doubts it",
    "case": "a diagnosis blames it",
    "tried": "an edit to it helped",
}


class Grid(VerticalScroll):
    BORDER_TITLE = "Grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1, 0)", show=False),
        Binding("down", "move(1, 0)", show=False),
        Binding("left", "move(0, -1)", show=False),
        Binding("right", "move(0, 1)", show=False),
        Binding("enter", "open", "Open", id="open"),
    ]

    @dataclass
    class CellChosen(Message):
        grid: GridUpdated
        row: GridRow
        column: int

    def __init__(self) -> None:
        self._table = Static()
        super().__init__(self._table)
        self._grid: GridUpdated | None = None
        self._row = self._column = 0

    def show(self, grid: GridUpdated | None) -> None:
        self._grid = grid if grid and grid.rows else None
        if not self.has_focus:
            self._row, self._column = 0, len(grid.columns) - 1 if grid else 0
        self.action_move(0, 0)

    def action_move(self, down: int, right: int) -> None:
        if grid := self._grid:
            self._row = max(0, min(self._row + down, len(grid.rows) - 1))
            self._column = max(0, min(self._column + right, len(grid.columns) - 1))
            self.scroll_to_region(Region(0, self._row, 1, 2), animate=False)
        self._redraw()

    def action_open(self) -> None:
        if grid := self._grid:
            self.post_message(self.CellChosen(grid, grid.rows[self._row], self._column))

    def on_resize(self) -> None:
        self._redraw()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self._redraw()

    def _redraw(self) -> None:
        grid = self._grid
        name = grid.columns[self._column] if grid and grid.columns and self.has_focus else ""
        meaning = f"+ under {name}: {_COLUMNS[name]} · " if name in _COLUMNS else ""
        self.border_subtitle = plain(f"{meaning}enter explains" * bool(name))
        if grid is None:
            self._table.update(plain(EMPTY["Grid"], MUTED))
            return
        width = max(_MIN_LABEL, self.content_size.width - self.styles.scrollbar_size_vertical)
        headings = [
            one_line(name) if len(name) <= _MAX_HEADING else plain(str(number))
            for number, name in enumerate(grid.columns, 1)
        ]
        # The columns that fit, up to the cursor's or past it.
        shown = [i for i in range(len(headings)) if self.has_focus or _says_anything(grid, i)]
        while sum(headings[i].cell_length + 1 for i in shown) > max(6, width - _MIN_LABEL):
            shown.pop(0 if shown[0] < self._column else -1)
        header = Content(" ").join(headings[i] for i in shown).stylize(MUTED)
        is_case = not any(each.target for each in grid.rows)
        table = [row(plain("likely cause" if is_case else "likely place", MUTED), header, width)]
        listed = [
            each
            for index, each in enumerate(grid.rows)
            if is_case
            or self.has_focus
            or not index
            or (index < _LIKELIEST and each.belief >= _UNLIKELY)
        ]
        for index, suspect in enumerate(listed):
            glyph, style = _STATES.get(suspect.state, ("○", "") if index else ("●", ACTIVE))
            cells = [plain(f"{suspect.belief:4.0%}", style)]
            for column in (i for i in shown if i < len(suspect.cells)):
                mark, colour = _MARKS[suspect.cells[column].mark]
                chosen = self.has_focus and (index, column) == (self._row, self._column)
                mark = mark.center(headings[column].cell_length)
                cells.append(plain(mark, f"{colour} reverse" if chosen else colour))
            label = one_line(f"{glyph} {suspect.label}", style)
            table.append(row(label, Content(" ").join(cells), width))
        if rest := len(grid.rows) - len(listed):
            table.append(plain(f"  and {counted(rest, 'less likely place')}", MUTED))
        self._table.update(lines(*table, *self._legend([grid.columns[i] for i in shown], is_case)))

    def _legend(self, columns: list[str], is_case: bool) -> list[Content]:
        marks = Content.assemble(("+", GOOD), " points to it  ", ("-", BAD), " away  · neither")
        if is_case:
            meanings = ["Q1, Q2…: what each question's answer says"] * bool(columns)
        else:
            meanings = [f"{name}: {_COLUMNS[name]}" for name in columns if name in _COLUMNS]
        return [marks.stylize_before(MUTED), *[plain("; ".join(meanings), MUTED)] * bool(meanings)]


def _says_anything(grid: GridUpdated, column: int) -> bool:
    return any(cell.mark != "neutral" for each in grid.rows for cell in each.cells[column:][:1])

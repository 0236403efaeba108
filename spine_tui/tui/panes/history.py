"""The Receipts and Ledger panes: pages of what is recorded, newest first, with a filter."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from spine_tui.errors import SpineError
from spine_tui.service.history.history import History
from spine_tui.tui.frame import EMPTY
from spine_tui.tui.panes.rows import Page, Row
from spine_tui.tui.text import BAD, MUTED, one_line, plain, row

Fetch = Callable[[History, str, int | None], Awaitable[Page]]
_RELOAD_SECONDS = 0.3


@dataclass(frozen=True)
class Source:
    history: History
    before: int | None = None  # a casebook that is being stepped through ends here


class Rows(OptionList):
    """One line for each event, which opens its evidence."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "select", "Open", id="open")]

    def __init__(self, empty: str) -> None:
        super().__init__(markup=False)
        self._empty = empty
        self._rows: list[Row] = []

    def show(self, rows: list[Row]) -> None:
        index, offset = self.highlighted, self.scroll_y
        chosen = self._rows[index].id if index and index < len(self._rows) else None
        self._rows = rows
        width = max(10, self.content_size.width - self.styles.scrollbar_size_vertical)
        empty = [Option(plain(self._empty, MUTED), disabled=True)]
        self.set_options([row(each.left, each.right, width) for each in rows] or empty)
        if rows and index is None and self.has_focus:
            self.highlighted = 0
        elif rows and index is not None:
            kept = next((at for at, each in enumerate(rows) if each.id == chosen), None)
            self.scroll_y = 0 if kept is None else offset
            self.highlighted = min(index, len(rows) - 1) if kept is None else kept

    def on_resize(self) -> None:
        self.show(self._rows)

    def on_focus(self) -> None:
        if self.highlighted is None and self._rows:
            self.highlighted = 0

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        selected.stop()
        self.post_message(self._rows[selected.option_index].opens())


class HistoryPane(Vertical):
    ALLOW_MAXIMIZE = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", id="filter", tooltip="Show only matching rows"),
        Binding("right_square_bracket", "page(1)", "Older", id="older", tooltip="The next page"),
        Binding("left_square_bracket", "page(-1)", "Newer", id="newer", tooltip="The page before"),
    ]

    def __init__(self, title: str, fetch: Fetch) -> None:
        self.rows, self._fetch = Rows(EMPTY[title]), fetch
        self._filter = Input(placeholder="filter", compact=True)
        super().__init__(self._filter, self.rows, id=title.lower())
        self.border_title = title
        self._source: Source | None = None
        self._cursors: list[int] = []  # one for each page that was turned
        self._older: int | None = None
        self._stale = asyncio.Event()

    def show(self, source: Source) -> None:
        if self._source is None or source.history.log is not self._source.history.log:
            self._cursors = []
        self._source = source
        self.reload()

    def reload(self) -> None:
        self._stale.set()

    @work(group="page")
    async def on_mount(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            try:
                if (source := self._source) and self.display:
                    await self._load(source)
            except SpineError as error:
                self.border_subtitle = one_line(str(error), BAD)
            await asyncio.sleep(_RELOAD_SECONDS)

    async def _load(self, source: Source) -> None:
        before = self._cursors[-1] if self._cursors else source.before
        rows, self._older = await self._fetch(source.history, self._filter.value, before)
        self.rows.show(rows)
        self._show_keys()

    def on_show(self) -> None:
        self.reload()

    def on_descendant_focus(self) -> None:
        self._show_keys()

    def on_descendant_blur(self) -> None:
        self._show_keys()

    def _show_keys(self) -> None:
        keys = ["enter opens", "/ filter"] + ["] older"] * (self._older is not None)
        page = [f"[ page {len(self._cursors) + 1}"] * bool(self._cursors)
        self.border_subtitle = plain(" · ".join(keys * self.has_focus_within + page))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "page":
            return self._older is not None if parameters == (1,) else bool(self._cursors)
        return True

    def action_page(self, step: int) -> None:
        if step < 0:
            self._cursors.pop()
        elif self._older is not None:
            self._cursors.append(self._older)
            self._older = None
        self.rows.highlighted = 0
        self.reload()

    def action_filter(self) -> None:
        self.add_class("-filtering")
        self._filter.focus()

    def stop_filtering(self) -> bool:
        """False when there was no filter to clear."""
        if not (self.has_class("-filtering") and self.has_focus_within):
            return False
        self._filter.clear()
        self.rows.focus()
        self.remove_class("-filtering")
        return True

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._cursors = []
        self.reload()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.rows.focus()

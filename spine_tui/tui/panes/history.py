"""The Receipts and Ledger panes: pages of what is recorded, newest first, with a filter."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.policy.effects import Disposition
from spine_tui.service.history.history import History, Receipt
from spine_tui.tui.panes.evidence import EvidenceWanted
from spine_tui.tui.text import ALERT, BAD, GOOD, MUTED, one_line, plain, row

Row = tuple[ev.Recorded, Content, Content]  # an event, and its line's left and right parts
Page = tuple[list[Row], int | None]  # with the next one's cursor
Fetch = Callable[[History, str, int | None], Awaitable[Page]]
_RELOAD_SECONDS = 0.15
_DISPOSITIONS = {
    Disposition.ALLOW: ("allow", GOOD),
    Disposition.ESCALATE: ("ask  ", ALERT),
    Disposition.DENY: ("deny ", BAD),
}


@dataclass(frozen=True)
class Source:
    history: History
    before: int | None = None  # a casebook that is being stepped through ends here


async def receipts_page(history: History, text: str, before: int | None) -> Page:
    page = await history.receipts(text=text, before=before)
    return [*map(_receipt_row, page.items)], page.older


def _receipt_row(receipt: Receipt) -> Row:
    written, outcome = receipt.written, receipt.outcome
    glyph = ("○", MUTED) if outcome is None else ("✓", GOOD) if outcome.ok else ("✗", BAD)
    parts = [
        Content.assemble(glyph),
        Content.assemble(_DISPOSITIONS[written.disposition]),
        plain(written.effect.ljust(7)),
        one_line(written.subject),
        one_line(f"· {written.reason.removeprefix(f'{written.subject} is ')}", MUTED),
    ]
    return written, Content(" ").join(parts), one_line(written.hash[:6], MUTED)


async def ledger_page(history: History, text: str, before: int | None) -> Page:
    page, rows = await history.page(text=text, before=before), list[Row]()
    for event in page.items:
        stamp = f"#{event.seq:<{len(str(page.items[0].seq))}} {clock_time(event.at)} "
        headline = one_line(event.headline, "bold" if event.by_person else "")
        if isinstance(event, ev.EffectFinished):
            headline = one_line(f"outcome: {event.headline}", MUTED)
        rows.append((event, plain(stamp, MUTED) + headline, Content()))
    return rows, page.older


def clock_time(at: str) -> str:
    try:
        return datetime.fromisoformat(at).astimezone().strftime("%H:%M")
    except (ValueError, OverflowError):  # a casebook may hold anything
        return "--:--"


class Rows(OptionList):
    """One line for each event, which opens its evidence."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "select", "Open", id="open")]

    def __init__(self, empty: str) -> None:
        super().__init__(markup=False)
        self._empty = empty
        self._rows: list[Row] = []

    def show(self, rows: list[Row]) -> None:
        index, offset = self.highlighted, self.scroll_y
        chosen = self._rows[index][0].id if index and index < len(self._rows) else None
        self._rows = rows
        width = max(10, self.content_size.width - self.styles.scrollbar_size_vertical)
        empty = [Option(plain(self._empty, MUTED), disabled=True)]
        self.set_options([row(left, right, width) for _, left, right in rows] or empty)
        if rows and index is not None:
            kept = next((at for at, each in enumerate(rows) if each[0].id == chosen), None)
            self.scroll_y = 0 if kept is None else offset
            self.highlighted = min(index, len(rows) - 1) if kept is None else kept

    def on_resize(self) -> None:
        self.show(self._rows)

    def on_focus(self) -> None:
        if self.highlighted is None and self._rows:
            self.highlighted = 0

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        selected.stop()
        self.post_message(EvidenceWanted(self._rows[selected.option_index][0]))


class HistoryPane(Vertical):
    ALLOW_MAXIMIZE = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", id="filter", tooltip="Show only matching rows"),
        Binding("right_square_bracket", "page(1)", "Older", id="older", tooltip="The next page"),
        Binding("left_square_bracket", "page(-1)", "Newer", id="newer", tooltip="The page before"),
    ]

    def __init__(self, title: str, fetch: Fetch, empty: str) -> None:
        self.rows, self._fetch = Rows(empty), fetch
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
                if source := self._source:
                    await self._load(source)
            except SpineError as error:
                self.border_subtitle = one_line(str(error), BAD)
            await asyncio.sleep(_RELOAD_SECONDS)

    async def _load(self, source: Source) -> None:
        before = self._cursors[-1] if self._cursors else source.before
        rows, self._older = await self._fetch(source.history, self._filter.value, before)
        self.border_subtitle = f"page {len(self._cursors) + 1}" if self._cursors else ""
        self.rows.show(rows)
        if self.has_focus_within:  # it rebuilds the footer, which shows only the focused keys
            self.refresh_bindings()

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

"""The Receipts and Ledger panes: pages of what is recorded, newest first, with a filter."""

from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.policy.effects import Disposition
from spine_tui.service.history.history import History, Receipt
from spine_tui.tui.panes.pane import Rows
from spine_tui.tui.text import ALERT, BAD, GOOD, MUTED, one_line, plain, row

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


class _Paged(Rows):
    async def fetch(self, history: History, text: str, before: int | None) -> int | None:
        """Loads a page, and gives the next one's cursor."""
        raise NotImplementedError


class ReceiptRows(_Paged):
    EMPTY = "Every read, write and command will get a receipt here."
    _receipts: tuple[Receipt, ...] = ()

    async def fetch(self, history: History, text: str, before: int | None) -> int | None:
        page = await history.receipts(text=text, before=before)
        self._receipts = page.items
        return page.older

    def rows(self, width: int) -> list[tuple[Content, ev.Recorded | None]]:
        return [(_receipt_row(receipt, width), receipt.written) for receipt in self._receipts]


def _receipt_row(receipt: Receipt, width: int) -> Content:
    written, outcome = receipt.written, receipt.outcome
    glyph = ("○", MUTED) if outcome is None else ("✓", GOOD) if outcome.ok else ("✗", BAD)
    left = Content(" ").join(
        [
            Content.assemble(glyph),
            Content.assemble(_DISPOSITIONS[written.disposition]),
            plain(written.effect.ljust(7)),
            one_line(written.subject),
            one_line(f"· {written.reason.removeprefix(f'{written.subject} is ')}", MUTED),
        ]
    )
    return row(left, one_line(written.hash[:6], MUTED), width)


class LedgerRows(_Paged):
    EMPTY = "Everything that happens will be recorded here."
    _page: tuple[ev.Recorded, ...] = ()

    async def fetch(self, history: History, text: str, before: int | None) -> int | None:
        page = await history.page(text=text, before=before)
        self._page = page.items
        return page.older

    def rows(self, width: int) -> list[tuple[Content, ev.Recorded | None]]:
        digits = len(str(self._page[0].seq)) if self._page else 0
        rows: list[tuple[Content, ev.Recorded | None]] = []
        for event in self._page:
            stamp = plain(f"#{event.seq:<{digits}} {clock_time(event.at)} ", MUTED)
            style = "bold" if event.by_person else ""
            text = one_line(event.headline, style)
            if isinstance(event, ev.EffectFinished):
                text = one_line(f"outcome: {event.headline}", MUTED)
            rows.append((row(stamp + text, Content(), width), event))
        return rows


def clock_time(at: str) -> str:
    try:
        return datetime.fromisoformat(at).astimezone().strftime("%H:%M")
    except (ValueError, OverflowError):  # a casebook may hold anything
        return "--:--"


class HistoryPane(Vertical):
    ALLOW_MAXIMIZE = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", id="filter", tooltip="Show only matching rows"),
        Binding("right_square_bracket", "page(1)", "Older", id="older", tooltip="The next page"),
        Binding("left_square_bracket", "page(-1)", "Newer", id="newer", tooltip="The page before"),
    ]

    def __init__(self, title: str, rows: _Paged) -> None:
        self.rows = rows
        self._filter = Input(placeholder="filter", compact=True)
        super().__init__(self._filter, rows, id=title.lower())
        self.border_title = title
        self._source: Source | None = None
        self._cursors: list[int] = []  # one for each page that was turned
        self._older: int | None = None
        self._stale = self._loading = False

    def show(self, source: Source) -> None:
        if self._source is None or source.history.log is not self._source.history.log:
            self._cursors = []
        self._source = source
        self.reload()

    def reload(self) -> None:
        self._stale = True
        if not self._loading:
            self._loading = True
            self.run_worker(self._load, group="page")  # type: ignore[arg-type]

    async def _load(self) -> None:
        self._stale = False
        try:
            if source := self._source:
                before = self._cursors[-1] if self._cursors else source.before
                self._older = await self.rows.fetch(source.history, self._filter.value, before)
                self.border_subtitle = f"page {len(self._cursors) + 1}" if self._cursors else ""
                self.rows.redraw()
                self.refresh_bindings()
        except SpineError as error:
            self.border_subtitle = one_line(str(error), BAD)
        self.set_timer(_RELOAD_SECONDS, self._rested)

    def _rested(self) -> None:
        self._loading = False
        if self._stale:
            self.reload()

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

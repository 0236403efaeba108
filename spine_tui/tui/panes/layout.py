"""The conversation and the four panes. Live and replayed events take the same path to them."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from spine_tui.events import recorded as ev
from spine_tui.events.cases import CaseOpened
from spine_tui.events.live import Event
from spine_tui.tui.panes import evidence
from spine_tui.tui.panes.conversation import Conversation
from spine_tui.tui.panes.grid import Grid
from spine_tui.tui.panes.history import HistoryPane, Source, ledger_page, receipts_page
from spine_tui.tui.panes.timeline import Timeline
from spine_tui.tui.text import MUTED, plain

_NO_RECEIPTS = "Every read, write and command will get a receipt here."
_NO_ROWS = "Everything that happens will be recorded here."
_TAB_KEYS = {"Grid": "f2", "Receipts": "f3", "Ledger": "f4"}


class Panes(Container):
    def __init__(self) -> None:
        super().__init__()
        self.conversation, self.evidence = Conversation(), evidence.Evidence()
        self.timeline, self.grid = Timeline(), Grid()
        self.receipts = HistoryPane("Receipts", receipts_page, _NO_RECEIPTS)
        self.ledger = HistoryPane("Ledger", ledger_page, _NO_ROWS)
        self._tabs = Static(id="tabs")
        self._panes = dict(zip(_TAB_KEYS, (self.grid, self.receipts, self.ledger), strict=True))
        self.source: Source | None = None
        self._came_from: Widget | None = None

    def compose(self) -> ComposeResult:
        yield from (self.conversation, self.evidence)
        yield Vertical(self.timeline, self._tabs, *self._panes.values(), id="side")

    def on_mount(self) -> None:
        self._choose_tab("Grid")

    def read_from(self, source: Source) -> None:
        self.source = source
        self.receipts.show(source)
        self.ledger.show(source)

    def replay(self, story: Sequence[ev.Recorded]) -> None:
        with self.app.batch_update():
            self.conversation.reset()
            self.timeline.reset()
            self.grid.show(None)
            for event in story:
                self.present(event)

    def present(self, event: Event) -> None:
        self.conversation.present(event)
        if not isinstance(event, ev.Recorded):
            return
        self.timeline.present(event)
        if isinstance(event, ev.GridUpdated):
            self.grid.show(event)
        elif isinstance(event, CaseOpened) or (
            isinstance(event, ev.WorkStarted) and event.work_type.phases
        ):
            self.grid.show(None)
        self.ledger.reload()
        if isinstance(event, ev.ReceiptWritten | ev.EffectFinished):
            self.receipts.reload()

    def go_to(self, name: str) -> None:
        self._choose_tab(name)
        pane = self._panes[name]
        (pane.rows if isinstance(pane, HistoryPane) else pane).focus()

    def open_evidence(self, title: str, body: Content) -> None:
        self.screen.minimize()
        if self.screen.focused is not self.evidence:
            self._came_from = self.screen.focused
        self.evidence.show(title, body)
        self.add_class("-evidence")
        self.evidence.focus()

    def step_back(self) -> bool:
        """Closes the innermost thing that is open. False when there is none."""
        if self.has_class("-evidence"):
            if self._came_from and self.evidence.has_focus:
                self._came_from.focus()
            self.remove_class("-evidence")
            return True
        return self.receipts.stop_filtering() or self.ledger.stop_filtering()

    async def on_evidence_wanted(self, wanted: evidence.EvidenceWanted) -> None:
        if self.source:
            event = wanted.event
            body = await evidence.of_event(event, self.source.history)
            self.open_evidence(f"{event.node_type} #{event.seq}", body)

    def on_grid_cell_chosen(self, chosen: Grid.CellChosen) -> None:
        self.open_evidence("Evidence", evidence.of_cell(chosen.grid, chosen.row, chosen.column))

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for name, pane in self._panes.items():
            if pane in event.widget.ancestors_with_self:
                self._choose_tab(name)

    def _choose_tab(self, chosen: str) -> None:
        tabs = []
        for name, pane in self._panes.items():
            pane.set_class(name != chosen, "-behind")
            style = "bold underline" if name == chosen else MUTED
            tabs.append(plain(f"{_TAB_KEYS[name]} ", MUTED) + plain(name, style))
        self._tabs.update(Content("   ").join(tabs))

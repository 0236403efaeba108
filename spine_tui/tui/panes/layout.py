"""The conversation and the four panes. Live and replayed events take the same path to them."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from spine_tui.events import recorded as ev
from spine_tui.events.cases import CaseOpened
from spine_tui.events.live import Event
from spine_tui.tui.frame import PANE_KEYS
from spine_tui.tui.panes import evidence
from spine_tui.tui.panes.conversation import Conversation
from spine_tui.tui.panes.grid import Grid
from spine_tui.tui.panes.history import HistoryPane, Source
from spine_tui.tui.panes.rows import ledger_page, receipts_page
from spine_tui.tui.panes.timeline import Timeline
from spine_tui.tui.panes.transcript import Transcript
from spine_tui.tui.story import entries
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.story.story import Story
from spine_tui.tui.text import MUTED, plain, row
from spine_tui.tui.waiting import WaitingGates

_NEWS_FOR_THE_LEDGER = (ev.RunStarted, ev.Report, ev.StatusChanged, ev.FilesRestored)


class PaneLine(Widget):
    """All that a narrow screen shows of the four panes, until one is asked for."""

    def __init__(self, panes: "Panes") -> None:
        super().__init__()
        self._panes = panes

    def render(self) -> Content:
        reading, now = self._panes.reading, self._panes.timeline.in_brief
        keys = str(reading.border_subtitle or "") if reading is self._panes.conversation else ""
        left = plain("Timeline ", MUTED) + now
        return row(left, plain(keys or PANE_KEYS, MUTED), self.content_size.width)


class Panes(Container):
    class Replayed(Message):
        """Another conversation has taken the place of the one that was shown."""

    def __init__(self) -> None:
        super().__init__()
        self.conversation, self.evidence = Conversation(), evidence.Evidence()
        self.timeline, self.grid = Timeline(), Grid()
        self.receipts = HistoryPane("Receipts", receipts_page)
        self.ledger = HistoryPane("Ledger", ledger_page)
        self.gates = WaitingGates()
        self.source: Source | None = None
        self._line = PaneLine(self)
        every = self.timeline, self.grid, self.receipts, self.ledger
        self._panes = {str(pane.border_title): pane for pane in every}
        self._came_from: Widget | None = None

    def compose(self) -> ComposeResult:
        yield from (self.conversation, self.evidence)
        yield Vertical(self._line, *self._panes.values(), id="side")

    def on_transcript_keys_changed(self) -> None:
        self._line.refresh()

    def show_work(self, work_id: str) -> None:
        self.timeline.show(work_id)
        self._line.refresh()

    @property
    def reading(self) -> Transcript:
        return self.evidence if self.has_class("-evidence") else self.conversation

    def read_from(self, source: Source) -> None:
        self.source = source
        self.receipts.show(source)
        self.ledger.show(source)

    def replay(
        self, story: Sequence[ev.Recorded], *, with_gates: bool = False, with_hints: bool = True
    ) -> None:
        self.post_message(self.Replayed())
        self.conversation.show(Story(with_hints=with_hints))
        self.timeline.reset()
        self._line.refresh()
        self.grid.show(None)
        self.gates = WaitingGates()
        for event in story:
            self.present(event)
        if not with_gates:
            self.gates = WaitingGates()

    def present(self, event: Event) -> None:
        self.conversation.story.present(event)
        if not isinstance(event, ev.Recorded):
            return
        self.timeline.present(event)
        self._line.refresh()
        self.gates.present(event)
        if isinstance(event, ev.GridUpdated):
            self.grid.show(event)
        elif isinstance(event, CaseOpened) or (
            isinstance(event, ev.WorkStarted) and event.work_type.phases
        ):
            self.grid.show(None)
        self.take_note(event)

    def take_note(self, event: ev.Recorded) -> None:
        if event.by_person or isinstance(event, _NEWS_FOR_THE_LEDGER):
            self.ledger.reload()
        if isinstance(event, ev.ReceiptWritten | ev.EffectFinished):
            self.receipts.reload()

    def go_to(self, name: str) -> None:
        pane = self._panes[name]
        self._open(pane)
        self.screen.set_focus(pane.rows if isinstance(pane, HistoryPane) else pane)

    def go_on(self, step: int) -> bool:
        """To the next pane. False when none has the keys."""
        names = [*self._panes]
        for at in (n for n, pane in enumerate(self._panes.values()) if pane.has_class("-open")):
            self.go_to(names[(at + step) % len(names)])
            return True
        return False

    def open_evidence(self, title: str, body: Content | Sequence[Entry]) -> None:
        self.screen.minimize()
        if self.screen.focused is not self.evidence:
            self._came_from = self.screen.focused
        self.evidence.open(title, [entries.paragraph(body)] if isinstance(body, Content) else body)
        self.add_class("-evidence")
        self.screen.set_focus(self.evidence)

    def step_back(self) -> bool:
        """Closes the innermost thing that is open. False when there is none."""
        if self.has_class("-evidence"):
            if self._came_from and self.evidence.has_focus:
                self._open(self._pane_of(self._came_from))
                self.screen.set_focus(self._came_from)
            self.remove_class("-evidence")
            return True
        return self.receipts.stop_filtering() or self.ledger.stop_filtering()

    async def on_evidence_wanted(self, wanted: evidence.EvidenceWanted) -> None:
        if self.source:
            self.open_evidence(wanted.title, await wanted.fetch(self.source.history))

    def on_grid_cell_chosen(self, chosen: Grid.CellChosen) -> None:
        self.open_evidence("Evidence", evidence.of_cell(chosen.grid, chosen.row, chosen.column))

    def follow_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.screen.focused:
            self._open(self._pane_of(event.widget))

    def _pane_of(self, widget: Widget) -> Widget | None:
        return next((p for p in self._panes.values() if p in widget.ancestors_with_self), None)

    def _open(self, chosen: Widget | None) -> None:
        for pane in self._panes.values():
            pane.set_class(pane is chosen, "-open")
        self.screen.set_class(chosen is not None, "-in-pane")

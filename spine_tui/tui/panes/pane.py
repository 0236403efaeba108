"""What the four side panes share: rows that open their evidence."""

from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from spine_tui.events.recorded import Recorded
from spine_tui.tui.text import MUTED, plain


@dataclass
class EvidenceWanted(Message):
    event: Recorded


class Rows(OptionList):
    """One line for each event. Subclasses say which events, and how each reads."""

    EMPTY: ClassVar[str]
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "select", "Open", id="open")]

    def __init__(self) -> None:
        super().__init__(markup=False)
        self._events: list[Recorded | None] = []

    def rows(self, width: int) -> list[tuple[Content, Recorded | None]]:
        raise NotImplementedError

    def redraw(self) -> None:
        index, offset = self.highlighted, self.scroll_y
        chosen = self._events[index] if index and index < len(self._events) else None
        rows = self.rows(max(10, self.content_size.width - self.styles.scrollbar_size_vertical))
        self._events = [event for _, event in rows]
        empty = [Option(plain(self.EMPTY, MUTED), disabled=True)]
        self.set_options([content for content, _ in rows] or empty)
        if rows and index is not None:
            ids = [event and event.id for event in self._events]
            kept = chosen is not None and chosen.id in ids
            self.scroll_y = offset if kept else 0
            self.highlighted = (
                ids.index(chosen.id) if chosen and kept else min(index, len(rows) - 1)
            )

    def on_resize(self) -> None:
        self.redraw()

    def on_focus(self) -> None:
        if self.highlighted is None and self._events:
            self.highlighted = 0

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        selected.stop()
        if event := self._events[selected.option_index]:
            self.post_message(EvidenceWanted(event))

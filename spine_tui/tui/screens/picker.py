"""A list to choose one thing from."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import OptionList, Static

from spine_tui.tui.panes.gate import SETTLE_SECONDS
from spine_tui.tui.text import MUTED, plain

T = TypeVar("T")


class Picker(ModalScreen[int | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back", id="back")]

    def __init__(self, title: str, note: str, labels: Sequence[Content]) -> None:
        super().__init__()
        self._box = Vertical(Static(plain(note, MUTED)), OptionList(*labels, markup=False))
        self._box.border_title, self._box.border_subtitle = title, "enter chooses · esc returns"
        self._opened_at = time.monotonic()

    def compose(self) -> ComposeResult:
        yield self._box

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        # An Enter that was meant for the prompt must not start a download.
        if time.monotonic() - self._opened_at >= SETTLE_SECONDS:
            self.dismiss(selected.option_index)


async def shown(app: App[Any], screen: Screen[T | None]) -> T | None:
    """Waits for a screen's result. Textual's own way works only inside one of its workers."""
    answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
    app.push_screen(screen, lambda result: None if answer.done() else answer.set_result(result))
    return await answer


async def pick(app: App[Any], title: str, note: str, rows: Sequence[tuple[Content, T]]) -> T | None:
    index = await shown(app, Picker(title, note, [label for label, _ in rows]))
    return None if index is None else rows[index][1]

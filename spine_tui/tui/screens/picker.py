"""A list to choose one thing from, narrowed by typing."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from spine_tui.tui.panes.gate import SETTLE_SECONDS
from spine_tui.tui.text import MUTED, plain

T = TypeVar("T")
_LISTED = 200
_FEW = 2  # so few need no search


@dataclass(frozen=True)
class Choice(Generic[T]):
    label: Content
    value: T
    keywords: str = ""  # a search also looks in these


class Picker(ModalScreen[int | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back", id="back"),
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]

    def __init__(self, title: str, note: str, rows: Sequence[Choice[Any]], typed: str) -> None:
        super().__init__()
        self._rows, self._list = rows, OptionList(markup=False)
        self._query = Input(typed, "type to search", compact=True, select_on_focus=False)
        self._query.cursor_blink, self._list.can_focus = False, not rows[_FEW:] and not typed
        search = [] if self._list.can_focus else [self._query]
        self._box = Vertical(Static(plain(note, MUTED)), *search, self._list)
        self._box.border_title = plain(title)
        self._box.border_subtitle = "enter chooses · esc returns"
        self._opened_at = time.monotonic()

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        words = self._query.value.casefold().split()
        texts = (f"{row.label.plain} {row.keywords}".casefold() for row in self._rows)
        found = [at for at, text in enumerate(texts) if all(word in text for word in words)]
        options = [Option(self._rows[at].label, str(at)) for at in found[:_LISTED]]
        self._list.set_options(options or [Option(plain("Nothing matches.", MUTED), disabled=True)])
        self._list.highlighted = 0 if options else None

    def action_move(self, step: int) -> None:
        self._list.action_cursor_down() if step > 0 else self._list.action_cursor_up()

    def on_input_submitted(self) -> None:
        self._list.action_select()

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        # An Enter that was meant for the prompt must not start a download.
        if selected.option_id and time.monotonic() - self._opened_at >= SETTLE_SECONDS:
            self.dismiss(int(selected.option_id))


async def shown(app: App[Any], screen: Screen[T | None]) -> T | None:
    """Waits for a screen's result. Textual's own way works only inside one of its workers."""
    answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
    app.push_screen(screen, lambda result: None if answer.done() else answer.set_result(result))
    return await answer


async def pick(
    app: App[Any], title: str, note: str, rows: Sequence[Choice[T]], typed: str = ""
) -> T | None:
    index = await shown(app, Picker(title, note, rows, typed))
    return None if index is None else rows[index].value

"""What the main screen and a casebook's share: the panes, and the keys for reading them."""

from typing import ClassVar

from textual import events, work
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input

from spine_tui.tui.panes.history import HistoryPane
from spine_tui.tui.panes.layout import Panes
from spine_tui.tui.panes.status import StatusLine
from spine_tui.tui.screens.help import help_page


def key(keys: str, action: str, description: str, tooltip: str) -> Binding:
    name = description.lower().replace(" ", "_")
    return Binding(keys, action, description, priority=True, id=name, tooltip=tooltip)


class Finder(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,enter", "screen.find(-1)", show=False),
        Binding("down", "screen.find(1)", show=False),
    ]


class ReadingScreen(Screen[None]):
    CSS_PATH = "../app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "escape", "Cancel", "Close what is open, leave a gate for later, or stop"),
        key("f1", "help", "Help", "Keys and commands"),
        key("pageup", "page(-1)", "Page up", "Scroll the conversation back"),
        key("pagedown", "page(1)", "Page down", "Scroll it on"),
        key("ctrl+r", "start_finding", "Find", "Find text in the conversation"),
        key("f2", "pane('Grid')", "Grid", "Go to the Grid; tab goes on to the other panes"),
        key("f3", "pane('Receipts')", "Receipts", "Go to the Receipts"),
        key("f4", "pane('Ledger')", "Ledger", "Go to the Ledger"),
        key("f5", "maximise", "Maximise", "Give the focused pane the screen"),
        key("f6", "copy", "Copy", "Copy what is chosen, or the last answer or diff"),
        key("f7", "browse", "Browse", "Choose a line of the conversation, to open or copy it"),
        Binding("tab", "next(1)", show=False),
        Binding("shift+tab", "next(-1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.panes, self.status, self.finder = Panes(), StatusLine(), Finder(select_on_focus=True)
        self.finder.border_title, self.finder.cursor_blink = "Find", False

    @property
    def home(self) -> Widget:
        """Where the keys go back to."""
        raise NotImplementedError

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.panes.follow_focus(event)
        if self.focused is not self.finder and self.has_class("-finding"):
            self.remove_class("-finding")
            self.panes.reading.stop_finding()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (action == "page" and self.has_class("-in-pane"))

    def step_back(self) -> bool:
        """Closes the innermost thing that is open. False when there is none."""
        if self.focused is self.finder:
            self.set_focus(self.panes.evidence if self.panes.has_class("-evidence") else self.home)
        elif self.panes.step_back():
            pass
        elif self.maximized:
            self.minimize()
        elif self.panes.has_focus_within:
            self.set_focus(self.home)
        elif self.panes.conversation.is_scrolled:
            self.panes.conversation.follow()
        else:
            return False
        return True

    def action_escape(self) -> None:
        self.step_back()

    def action_help(self) -> None:
        self.panes.open_evidence("Help", help_page(self.active_bindings.values(), {}))

    def action_page(self, step: int) -> None:
        self.panes.reading.page(step)

    def action_browse(self) -> None:
        self.set_focus(self.panes.reading)
        self.panes.reading.action_move(-1)

    def action_pane(self, name: str) -> None:
        self.minimize()
        self.panes.go_to(name)

    def action_next(self, step: int) -> None:
        if self.panes.go_on(step):
            return
        if self.focused is not self.home:
            self.set_focus(self.home)
        elif step < 0:
            self.action_browse()
        else:
            self.panes.go_to("Timeline")

    def action_maximise(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused and self.panes.has_focus_within:
            pane = self.focused.parent
            self.maximize(pane if isinstance(pane, HistoryPane) else self.focused, container=False)

    def action_copy(self) -> None:
        reading = self.panes.reading
        whole = reading.text if reading is self.panes.evidence else reading.story.result
        text = self.get_selected_text() or (reading.chosen.text if reading.chosen else whole)
        if text:
            self.app.copy_to_clipboard(text)
        self.notify("Copied." if text else "There is nothing to copy yet.", timeout=2)

    def action_start_finding(self) -> None:
        if self.focused is self.finder:
            self.action_find(-1)
            return
        self.minimize()
        self.add_class("-finding")
        self.finder.border_subtitle = "↑ earlier · ↓ later · esc returns"
        self.set_focus(self.finder)

    def on_input_changed(self, event: Input.Changed) -> None:
        self.action_find(0)

    @work(group="find", exclusive=True)
    async def action_find(self, step: int) -> None:
        is_found = await self.panes.reading.find(self.finder.value, step)
        self.finder.border_title = "Find" if is_found else f"Find: no {'more' if step else 'match'}"

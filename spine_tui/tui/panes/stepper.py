"""Takes the prompt's place while a casebook is open, and steps through its history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Static

from spine_tui.events.recorded import Recorded
from spine_tui.tui.text import one_line


class Stepper(Static, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", "Back", id="step_back", tooltip="One event earlier"),
        Binding("right", "step(1)", "Next", id="step_on", tooltip="One event later"),
        Binding("home", "jump(False)", "First", id="first", tooltip="The first event"),
        Binding("end", "jump(True)", "Last", id="last", tooltip="The last event"),
        Binding(
            "c", "screen.take_up", "Continue", id="continue", tooltip="Import it as fresh work"
        ),
    ]

    @dataclass
    class Moved(Message):
        events: Sequence[Recorded]  # all that have happened by this step

    _events: Sequence[Recorded] = ()
    _count = 0

    def load(self, events: Sequence[Recorded]) -> None:
        self._events, self._count = events, 0
        self.action_jump(True)

    def action_jump(self, to_end: bool) -> None:
        self.action_step(len(self._events) if to_end else -len(self._events))

    def action_step(self, step: int) -> None:
        count = max(1, min(self._count + step, len(self._events)))
        if self._events and count != self._count:
            self._count = count
            self.border_title = f"Step {count} of {len(self._events)}"
            self.update(one_line(self._events[count - 1].headline))
            self.post_message(self.Moved(self._events[:count]))

"""Takes the prompt's place while a casebook is open, and steps through what matters in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Static

from spine_tui.events.recorded import GridUpdated, Recorded
from spine_tui.tui.story.story import Story
from spine_tui.tui.text import MUTED, plain


class Stepper(Static, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", "Back", id="step_back", tooltip="One step earlier"),
        Binding("right", "step(1)", "Next", id="step_on", tooltip="One step later"),
        Binding("home", "jump(False)", "Summary", id="first", tooltip="The summary"),
        Binding("end", "jump(True)", "Last", id="last", tooltip="The last step"),
        Binding(
            "c", "screen.take_up", "Continue", id="continue", tooltip="Import it as fresh work"
        ),
    ]

    @dataclass
    class Moved(Message):
        events: Sequence[Recorded]  # all that have happened by this step
        is_summary: bool

    _events: Sequence[Recorded] = ()
    _ends: Sequence[int] = ()  # how many events each step takes in
    _at = 0  # the summary comes before the first step

    def load(self, events: Sequence[Recorded]) -> None:
        story, ends = Story(), list[int]()
        for count, event in enumerate(events, 1):
            known = len(story.entries)
            story.present(event)
            if len(story.entries) > known:
                ends.append(count)
            elif ends and isinstance(event, GridUpdated):
                ends[-1] = count
        self._events, self._ends = events, [*ends[:-1], len(events)]
        self._show()

    def action_jump(self, to_end: bool) -> None:
        self.action_step(len(self._ends) * (1 if to_end else -1))

    def action_step(self, step: int) -> None:
        if (at := max(0, min(self._at + step, len(self._ends)))) != self._at:
            self._at = at
            self._show()

    def _show(self) -> None:
        at, total = self._at, len(self._ends)
        self.border_title = f"Step {at} of {total}" if at else "Summary"
        keys = "← → step · home summary · end all of it" if at else "→ steps through the story"
        self.update(plain(f"{keys} · c continues it here · ctrl+q quits", MUTED))
        self.post_message(self.Moved(self._events[: self._ends[at - 1]], not at))

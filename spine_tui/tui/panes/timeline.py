"""The Timeline pane: where the latest turn stands, whatever kind it is."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from spine_tui.events import recorded as ev
from spine_tui.events.cases import CaseOpened
from spine_tui.tui.frame import EMPTY
from spine_tui.tui.panes import evidence
from spine_tui.tui.story.progress import CaseProgress, Step, WorkProgress
from spine_tui.tui.text import MUTED, duration, lines, one_line, plain, row, wrapped

_REMEMBERED = 20  # turns, for one whose gate comes back after questions
_NAME_CELLS = 10


class Timeline(Widget, can_focus=True):
    BORDER_TITLE = "Timeline"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,up", "move(-1)", show=False),
        Binding("right,down", "move(1)", show=False),
        Binding("enter", "open", "Open", id="open", tooltip="Show what is behind it"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[str, WorkProgress | CaseProgress] = {}
        self._shown: WorkProgress | CaseProgress | None = None
        self._steps: list[Step] = []
        self._cursor = 0

    def reset(self) -> None:
        self._known = {}
        self.show("")

    def present(self, event: ev.Recorded) -> None:
        if isinstance(event, ev.WorkStarted | CaseOpened):
            kind = WorkProgress if isinstance(event, ev.WorkStarted) else CaseProgress
            recent = [*self._known.items()][-_REMEMBERED:]
            self._known = dict([*recent, (event.work_id, kind(event.work_id))])
        if progress := self._known.get(event.work_id):
            progress.apply(event)
            self.show(event.work_id)

    def show(self, work_id: str) -> None:
        self._shown = self._known.get(work_id)
        steps = self._shown.steps if self._shown else []
        if steps != self._steps:
            is_resized, self._steps = len(steps) != len(self._steps), steps
            self.refresh(layout=is_resized)

    @property
    def shows_a_case(self) -> bool:
        return isinstance(self._shown, CaseProgress)

    @property
    def in_brief(self) -> Content:
        """A glyph for each step, and the name of the one that matters now."""
        begun = [step for step in self._steps if step.style != MUTED]
        begun.sort(key=lambda step: step.glyph == "●" or step.note == "rejected")
        glyphs = Content().join(plain(step.glyph, step.style) for step in self._steps)
        for now in begun[-1:]:
            return glyphs + one_line(f"{now.name}: {now.note}".strip(": "), now.style).pad_left(1)
        return glyphs

    def render(self) -> Content:
        return lines(*self._lines(self.content_size.width))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def _lines(self, width: int) -> list[Content]:
        shown = []
        for index, step in enumerate(self._steps):
            left = plain(f"{step.glyph} {step.name:<{_NAME_CELLS}}", step.style)
            note = one_line(step.note, step.style if step.glyph == "●" else MUTED)
            took = plain(duration(step.seconds) if step.seconds >= 1 else "", MUTED)
            line = row(left + note, took, width)
            is_chosen = self.has_focus and index == self._cursor
            shown.append(line.stylize_before("on $primary 25%") if is_chosen else line)
        return shown or wrapped(plain(EMPTY["Timeline"], MUTED), width)

    def action_move(self, step: int) -> None:
        self._cursor = (self._cursor + step) % max(1, len(self._steps))
        self.refresh()

    def action_open(self) -> None:
        for step in self._steps[self._cursor :][:1]:
            if step.event:
                self.post_message(evidence.of_event(step.event))

"""The Timeline pane: where the work is among its phases."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from spine_tui.events import recorded as ev
from spine_tui.events.cases import CaseOpened
from spine_tui.events.vocabulary import Phase, Status, WorkType
from spine_tui.events.work import Work
from spine_tui.tui.case_story import CaseSteps
from spine_tui.tui.panes.evidence import EvidenceWanted
from spine_tui.tui.text import ACTIVE, ALERT, BAD, GOOD, MUTED, plain

_NAMES = {Phase.CRITIC_SPECIFY: "critic", Phase.CRITIC_PLAN: "critic"}


class Timeline(Widget, can_focus=True):
    BORDER_TITLE = "Timeline"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,up", "move(-1)", show=False),
        Binding("right,down", "move(1)", show=False),
        Binding("enter", "open", "Open", id="open"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._work: Work | None = None
        self._finished: dict[Phase, ev.PhaseFinished] = {}
        self._case: CaseSteps | None = None
        self._cursor = 0

    def reset(self) -> None:
        self._work, self._finished, self._case, self._cursor = None, {}, None, 0
        self.refresh(layout=True)

    def present(self, event: ev.Recorded) -> None:
        if isinstance(event, ev.WorkStarted) and event.work_type.uses_a_model:
            self.reset()
            self._work = Work(event.work_id)
        elif isinstance(event, CaseOpened):
            self.reset()
            self._case = CaseSteps(event.work_id)
        if self._case and event.work_id == self._case.work_id:
            self._case.apply(event)
            self.refresh(layout=True)
        if self._work and event.work_id == self._work.id:
            self._work.apply(event)
            if isinstance(event, ev.PhaseFinished):
                self._finished[event.phase] = event
            self.refresh(layout=True)

    @property
    def work_id(self) -> str | None:
        return self._work.id if self._work else None

    @property
    def _phases(self) -> tuple[Phase, ...]:
        work = self._work
        if work and work.brief and work.brief.kind == "answer":
            return ()
        return (work.work_type if work else WorkType.TASK).phases

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.content_size.width))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def _lines(self, width: int) -> list[Content]:
        steps = self._case.steps if self._case else [self._brief(), *map(self._step, self._phases)]
        parts = [plain("Timeline", "bold")] if self.screen.has_class("-narrow") else []
        for index, (glyph, name, style) in enumerate(steps):
            chosen = " reverse" if self.has_focus and index == self._cursor else ""
            parts.append(plain(f"{glyph} {name}", style + chosen))
        shown = [parts[0]]
        for part in parts[1:]:  # wrapped between steps, never inside one
            if shown[-1].cell_length + 2 + part.cell_length > width:
                shown.append(part)
            else:
                shown[-1] += "  " + part
        return shown

    def _brief(self) -> tuple[str, str, str]:
        work = self._work
        if work and work.brief:
            return "✓", work.brief.kind, GOOD
        is_due = work and work.status == Status.RUNNING and not work.artifacts
        return ("●", "brief", ACTIVE) if is_due else ("○", "brief", MUTED)

    def _step(self, phase: Phase) -> tuple[str, str, str]:
        work, name = self._work, _NAMES.get(phase, phase.value)
        if work is None:
            return "○", name, MUTED
        if work.gate and work.gate.phase == phase:
            return "●", f"{name}: your call", ALERT
        if phase in work.artifacts:
            if self._finished[phase].passed:
                return "✓", name, GOOD
            unproven = phase == Phase.VERIFY and work.verdict == "UNVERIFIED"
            return ("○", "unverified", ALERT) if unproven else ("✗", name, BAD)
        if work.phase == phase:
            return ("●", name, ACTIVE) if work.status == Status.RUNNING else ("✗", name, BAD)
        return "○", name, MUTED

    def action_move(self, step: int) -> None:
        self._cursor = (self._cursor + step) % (len(self._phases) + 1)
        self.refresh()

    def action_open(self) -> None:
        steps = [self._work.brief if self._work else None, *map(self._finished.get, self._phases)]
        if step := steps[self._cursor % len(steps)]:
            self.post_message(EvidenceWanted(step))

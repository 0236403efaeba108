"""Which of a conversation's gates are open, and which of those were left for later. Pure."""

from spine_tui.events import recorded as ev
from spine_tui.events.brief import KindChosen
from spine_tui.events.steps import HunksChosen, PlanEdited

_SETTLING = (ev.GateAnswered, ev.StatusChanged, ev.Restarted, PlanEdited, HunksChosen, KindChosen)


class WaitingGates:
    def __init__(self) -> None:
        self._open: dict[str, ev.GateOpened] = {}  # by work, oldest first
        self._left: set[str] = set()
        self.latest_task: str | None = None

    def present(self, event: ev.Recorded) -> None:
        if isinstance(event, (ev.GateOpened, *_SETTLING)):
            self._open.pop(event.work_id, None)
            self._left.discard(event.work_id)
        if isinstance(event, ev.GateOpened):
            self._open[event.work_id] = event
        elif isinstance(event, ev.WorkStarted) and event.work_type.phases:
            self._left.update(self._open)
            self.latest_task = event.work_id

    @property
    def due(self) -> ev.GateOpened | None:
        return next((g for key, g in reversed(self._open.items()) if key not in self._left), None)

    @property
    def latest(self) -> ev.GateOpened | None:
        return self.due or next(reversed(self._open.values()), None)

    def leave(self) -> None:
        if gate := self.due:
            self._left.add(gate.work_id)

    def take_up(self) -> None:
        if gate := self.latest:
            self._left.discard(gate.work_id)

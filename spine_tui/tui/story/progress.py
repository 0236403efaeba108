"""A turn's steps, as the Timeline lists them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from spine_tui.events import cases
from spine_tui.events import recorded as ev
from spine_tui.events.steps import ModelCalledTools
from spine_tui.events.vocabulary import Phase, Status, WorkType
from spine_tui.events.work import Work
from spine_tui.tui.story.outcomes import state_of
from spine_tui.tui.text import ACTIVE, ALERT, BAD, GOOD, MUTED, counted

_CRITICISED = {Phase.CRITIC_SPECIFY: Phase.SPECIFY, Phase.CRITIC_PLAN: Phase.PLAN}
_KINDS = {"answer": "a question", "repair": "make failing tests pass", "change": "a change"}
_CASE_STEPS = ("problem", "causes", "questions", "fix", "confirm")


@dataclass(frozen=True)
class Step:
    name: str
    glyph: str = "○"
    style: str = MUTED
    note: str = ""
    seconds: float = 0
    event: ev.Recorded | None = None


class WorkProgress:
    def __init__(self, work_id: str) -> None:
        self._work, self._calls = Work(work_id), 0
        self._began: dict[Phase, str] = {}
        self._finished: dict[Phase, ev.PhaseFinished] = {}

    def apply(self, event: ev.Recorded) -> None:
        self._work.apply(event)
        if isinstance(event, ev.PhaseStarted):
            self._began[event.phase] = event.at
        elif isinstance(event, ev.PhaseFinished):
            self._finished[event.phase] = event
        elif isinstance(event, ModelCalledTools):
            self._calls += len(event.calls)

    @property
    def steps(self) -> list[Step]:
        work = self._work
        if not work.work_type.uses_a_model:
            name = "run" if work.work_type == WorkType.COMMAND else "edit"
            is_done = work.status in (Status.COMPLETED, Status.APPROVED)
            return [Step(name, "✓", GOOD, work.reason) if is_done else self._stopped_at(name)]
        if not work.brief:  # also of work from before there were briefs
            phases = work.work_type.phases if work.artifacts else ()
            return [*map(self._phase, phases)] or [self._stopped_at("brief")]
        brief = Step("brief", "✓", GOOD, _KINDS[work.brief.kind], event=work.brief)
        if work.brief.kind != "answer":
            return [brief, *map(self._phase, work.work_type.phases), *self._afterwards()]
        looked = [Step("look", "✓", GOOD, counted(self._calls, "tool call"))] * bool(self._calls)
        answered = Step("answer", "✓", GOOD, "nothing was changed", work.seconds, work.answer)
        return [brief, *looked, answered if work.answer else self._stopped_at("answer")]

    def _stopped_at(self, name: str) -> Step:
        glyph, word, style = state_of(self._work.status)
        if self._work.status in (Status.RUNNING, Status.PENDING):
            return Step(name, "●", ACTIVE)
        return Step(name, glyph, style, word)

    def _phase(self, phase: Phase) -> Step:
        work, name = self._work, "critic" if phase in _CRITICISED else phase.value
        ended = self._finished.get(phase) if phase in work.artifacts else None
        is_held = work.gate or work.status == Status.REJECTED
        # A critic's gate is about the phase before it.
        held_at = _CRITICISED.get(work.phase, work.phase) if is_held and work.phase else None
        if held_at == phase or (work.phase == phase and not ended):
            return replace(self._stopped_at(name), event=ended)
        if ended is None:
            return Step(name)
        glyph, style = ("✓", GOOD) if ended.passed else ("✗", BAD)
        if phase == Phase.VERIFY and work.verdict == "UNVERIFIED":
            glyph, style = "○", ALERT
        note = "no objection" if phase in _CRITICISED and ended.passed else ended.summary
        if phase == Phase.VERIFY:
            note = {"VERIFIED": "proved", "UNVERIFIED": "unverified"}.get(work.verdict or "", note)
        return Step(name, glyph, style, note, _between(self._began.get(phase), ended.at), ended)

    def _afterwards(self) -> list[Step]:
        return [Step("undone", "·", ALERT)] if self._work.undone else []


class CaseProgress:
    def __init__(self, work_id: str) -> None:
        self._at, self._unresolved = 1, False
        self._notes: dict[str, str] = {}

    def apply(self, event: ev.Recorded) -> None:
        if isinstance(event, cases.CausesProposed):
            self._notes["causes"] = f"{event.first + len(event.causes) - 1} proposed"
        elif isinstance(event, cases.QuestionAsked):
            self._at, self._unresolved = 3 if event.kind == "fix" else 2, False
            self._notes["questions"] = f"{event.question} asked"
        elif isinstance(event, cases.CaseClosed):
            self._unresolved = event.status == "unresolved"
            self._at = self._at if self._unresolved else len(_CASE_STEPS)

    @property
    def steps(self) -> list[Step]:
        noted = [Step(name, note=self._notes.get(name, "")) for name in _CASE_STEPS]
        done = [replace(step, glyph="✓", style=GOOD) for step in noted[: self._at]]
        for step in noted[self._at : self._at + 1]:
            stuck = replace(step, style=ALERT, note="unresolved")
            done.append(stuck if self._unresolved else replace(step, glyph="●", style=ACTIVE))
        return done + noted[self._at + 1 :]


def _between(start: str | None, end: str) -> float:
    with suppress(ValueError, TypeError):  # a casebook may hold anything
        return (datetime.fromisoformat(end) - datetime.fromisoformat(start or end)).total_seconds()
    return 0

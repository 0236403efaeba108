"""Notices a tool loop that is going nowhere. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from spine_tui.events.steps import ModelCalledTools, ModelTold, Talk, ToolAnswered
from spine_tui.llm.profile import Profile
from spine_tui.llm.provider import ToolCall

_NUDGES = 2
_REPEATS = 3
_TEMPERATURE = 0.3
_SHIFTS = (0.0, -0.15, 0.15)

Exchange = tuple[ToolCall, ToolAnswered]


@dataclass(frozen=True)
class Limits:
    rounds: int
    rounds_without_edit: int | None
    hurries: bool = False  # one repeated call is enough to ask for the answer
    one_edit: bool = False  # each edit goes to the judge, without waiting for closing words

    @classmethod
    def of(cls, profile: Profile, *, one_edit: bool = False) -> "Limits":
        return cls(profile.rounds, profile.rounds_without_edit, one_edit=one_edit)


ANSWER_NOW = "Answer now, from what you have seen."


def exchanges(history: Sequence[Talk]) -> list[Exchange]:
    calls, found = {}, []
    for step in history:
        if isinstance(step, ModelCalledTools):
            calls = {call.id: call for call in step.calls}
        elif isinstance(step, ToolAnswered) and step.call_id in calls:
            found.append((calls[step.call_id], step))
    return found


def reason_to_stop(history: Sequence[Talk], limits: Limits) -> str | None:
    history = _since_steered(history)
    if _cycles(history) >= _REPEATS:
        return "The model kept making the same call."
    if _rounds(history) >= limits.rounds:
        return f"The model used all {limits.rounds} rounds."
    idle = _rounds(_since_edit(history))
    if limits.rounds_without_edit and idle >= limits.rounds_without_edit:
        return f"The model went {idle} rounds without an edit."
    latest = [step for step in history if not isinstance(step, ToolAnswered)][-2 * _NUDGES - 2 :]
    silent = sum(isinstance(step, ModelCalledTools) and not step.calls for step in latest)
    return "The model stopped calling tools." if silent > _NUDGES else None


def nudge(history: Sequence[Talk], limits: Limits) -> str | None:
    history = _since_steered(history)
    if not history or isinstance(history[-1], ModelTold):
        return None
    if _cycles(history) == _REPEATS - 1:
        if limits.hurries:
            return ANSWER_NOW
        return "You are repeating yourself, and the result will not change. Do something else."
    idle, limit = _rounds(_since_edit(history)), limits.rounds_without_edit
    if limit and idle >= limit - _NUDGES:
        return "You have read enough. Make an edit now, or answer."
    return ANSWER_NOW if _rounds(history) == limits.rounds - 1 else None


def failures_in_a_row(history: Sequence[Talk], tool: str) -> int:
    results = [answer.ok for call, answer in exchanges(history) if call.name == tool]
    return [*reversed(results), True].index(True)


def temperature(history: Sequence[Talk]) -> float:
    """Down, up, then back: each refusal shifts it, so that the same answer does not return."""
    refusals = sum(isinstance(s, ModelTold) and s.why in ("verdict", "nudge") for s in history)
    return round(_TEMPERATURE + _SHIFTS[refusals % len(_SHIFTS)], 2)


def _cycles(history: Sequence[Talk]) -> int:
    """How often the last call, or the last pair of calls, has been made in a row."""
    made = [(call.name, call.arguments) for call, _ in exchanges(history)]
    runs = [
        times
        for size in (1, 2)
        for times in range(1, _REPEATS + 1)
        if len(made) >= size * times and made[-size * times :] == made[-size:] * times
    ]
    return max(runs, default=0)


def _rounds(history: Sequence[Talk]) -> int:
    return sum(isinstance(step, ModelCalledTools) for step in history)


def _since_edit(history: Sequence[Talk]) -> Sequence[Talk]:
    edits = (
        i for i, s in enumerate(history) if isinstance(s, ToolAnswered) and s.draft is not None
    )
    return history[max(edits, default=-1) + 1 :]


def _since_steered(history: Sequence[Talk]) -> Sequence[Talk]:
    steers = (i for i, s in enumerate(history) if isinstance(s, ModelTold) and s.why == "steer")
    return history[max(steers, default=-1) + 1 :]

"""The earlier turns of a conversation, as a model is shown them. Each turn is a piece of work."""

from dataclasses import dataclass

from spine_tui.context.packs import clip, fenced
from spine_tui.events.artifacts import Target
from spine_tui.events.log import Log
from spine_tui.events.recorded import ModelReplied
from spine_tui.events.steps import Compacted, ModelCalledTools, ModelTold, Talk, ToolAnswered
from spine_tui.events.stored import KINDS
from spine_tui.events.vocabulary import Phase, Status, WorkType
from spine_tui.events.work import Work
from spine_tui.llm.provider import Message
from spine_tui.workflow.report import files_changed

_MAX_TURNS = 200
_MAX_PLAIN_TURNS = 12  # with no transcript among them; a small model is shown fewer still
_TOLD_TURNS = 3
_SHORT, _MEDIUM, _LONG = 150, 600, 2400  # characters


@dataclass(frozen=True)
class Conversation:
    turns: tuple[Work, ...] = ()  # oldest first

    @classmethod
    async def before(cls, log: Log, work: Work) -> "Conversation":
        """Back to the last summary, which stands for all that came earlier."""
        turns, follows = list[Work](), work.follows
        cut = work.compactions.get(work.main_talk)
        light = [kind for kind in KINDS if kind is not ModelReplied]
        while follows and len(turns) < _MAX_TURNS:
            turn = Work.of(follows, await log.events(work_id=follows, kinds=light if turns else ()))
            turns, follows = [turn, *turns], turn.follows
            cut = cut or turn.compactions.get(turn.main_talk)
            if cut and any(step.id == cut.summed_through for step in _steps(turn)):
                break
            if len(turns) >= _MAX_PLAIN_TURNS and not any(each.transcript for each in turns):
                break
        return cls(tuple(turns))

    @property
    def steps(self) -> list[Talk]:
        return [step for turn in self.turns for step in _steps(turn)]

    @property
    def compacted(self) -> Compacted | None:
        cuts = (turn.compactions.get(turn.main_talk) for turn in reversed(self.turns))
        return next(filter(None, cuts), None)

    @property
    def gists(self) -> dict[str, str]:
        """A line for each turn, by the id of its first step."""
        return {_steps(turn)[0].id: _gist(turn) for turn in self.turns}

    @property
    def last_request(self) -> str:
        return _request(self.turns[-1]) if self.turns else ""

    @property
    def topic(self) -> str:
        """The last question and its answer, which "fix that" is about."""
        last = self.turns[-1] if self.turns else None
        return f"{_request(last)}\n{_words(last)}" if last and last.answer else ""

    def told(self, *, in_full: bool) -> str:
        """For a prompt with no transcript. `in_full` adds the last diff and the last output."""
        recent = self.turns[-_TOLD_TURNS:]
        changed = [turn for turn in recent if _outcome(turn)]
        detailed = [*changed[-1:], *recent[-1:]] if in_full else []
        lines = (
            f"- {clip(_request(turn), _MEDIUM)}\n{_outcome(turn, 2 * _MEDIUM) or _words(turn)}"
            if any(turn is each for each in detailed)
            else f"- {_gist(turn)}"
            for turn in recent
        )
        return "\n".join(["Earlier (already dealt with):", *lines, "Now:"]) if recent else ""

    @property
    def targets(self) -> tuple[Target, ...]:
        """What "it" is likely to mean."""
        for turn in reversed(self.turns[-_TOLD_TURNS:]):
            if best := turn.best:
                return (Target(path=best.target.path, symbol=best.target.symbol),)
            if turn.answer and turn.answer.places:
                return turn.answer.places
            if turn.gate and Phase.PLAN in turn.artifacts:
                return tuple(t for part in turn.plan.feature_slices for t in part.targets[:1])
        return ()

    @property
    def last_prompt(self) -> tuple[Message, ...]:
        """Of an answer, with that answer, as the model's cache holds it."""
        is_whole = self.turns and self.turns[-1].answer and not self.turns[-1].compactions
        last = self.turns[-1].last_reply if is_whole else None
        return (*last.messages, Message("assistant", last.text)) if last else ()


def _steps(turn: Work) -> list[Talk]:
    first = turn.latest["work_started"]
    steps = [*turn.transcript] or [ModelTold(id=first, talk="", text=_request(turn), why="request")]
    if turn.answer and not turn.transcript:
        steps.append(ModelCalledTools(id=f"{first}/said", talk="", text=_words(turn), calls=()))
    called = max((i for i, s in enumerate(steps) if isinstance(s, ModelCalledTools)), default=0)
    answered = {step.call_id for step in steps[called:] if isinstance(step, ToolAnswered)}
    for call in last.calls if isinstance(last := steps[called], ModelCalledTools) else ():
        if call.id not in answered:  # servers refuse a call that has no result
            name = f"{first}/{call.id}"
            steps.append(
                ToolAnswered(id=name, talk="", call_id=call.id, output="Not run.", ok=False)
            )
    # Its own calls show a change that only the edit tools made.
    calls = [
        call.name for s in turn.transcript if isinstance(s, ModelCalledTools) for call in s.calls
    ]
    is_shown = turn.main_talk in turn.talks and "bash" not in calls and not turn.compactions
    if outcome := _ending(turn) if is_shown and not turn.answer else _outcome(turn):
        steps.append(ModelTold(id=f"{first}/end", talk="", text=outcome, why="verdict"))
    return steps


def _request(turn: Work) -> str:
    is_command = turn.work_type == WorkType.COMMAND
    return f"I ran `{turn.task}`." if is_command else "\n".join([turn.task, *turn.feedback])


def _words(turn: Work) -> str:
    return clip(turn.answer.text if turn.answer else turn.said, _MEDIUM)


def _outcome(turn: Work, room: int = _LONG) -> str:
    if turn.work_type == WorkType.COMMAND:
        return f"It gave ({turn.reason}):\n{fenced(clip(turn.output.strip(), room), '')}"
    if turn.status == Status.ANSWERED:
        return ""
    if not (files_changed(turn) and turn.best):
        return _ending(turn)
    return f"{_ending(turn)}\n{fenced(clip(turn.best.diff.rstrip(), room), '')}"


def _ending(turn: Work) -> str:
    if turn.undone:
        return "The user undid that change."
    changed = ", ".join(files_changed(turn)) or "no file"
    if gate := turn.gate:
        waits = f"That has changed {changed} so far, and waits for the user: {gate.question}"
        return clip("\n".join([waits, *gate.details]), _MEDIUM)
    return f"That ended as {turn.status}, and changed {changed}."


def _gist(turn: Work) -> str:
    result = _words(turn) if turn.answer else _ending(turn)
    result = turn.reason if turn.work_type == WorkType.COMMAND else result
    return " → ".join(" ".join(text.split())[:_SHORT] for text in (_request(turn), result))

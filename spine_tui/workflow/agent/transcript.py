"""A tool loop's steps as the turns of a prompt. Pure.

Each request extends the last. Only a compaction changes what came before, and it frees enough room
that the next one is far off.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spine_tui.context.budget import Piece
from spine_tui.context.packs import clip, fenced
from spine_tui.events.steps import Compacted, ModelCalledTools, ModelTold, Talk, ToolAnswered
from spine_tui.llm.calls import parsed_arguments
from spine_tui.llm.provider import Message
from spine_tui.workflow.agent.watchdog import exchanges

_SUMMED_UP_CALLS = 30
_SHORT_RESULT = 800
_DROPPED = "[Dropped to save room.]"


@dataclass(frozen=True)
class Essentials:
    """What a summary must keep."""

    standing: Sequence[Piece]
    request: str  # with its brief
    diff: str


def last_round(history: Sequence[Talk]) -> int:
    return max((i for i, s in enumerate(history) if isinstance(s, ModelCalledTools)), default=0)


def visible(steps: Sequence[Talk], cut: Compacted | None) -> list[Talk]:
    if cut is None:
        return [*steps]
    summed, dropped = _after(steps, cut.summed_through), _after(steps, cut.dropped_through)
    summary = [ModelTold(talk=cut.talk, text=cut.summary, why="request")] * bool(cut.summary)
    return [*summary, *map(_without_output, steps[summed:dropped]), *steps[max(summed, dropped) :]]


def turns(steps: Sequence[Talk], reminder: str) -> list[tuple[Message, Piece]]:
    newest, last_call, found = last_round(steps), "", []
    for index, step in enumerate(steps):
        if isinstance(step, ModelCalledTools):
            last_call = step.calls[-1].id if step.calls else ""
            text = step.text if step.calls else step.text or "(nothing)"
            found.append((Message("assistant", "", step.calls), Piece("its reply", (text,))))
        elif isinstance(step, ToolAnswered):
            ending = reminder if step.call_id == last_call else ""
            forms = [step.output, *[clip(step.output, _SHORT_RESULT)] * (index > newest)]
            piece = Piece(f"tool result {index}", (*dict.fromkeys(f + ending for f in forms),))
            found.append((Message("tool", "", call_id=step.call_id), piece))
        elif isinstance(step, ModelTold):
            found.append((Message("user", ""), Piece(f"the {step.why}", (step.text,))))
    return found


def text_of(steps: Sequence[Talk]) -> str:
    return "\n".join(map(_text, steps))


def without_old_output(steps: Sequence[Talk], cut: Compacted, excess: int) -> Compacted:
    """Oldest first, until that many characters are freed."""
    first = max(_after(steps, cut.dropped_through), _after(steps, cut.summed_through))
    for step in steps[first : last_round(steps)]:
        if excess > 0 and (freed := len(_text(step)) - len(_text(_without_output(step)))):
            cut, excess = cut.model_copy(update={"dropped_through": step.id}), excess - freed
    return cut


def end_of_summary(steps: Sequence[Talk], cut: Compacted, excess: float) -> int:
    """Where the steps that stay begin. It is never between a call and its results."""
    end = _after(steps, cut.summed_through)
    asked = (i for i, step in enumerate(steps) if is_opening(step))
    newest = max(last_round(steps), *asked, 0)
    while end < newest and (excess > 0 or isinstance(steps[end], ToolAnswered)):
        excess, end = excess - len(_text(_without_output(steps[end]))), end + 1
    return end


def summed_up(
    steps: Sequence[Talk],
    cut: Compacted,
    end: int,
    gists: Mapping[str, str],
    essentials: Essentials,
    room: int,
) -> Compacted:
    """With a summary in place of `steps[:end]`. `room` is the prompt's, in characters."""
    fresh = (gists.get(step.id) for step in steps[_after(steps, cut.summed_through) : end])
    earlier = [*cut.turns, *filter(None, fresh)]
    while sum(map(len, earlier)) > room // 6:
        del earlier[min(1, len(earlier) - 1)]  # the first message often sets the goal
    parts = [
        next((form for form in piece.forms if len(form) <= room // 8), piece.forms[-1])
        for piece in essentials.standing
    ]
    parts += ["\n- ".join(["Earlier in this conversation:", *earlier])] * bool(earlier)
    start = max((i for i, step in enumerate(steps) if is_opening(step)), default=0)
    if start < end:
        parts += [essentials.request, _progress(steps[start:end])]
        diff = fenced(clip(essentials.diff, room // 4), "")
        parts += [f"Your changes so far:\n{diff}"] * bool(essentials.diff)
    summary = "\n\n".join(filter(None, parts))
    changes = {"summed_through": steps[end - 1].id, "turns": (*earlier,), "summary": summary}
    return cut.model_copy(update=changes)


def _progress(steps: Sequence[Talk]) -> str:
    done, to_do = [], ""
    for call, answer in exchanges(steps):
        if call.name == "todo" and answer.ok:
            to_do = f"\nYour list:\n{answer.output}"
        elif call.name == "ask_user" and answer.ok:
            done.append(f"asked {call.arguments}, and was told: {answer.output}")
        else:
            first = "".join(str(value)[:60] for value in [*parsed_arguments(call).values()][:1])
            done.append(f"{call.name} {first}{'' if answer.ok else ' (failed)'}")
    return f"Done so far: {'; '.join(done[-_SUMMED_UP_CALLS:])}{to_do}" if done or to_do else ""


def is_opening(step: Talk) -> bool:
    return isinstance(step, ModelTold) and step.opens


def _after(steps: Sequence[Talk], step_id: str) -> int:
    return next((i + 1 for i, step in enumerate(steps) if step_id and step.id == step_id), 0)


def _without_output(step: Talk) -> Talk:
    is_long = isinstance(step, ToolAnswered) and len(step.output) > 4 * len(_DROPPED)
    return step.model_copy(update={"output": _DROPPED}) if is_long else step


def _text(step: Talk) -> str:
    if isinstance(step, ModelCalledTools):
        return step.text + "".join(call.arguments for call in step.calls)
    return step.output if isinstance(step, ToolAnswered) else getattr(step, "text", "")

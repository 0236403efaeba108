"""A tool loop's steps as the turns of a prompt. Each request extends the last. Pure."""

from collections.abc import Sequence

from spine_tui.context.budget import Need, Piece
from spine_tui.context.packs import clip
from spine_tui.events.steps import ModelCalledTools, ModelTold, Talk, ToolAnswered
from spine_tui.llm.calls import parsed_arguments
from spine_tui.llm.provider import Message
from spine_tui.workflow.agent.watchdog import exchanges

_SUMMED_UP_CALLS = 30
_SHORT_RESULT = 800


def last_round(history: Sequence[Talk]) -> int:
    return max((i for i, s in enumerate(history) if isinstance(s, ModelCalledTools)), default=0)


def turns(history: Sequence[Talk], reminder: str) -> tuple[tuple[Message, Piece], ...]:
    newest, last_call, found = last_round(history), "", []
    for index, step in enumerate(history):
        if isinstance(step, ModelCalledTools):
            last_call = step.calls[-1].id if step.calls else ""
            text = step.text if step.calls else step.text or "(nothing)"
            found.append((Message("assistant", "", step.calls), Piece("its reply", (text,))))
        elif isinstance(step, ToolAnswered):
            ending = reminder if step.call_id == last_call else ""
            old = index < newest
            short = "[Dropped to save room.]" if old else clip(step.output, _SHORT_RESULT) + ending
            forms = (step.output + ending, short)
            need = Need.OLD_OUTPUT if old else Need.EVIDENCE
            piece = Piece(f"tool result {index}", forms[: 1 + (len(short) < len(forms[0]))], need)
            found.append((Message("tool", "", call_id=step.call_id), piece))
        elif isinstance(step, ModelTold):
            found.append((Message("user", ""), Piece(f"the {step.why}", (step.text,))))
    return tuple(found)


def summary(history: Sequence[Talk]) -> list[Piece]:
    """Stands in for steps that no longer fit. Notes and the user's words are kept whole."""
    done, kept = [], [s.text for s in history if isinstance(s, ModelTold) and s.why == "steer"]
    for call, answer in exchanges(history):
        values = [str(value) for value in parsed_arguments(call).values()]
        if call.name == "inject_context":
            kept.append(": ".join(values))
        else:
            done.append(f"{call.name} {''.join(values[:1])[:60]}{'' if answer.ok else ' (failed)'}")
    lines = [f"Done so far: {'; '.join(done[-_SUMMED_UP_CALLS:])}", *kept]
    return [Piece("earlier steps", ("\n".join(lines),))] if history else []

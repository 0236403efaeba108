"""What a person says to waiting work, checked and turned into events. Pure."""

from dataclasses import dataclass

from pydantic import ValidationError

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.artifacts import Plan
from spine_tui.events.steps import PlanEdited
from spine_tui.events.vocabulary import Answer, Phase, Scope
from spine_tui.events.work import Work
from spine_tui.workflow.gates import artifact_problem
from spine_tui.workflow.planning.slicing import without_slice

MAX_TASK_CHARACTERS = 100_000


@dataclass(frozen=True)
class Decision:
    answer: Answer
    feedback: str = ""
    scope: Scope | None = None
    gate_id: str | None = None  # given, it counts only for that gate


@dataclass(frozen=True)
class PlanChange:
    written: bytes | None = None  # a whole plan, as JSON
    dropped: tuple[str, ...] = ()


def checked_text(text: str, what: str) -> str:
    text = text.strip().removeprefix("\ufeff").strip()
    if not text:
        example = "ls" if what == "command" else "The tests fail. Fix the bug."
        raise SpineError(f'The {what} is empty. Say what to do, such as "{example}"')
    if len(text) > MAX_TASK_CHARACTERS:
        raise SpineError(
            f"The {what} is over the limit of {MAX_TASK_CHARACTERS:,} characters. "
            "Put long material in a file and mention it as @path."
        )
    return text


def answered(work: Work, decision: Decision) -> ev.GateAnswered:
    gate = work.gate
    if gate is None:
        raise SpineError(f"Work {work.id} is {work.status}, and waits for no answer.")
    if decision.gate_id not in (None, gate.id):
        raise SpineError(f"That question was already answered; work {work.id} has moved on.")
    if decision.answer not in gate.answers:
        raise SpineError(
            f"There is nothing to {decision.answer} here: {work.reason} "
            f"The answers are {' and '.join(gate.answers)}."
        )
    scope = None
    if gate.permission and decision.answer == "approve":
        scope = decision.scope or gate.permission.scopes[0]
        if scope not in gate.permission.scopes:
            raise SpineError(f"This can be approved only: {', '.join(gate.permission.scopes)}.")
    feedback = checked_text(decision.feedback, "feedback") if decision.feedback else ""
    return ev.GateAnswered(gate_id=gate.id, answer=decision.answer, feedback=feedback, scope=scope)


def plan_to_edit(work: Work) -> Plan:
    if work.gate is None or Phase.PLAN not in work.artifacts:
        raise SpineError(f"Work {work.id} is not waiting with a plan, so there is none to change.")
    return work.plan


def plan_edited(work: Work, change: PlanChange) -> PlanEdited:
    plan = plan_to_edit(work)
    if change.written is not None:
        try:
            plan = Plan.model_validate_json(change.written.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise SpineError("The plan is not UTF-8 text. Save it as that.") from error
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the file"
            raise SpineError(f"The plan cannot be used. {where}: {first['msg']}.") from error
    for wanted in change.dropped:
        ids = {part.id.lower(): part.id for part in plan.feature_slices}
        if wanted.lower() not in ids:
            raise SpineError(f"There is no slice {wanted}. The plan has {', '.join(ids.values())}.")
        plan = without_slice(plan, ids[wanted.lower()])
    if not plan.feature_slices:
        raise SpineError("That would leave no slice. Reject the work instead.")
    if problem := artifact_problem(plan):
        raise SpineError(f"The plan cannot be used. {problem}")
    # The files that the person lists are the ones that count.
    parts = tuple(
        part.model_copy(
            update={"targets": tuple(t for t in part.targets if t.path in part.target_files)}
        )
        for part in plan.feature_slices
    )
    return PlanEdited(plan=plan.model_copy(update={"author": "person", "feature_slices": parts}))

"""The state machine: from the work so far to its next step. Pure."""

from enum import Enum, auto

from spine_tui.events.artifacts import Critique
from spine_tui.events.recorded import Recorded, StatusChanged
from spine_tui.events.steps import GapsPlanned, Revised
from spine_tui.events.vocabulary import Phase, Status, WorkType
from spine_tui.events.work import Work
from spine_tui.policy.effects import Posture
from spine_tui.workflow import gates
from spine_tui.workflow.gaps import gap_plan


class Action(Enum):
    RUN_COMMAND = auto()
    BRIEF = auto()
    ANSWER = auto()
    ROLL_BACK = auto()
    LAND_BEST = auto()


# A phase is run, and an event is simply recorded. None means that there is nothing to do now.
Step = Phase | Action | Recorded | None


def next_step(work: Work, posture: Posture) -> Step:
    if work.status != Status.RUNNING:
        return None
    if work.edits and not keeps_edits(work):
        return Action.ROLL_BACK
    if work.decision == "reject":
        return StatusChanged(status=Status.REJECTED, reason="You rejected it.")
    if work.work_type == WorkType.COMMAND:
        return Action.RUN_COMMAND
    if work.brief is None and Phase.VERIFY not in work.artifacts:
        return Action.BRIEF
    if work.brief and work.brief.kind == "answer":
        return Action.ANSWER
    return _in_phases(work, posture)


def _in_phases(work: Work, posture: Posture) -> Step:
    previous = None
    for phase in work.work_type.phases:
        if phase not in work.artifacts:
            return _enter(work, phase, previous, posture)
        critique = work.artifacts[phase]
        if isinstance(critique, Critique):
            if critique.status == "NEEDS_REVISION" and previous:
                return Revised(phase=previous, critique=critique)
            if critique.status != "PASSED" and not critique.by_model:
                return gates.blocked(phase, critique.reason, *critique.suggestions)
            waits = work.work_type.reviewed or critique.status != "PASSED"
            if waits and phase not in work.approved_phases:
                return gates.critic(work, phase)
        previous = phase
    return _conclude(work)


def keeps_edits(work: Work) -> bool:
    """Edits stay in the files only once verify has passed them on, or a person has taken them."""
    if work.decision:
        return work.decision == "approve"
    return work.verdict in ("VERIFIED", "UNVERIFIED")


def _enter(work: Work, phase: Phase, previous: Phase | None, posture: Posture) -> Step:
    if previous and (problem := gates.artifact_problem(work.artifacts[previous])):
        return gates.blocked(previous, problem)
    if phase in (Phase.IMPLEMENT, Phase.VERIFY) and posture.read_only:
        return gates.plan_only(work, posture)
    return phase


def _conclude(work: Work) -> Step:
    if work.verdict == "VERIFIED":
        attended = work.run is not None and work.run.attended
        if work.work_type.reviewed and attended and work.decision is None:
            return gates.keep(work)
        return StatusChanged(status=Status.COMPLETED, reason=gates.verification_summary(work))
    if work.decision is None:
        gaps = gap_plan(work) if work.verdict == "FAILED" and not work.whole else None
        return GapsPlanned(artifact=gaps) if gaps else gates.review(work)
    if not work.edits:
        return Action.LAND_BEST
    return StatusChanged(status=Status.APPROVED, reason=_accepted(work))


def _accepted(work: Work) -> str:
    fails = work.proof and work.proof.is_known_to_fail
    verdict = f"You accepted the change. It {'fails its checks' if fails else 'is unverified'}."
    proof = work.proof and work.proof.model_copy(update={"verdict": verdict})
    return "\n".join(proof.lines_naming()) if proof else verdict

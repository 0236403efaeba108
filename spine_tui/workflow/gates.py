"""What each gate checks, and what it puts to a person. Pure."""

from collections import Counter
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter

from spine_tui.events.artifacts import (
    Critique,
    PhaseArtifact,
    Plan,
    Slice,
    Specification,
    Verification,
)
from spine_tui.events.recorded import GateOpened, Permission
from spine_tui.events.vocabulary import Phase
from spine_tui.events.wording import from_the_model
from spine_tui.events.work import Work
from spine_tui.policy.effects import Posture
from spine_tui.workflow.report import files_changed

_MIN_ARTIFACT_CHARACTERS = 50
_NEEDED_FIELDS = "id", "title", "target_files", "execution_requirements", "acceptance_criteria"
_UNDO_LIMIT = (
    "Undo covers the project's files only: not .git, dependencies, build output, large data, "
    "or anything outside."
)
_UNCONFINED = (
    "That code could read, change or send any file of yours. "
    "`spine-tui doctor` says how to get a sandbox."
)


def artifact_problem(artifact: PhaseArtifact) -> str | None:
    written = artifact.model_dump_json(exclude={"kind"}, exclude_defaults=True)
    if len(written) < _MIN_ARTIFACT_CHARACTERS:
        return f"The {artifact.kind} is too short to work from."
    return _plan_problem(artifact) if isinstance(artifact, Plan) else None


def _plan_problem(plan: Plan) -> str | None:
    if not plan.feature_slices:
        return " ".join(plan.risks) or "The plan has no slice."
    ids = Counter(part.id for part in plan.feature_slices)
    for part in plan.feature_slices:
        if "/" in part.id:
            return f"The slice id {part.id} has a slash."
        if ids[part.id] > 1:
            return f"Two slices have the id {part.id}."
        for name in _NEEDED_FIELDS:
            if not getattr(part, name):
                return f"Slice {part.id} has no {name}."
        if unknown := set(part.dependencies) - ids.keys():
            return f"Slice {part.id} depends on the unknown slice {min(unknown)}."
    try:
        TopologicalSorter({part.id: part.dependencies for part in plan.feature_slices}).prepare()
    except CycleError as error:
        return f"Slices depend on each other in a cycle: {' → '.join(error.args[1])}."
    return None


def crosses_boundary(path: str, specification: Specification) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in specification.hard_boundaries)


def verification_summary(work: Work) -> str:
    return work.artifact(Phase.VERIFY, Verification).summary


def permission(work: Work, wanted: Permission, reason: str, confined: bool) -> GateOpened:
    where = "In the sandbox" if confined else "No sandbox"
    limit = "" if wanted.is_check else f" {_UNDO_LIMIT}"
    question = "Run the project's checks?" if wanted.is_check else "Run this command?"
    if wanted.unconfined:
        question, limit = "Run the project's checks with no sandbox?", f" {_UNCONFINED}"
    return GateOpened(
        kind="permission",
        phase=work.phase,
        question=question,
        details=(*(f"$ {c}" for c in (wanted.command, *wanted.also)), f"{where}; {reason}.{limit}"),
        answers=("approve", "reject"),
        permission=wanted,
    )


def question(work: Work, text: str) -> GateOpened:
    return GateOpened(
        kind="question",
        phase=work.phase,
        question="The model asks",
        details=(text,),
        answers=("reject", "rework"),
    )


def critic(work: Work, phase: Phase) -> GateOpened:
    critique = work.artifact(phase, Critique)
    findings = f"Critic: {' '.join((critique.reason, *critique.suggestions))}"
    if phase == Phase.CRITIC_PLAN:
        question, details = "Approve the plan?", _plan_details(work)
    else:
        specification = work.artifact(Phase.SPECIFY, Specification)
        question = "Approve the specification?"
        details = (f"Goal: {specification.title}", *specification.objectives)
        details += specification.requirements if specification.by_model else ()
    return GateOpened(
        kind="critic" if critique.status == "PASSED" else "objection",
        phase=phase,
        question=question if critique.status == "PASSED" else "Go on against the critic?",
        details=(*details, findings) if critique.status == "PASSED" else (findings, *details),
        diff=work.test.diff if work.test else "",
    )


def _plan_details(work: Work) -> tuple[str, ...]:
    plan = work.plan
    if len(plan.feature_slices) == 1:
        others = "; others if need be" if plan.open_scope else ""
        changes = [f"May change: {_places(plan.feature_slices[0])}{others}"]
    else:
        changes = [f"{part.id} {part.title}: {_places(part)}" for part in plan.feature_slices]
    forbidden = work.brief.forbidden if work.brief else ()
    changes += [f"Must not change: {', '.join(forbidden)}"] * bool(forbidden)
    return *changes, f"Check: {plan.testing_strategy}"


def _places(part: Slice) -> str:
    names = {
        p: [t.symbol for t in part.targets if t.path == p and t.symbol] for p in part.target_files
    }
    return "; ".join(f"{path} ({', '.join(own)})" if own else path for path, own in names.items())


def _said(work: Work) -> list[str]:
    return [from_the_model(work.said)] if work.said else []


def keep(work: Work) -> GateOpened:
    return GateOpened(
        kind="keep",
        phase=Phase.VERIFY,
        question="Keep this change?",
        details=(
            f"Changed {', '.join(files_changed(work))}. {verification_summary(work)}",
            *_said(work),
        ),
        diff=work.best.diff if work.best else "",
    )


def review(work: Work) -> GateOpened:
    if work.best is None:
        return blocked(Phase.VERIFY, verification_summary(work), *_said(work))
    in_place = work.verdict == "UNVERIFIED"
    return GateOpened(
        kind="review",
        phase=Phase.VERIFY,
        question="Keep this unverified change?" if in_place else "Apply the best patch anyway?",
        details=(verification_summary(work), *_said(work)),
        diff=work.best.diff,
    )


def plan_only(work: Work, posture: Posture) -> GateOpened:
    reason = f"The {posture} posture stops at the plan. Change the posture to go on."
    return blocked(Phase.IMPLEMENT, reason, *_plan_details(work))


def blocked(phase: Phase | None, *details: str, diff: str = "") -> GateOpened:
    """There is nothing to approve: the work can only be reworked or given up."""
    return GateOpened(
        kind="review",
        phase=phase,
        question="This needs your help",
        details=details,
        answers=("reject", "rework"),
        diff=diff,
    )

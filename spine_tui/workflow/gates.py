"""What each gate checks, and what it puts to a person. Pure."""

from collections import Counter
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from textwrap import shorten

from spine_tui.events.artifacts import (
    Critique,
    PhaseArtifact,
    Plan,
    Slice,
    Specification,
    Verification,
)
from spine_tui.events.recorded import GateOpened, Permission
from spine_tui.events.steps import ModelCalledTools
from spine_tui.events.vocabulary import Phase, listed
from spine_tui.events.wording import from_the_model
from spine_tui.events.work import Work
from spine_tui.llm.calls import parsed_arguments
from spine_tui.policy.effects import Posture
from spine_tui.workflow.report import files_changed

_MIN_ARTIFACT_CHARACTERS = 50
_LIKELIEST, _GOAL_CHARACTERS, _WORDS_CHARACTERS = 2, 70, 200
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
    passed = critique.status == "PASSED"
    findings = [f"Critic: {' '.join((critique.reason, *critique.suggestions))}"]
    if passed and not critique.by_model:
        findings = [f"Note: {risk}" for risk in critique.suggestions]
    if phase == Phase.CRITIC_PLAN:
        question, details = "Approve the plan?", _plan_details(work)
    else:
        specification = work.artifact(Phase.SPECIFY, Specification)
        question = "Approve the specification?"
        details = (f"Goal: {specification.title}", *specification.objectives)
        details += specification.requirements if specification.by_model else ()
    return GateOpened(
        kind="critic" if passed else "objection",
        phase=phase,
        question=question if passed else "Go on against the critic?",
        details=(*details, *findings) if passed else (*findings, *details),
        diff=work.test.diff if work.test else "",
    )


def _plan_details(work: Work) -> tuple[str, ...]:
    plan, parts = work.plan, work.plan.feature_slices
    if len(parts) == 1:
        places = _starting_point(work, parts[0]) if plan.open_scope else _places(parts[0])
        lines = [f"Will do: {_intention(work, parts[0])}", f"May change: {places}"]
    else:
        lines = [f"Will do: {plan.architecture_overview}"] * (plan.author != "code")
        for part in parts:
            lines.append(f"{part.id} {part.title}: {_places(part)}")
            if plan.author != "code":
                done = "; ".join(part.acceptance_criteria)
                lines.append(f"   {' '.join(part.execution_requirements)} Done when: {done}")
    forbidden = work.brief.forbidden if work.brief else ()
    lines += [f"Must not change: {', '.join(forbidden)}"] * bool(forbidden)
    return *lines, f"Will check: {plan.testing_strategy}"


def _intention(work: Work, part: Slice) -> str:
    if work.plan.author != "code":
        return " ".join(part.execution_requirements)
    if work.plan.open_scope or not part.targets:
        last = _about_to_edit(work)
        words = shorten(last.prose, _WORDS_CHARACTERS, placeholder="…") if last else ""
        return f'let the model edit a working copy, for "{_goal(work)}"' + (
            f' It begins: "{words}"' * bool(words)
        )
    verb = "add" if part.targets[0].new else "rewrite"
    return f'{verb} {part.targets[0].label} until the checks pass, for "{_goal(work)}"'


def _goal(work: Work) -> str:
    asked = [work.task] * (not (work.amends and work.feedback)) + work.feedback[-1:]
    return shorten(" ".join(asked), _GOAL_CHARACTERS, placeholder="…")


def _about_to_edit(work: Work) -> ModelCalledTools | None:
    last = work.transcript[-1] if work.transcript else None
    return last if isinstance(last, ModelCalledTools) and _edited(last) else None


def _edited(reply: ModelCalledTools) -> list[str]:
    named = (parsed_arguments(c).get("file_path") for c in reply.calls if c.name != "read_file")
    return [*dict.fromkeys(str(path) for path in named if path)]


def _starting_point(work: Work, part: Slice) -> str:
    """Where the model is about to edit, or else where the failing tests point."""
    if last := _about_to_edit(work):
        return f"{listed(_edited(last))}; other files if need be"
    if part.target_files == (".",) or not (work.must_pass or work.plan.author != "code"):
        return "any file of the project"
    files = (part.targets[0].path,) if part.targets else part.target_files
    first = part.model_copy(update={"targets": part.targets[:1], "target_files": files})
    return f"{_places(first)}; other files if need be"


def _places(part: Slice) -> str:
    """The likeliest few. The rest are tried only if those fail."""
    likeliest, rest = part.targets[:_LIKELIEST], part.targets[_LIKELIEST:]
    unlikely = {t.path for t in rest} - {t.path for t in likeliest}
    names = {
        path: [t.symbol for t in likeliest if t.path == path and t.symbol]
        for path in part.target_files
        if path not in unlikely
    }
    shown = [f"{path} ({', '.join(own)})" if own else path for path, own in names.items()]
    if rest:
        files = listed([*dict.fromkeys(target.path for target in rest)], _LIKELIEST)
        shown.append(f"failing that, {len(rest)} more, in {files}")
    return "; ".join(shown)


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

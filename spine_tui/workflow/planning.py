"""The phases before any edit. Failing tests are the specification; suspects are the plan."""

import asyncio
import glob
import textwrap

from spine_tui.events.artifacts import Critique, Plan, Slice, Specification, Target
from spine_tui.events.recorded import Noted, PhaseFinished
from spine_tui.events.vocabulary import Phase
from spine_tui.tools.access import DeniedError
from spine_tui.workflow.gates import artifact_problem, crosses_boundary, listed
from spine_tui.workflow.run import Run
from spine_tui.workflow.suspects import grid
from spine_tui.workspace.checks.results import Failure
from spine_tui.workspace.checks.run import CheckUnusableError

_BASELINE_SHARE = 0.4  # of the time budget
_MAX_CHECK_SECONDS = 300
_MAX_BOUNDARIES = 200
_NO_CHECK = (
    "No test command was found (looked for pytest, unittest, npm, cargo, go and make). "
    "Give one with --check, or as `check:` in the config."
)
_NAME_A_PLACE = "Rework the task, naming the file or function to change."


async def specify(run: Run) -> PhaseFinished:
    risks = [problem] if (problem := await _take_baseline(run)) else []
    baseline = run.work.baseline.result if run.work.baseline else None
    failures = baseline.failures if baseline else ()
    locator = await run.locator()
    wanted = await asyncio.to_thread(
        lambda: locator.must_pass(failures, check_is_users=run.check_is_users)
    )
    must_pass = tuple(failure.test_id for failure in wanted)
    if baseline and not wanted:
        cause = "No failing test is about this task." if failures else "The tests already pass."
        risks.append(cause)
    summary = f"to pass: {listed(must_pass)}" if wanted else "no check can prove this task"
    tests = [path for path in locator.sources.paths if locator.protected(Target(path=path))]
    boundaries = dict.fromkeys([*locator.intent.forbidden_files, *tests[:_MAX_BOUNDARIES]])
    objectives = [f"Must pass: {listed(must_pass)}"] if wanted else risks[:]
    objectives += ["Nothing that passes now may break."] if baseline else []
    specification = Specification(
        title=textwrap.shorten(run.task, 80, placeholder="…"),
        summary=run.instructions,
        objectives=tuple(objectives),
        requirements=tuple(f"{failure.test_id} passes" for failure in wanted),
        scope_inclusions=tuple(locator.intent.files),
        scope_exclusions=tuple(
            f"{f.test_id} failed before" for f in failures if f.test_id not in must_pass
        ),
        known_risks=tuple(risks),
        hard_boundaries=tuple(map(glob.escape, boundaries)),
        must_pass=must_pass,
    )
    return PhaseFinished(phase=Phase.SPECIFY, artifact=specification, summary=summary)


async def _take_baseline(run: Run) -> str | None:
    """Returns why there is none, if so."""
    problem = _NO_CHECK
    if run.check:
        timeout = min(_MAX_CHECK_SECONDS, max(2.0, run.seconds_left * _BASELINE_SHARE))
        try:
            await run.commands.check(
                run.check, "baseline", timeout=timeout, test_timeout=max(1.0, timeout / 5)
            )
            return None
        except CheckUnusableError as error:
            if run.check_is_users:
                raise
            problem = str(error)
        except DeniedError as error:
            problem = str(error)
    await run.journal.record(Noted(text=problem))
    return problem


def failures_to_fix(run: Run) -> list[Failure]:
    must_pass = set(run.work.artifact(Phase.SPECIFY, Specification).must_pass)
    failures = run.work.baseline.result.failures if run.work.baseline else ()
    return [failure for failure in failures if failure.test_id in must_pass]


async def critic_specify(run: Run) -> PhaseFinished:
    specification = run.work.artifact(Phase.SPECIFY, Specification)
    contradictions = [
        f"The task both names {path} and forbids changing it."
        for path in specification.scope_inclusions
        if path in (await run.locator()).intent.forbidden_files
    ]
    return _critique(Phase.CRITIC_SPECIFY, contradictions, specification.known_risks)


async def plan(run: Run) -> PhaseFinished:
    specification = run.work.artifact(Phase.SPECIFY, Specification)
    suspects = await run.suspects(failures_to_fix(run))
    await run.journal.record(grid(suspects, {}))
    targets = tuple(suspect.target for suspect in suspects)
    if run.check and specification.must_pass:
        strategy = f"{run.check.command}; must pass: {listed(specification.must_pass)}"
    elif run.check and run.work.baseline:
        strategy = f"{run.check.command} must show no new failure; the change stays unverified"
    else:
        strategy = "none; the change stays unverified"
    risks, slices = specification.known_risks, []
    if targets:
        slices.append(
            Slice(
                id="s1",
                title=specification.title,
                target_files=tuple(dict.fromkeys(target.path for target in targets)),
                execution_requirements=(run.instructions,),
                acceptance_criteria=specification.requirements or ("a person accepts the change",),
                reference_symbols=tuple(target.symbol for target in targets if target.symbol),
                targets=targets,
            )
        )
    else:
        risks = (*risks, "Nothing points at a place that may be changed.", _NAME_A_PLACE)
    artifact = Plan(
        architecture_overview="Rewrite the likeliest place first, and keep what the checks accept.",
        testing_strategy=strategy,
        risks=risks,
        feature_slices=tuple(slices),
    )
    summary = listed([target.label for target in targets]) or "found no place to change"
    return PhaseFinished(
        phase=Phase.PLAN, artifact=artifact, summary=summary, passed=not artifact_problem(artifact)
    )


async def critic_plan(run: Run) -> PhaseFinished:
    specification = run.work.artifact(Phase.SPECIFY, Specification)
    plan = run.work.artifact(Phase.PLAN, Plan)
    sources = (await run.locator()).sources
    provided = {name for part in plan.feature_slices for name in part.provides}
    objections = []
    for part in plan.feature_slices:
        defined = {s.name for path in part.target_files for s in sources.symbols(path)}
        objections += [
            f"{name} is not defined in the code."
            for name in part.reference_symbols
            if name not in defined | provided
        ]
        objections += [
            f"{path} must not be changed."
            for path in part.target_files
            if crosses_boundary(path, specification)
        ]
    return _critique(Phase.CRITIC_PLAN, objections, plan.risks)


def _critique(phase: Phase, objections: list[str], risks: tuple[str, ...]) -> PhaseFinished:
    # Code wrote the artifact, so a retry would only repeat it: objections go to a person.
    critique = Critique(
        reason=" ".join(objections) or "The structural checks raise no objection.",
        status="NEEDS_REVIEW" if objections else "PASSED",
        suggestions=risks,
    )
    summary = " ".join(objections) or "no objection"
    return PhaseFinished(phase=phase, artifact=critique, summary=summary, passed=not objections)

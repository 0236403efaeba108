"""Specify and plan. Where it can, code does both: from the failing tests and the suspects."""

import asyncio
import glob
import textwrap

from spine_tui.editing.renaming import renamed_files
from spine_tui.errors import SpineError
from spine_tui.events.artifacts import Plan, Specification, Target
from spine_tui.events.recorded import PhaseFinished
from spine_tui.events.vocabulary import Phase
from spine_tui.workflow.gates import artifact_problem, listed
from spine_tui.workflow.locate.suspects import Locator, grid
from spine_tui.workflow.planning import model_written
from spine_tui.workflow.planning.baseline import take_baseline
from spine_tui.workflow.planning.failing_test import write_test_first
from spine_tui.workflow.planning.relevance import asks_for
from spine_tui.workflow.planning.slicing import slices_of
from spine_tui.workflow.run_context import RunContext

_SHORT_TASK = 400  # characters
_NAME_A_PLACE = "Rework the task, naming the file or function to change."


async def specify(run: RunContext) -> PhaseFinished:
    risks = [problem] if (problem := await _load_and_take_baseline(run)) else []
    baseline = run.work.baseline.result if run.work.baseline else None
    failures = baseline.failures if baseline else ()
    locator = await run.locator()
    wanted = await asyncio.to_thread(
        lambda: locator.must_pass(failures, check_is_users=run.check_is_users)
    )
    if wanted and not await asks_for(run, wanted):
        wanted = []
    must_pass = tuple(failure.test_id for failure in wanted)
    if baseline and not wanted:
        rivals = [suspect.target for suspect in await run.suspects(())]
        await write_test_first(run, locator.separate_jobs(()) or rivals[:1])
    if baseline and not wanted and not run.work.test:
        cause = "No failing test is about this task." if failures else "The tests already pass."
        risks.append(cause)
    summary = f"to pass: {listed(must_pass)}" if wanted else "no failing test is about this task"
    summary = run.work.test.headline if run.work.test else summary
    boundaries = dict.fromkeys(locator.intent.forbidden_files)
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
    if _needs_design(run, locator, bool(wanted)):
        specification = await model_written.specification(run, specification) or specification
    return PhaseFinished(phase=Phase.SPECIFY, artifact=specification, summary=summary)


async def _load_and_take_baseline(run: RunContext) -> str | None:
    loading = asyncio.ensure_future(run.model.load())
    try:
        try:
            problem = await take_baseline(run)
        except SpineError:
            await loading  # an unusable model should be the first thing said
            raise
        await loading
        return problem
    finally:
        loading.cancel()


def _needs_design(run: RunContext, locator: Locator, has_failing_tests: bool) -> bool:
    """A repair, or one change to one named place, reaches its first edit without either."""
    intent = locator.intent
    named = len(intent.symbols + intent.new_symbols) or len(intent.files + intent.new_files)
    repair = has_failing_tests and intent.repairs and not intent.adds
    simple = (
        named == 1 and len(intent.files + intent.new_files) <= 1 and len(run.task) < _SHORT_TASK
    )
    return run.model.profile.plans and not (
        repair or simple or intent.rename or intent.about_wording
    )


async def plan(run: RunContext) -> PhaseFinished:
    specification = run.work.artifact(Phase.SPECIFY, Specification)
    written = specification.by_model and await model_written.plan(run, _testing_strategy(run))
    artifact = written or await _plan_by_code(run, specification)
    parts = artifact.feature_slices
    names = [t.label for p in parts for t in p.targets] or [part.title for part in parts]
    summary = listed(names) or "found no place to change"
    return PhaseFinished(
        phase=Phase.PLAN, artifact=artifact, summary=summary, passed=not artifact_problem(artifact)
    )


def _testing_strategy(run: RunContext) -> str:
    if not (run.check and run.work.baseline):
        return "none yet; without new tests the change stays unverified"
    commands = ", ".join((run.check.command, *run.check.linters))
    if test := run.work.test:
        return f"{commands}; must pass: {test.path}, which the model wrote"
    if run.work.must_pass:
        return f"{commands}; must pass: {listed(run.work.must_pass)}"
    return f"{commands} must show no new failure; only a new or updated test can prove it"


async def _plan_by_code(run: RunContext, specification: Specification) -> Plan:
    locator = await run.locator()
    failures = [] if run.work.test else run.work.failures_to_fix
    suspects = await run.suspects(failures)
    await run.journal.record(grid(suspects, {}))
    targets, more_files = [suspect.target for suspect in suspects], []
    if rename := locator.intent.rename:
        more_files = [*await asyncio.to_thread(renamed_files, locator.sources, *rename)]
    slices = slices_of(specification, targets, locator.separate_jobs(failures), more_files)
    risks = specification.known_risks
    if not slices and run.model.profile.plans and (failures or locator.intent.telling_words):
        [whole] = slices_of(specification, [Target(path=".")], (), ())
        slices = (whole.model_copy(update={"targets": ()}),)
    elif not slices:
        risks = (*risks, "Nothing points at a place that may be changed.", _NAME_A_PLACE)
    return Plan(
        architecture_overview="Change the likeliest place first, and keep what the checks accept.",
        testing_strategy=_testing_strategy(run),
        risks=risks,
        feature_slices=slices,
        open_scope=run.model.profile.plans or run.models.stronger() is not None,
    )

"""Specify and plan. Where it can, code does both: from the failing tests and the suspects."""

import asyncio
import textwrap

from spine_tui.editing.renaming import path_after
from spine_tui.errors import SpineError
from spine_tui.events.artifacts import Plan, Specification, Target
from spine_tui.events.recorded import PhaseFinished
from spine_tui.events.vocabulary import Phase, listed, with_cases_folded
from spine_tui.languages.inventory import tests_with_nodes
from spine_tui.languages.language import is_test_path
from spine_tui.languages.symbols import find_symbols
from spine_tui.workflow.gates import artifact_problem
from spine_tui.workflow.judging.split import content_of
from spine_tui.workflow.locate.suspects import Locator, Suspect, grid
from spine_tui.workflow.planning import model_written
from spine_tui.workflow.planning.baseline import take_baseline
from spine_tui.workflow.planning.failing_test import write_test_first
from spine_tui.workflow.planning.scored_brief import is_about_the_test
from spine_tui.workflow.planning.slicing import slices_of
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.patch import Patch

_NAME_A_PLACE = "Rework the task, naming the file or function to change."


async def specify(run: RunContext) -> PhaseFinished:
    risks = [problem] if (problem := await _load_and_take_baseline(run)) else []
    baseline = run.work.baseline.result if run.work.baseline else None
    failures = baseline.failures if baseline else ()
    locator = await run.locator()
    wanted = await asyncio.to_thread(
        lambda: locator.must_pass(failures, check_is_users=run.check_is_users)
    )
    must_pass = tuple(failure.test_id for failure in wanted)
    if baseline and not (wanted or run.work.amends or run.model.profile.leads_with_tools):
        await write_test_first(run)
    if baseline and not wanted and not run.work.test:
        cause = "No failing test is about this task." if failures else "The tests already pass."
        risks.append(cause)
    summary = f"to pass: {listed(must_pass)}" if wanted else "no failing test is about this task"
    summary = run.work.test.headline if run.work.test else summary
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
        must_pass=must_pass,
    )
    if _needs_design(run):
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


def _needs_design(run: RunContext) -> bool:
    is_wanted = run.work.work_type.critical or run.brief.job == "large"
    return is_wanted and run.model.profile.plans and not run.work.amends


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
        return f"{commands}; must pass: the model's new test in {test.path}"
    if run.work.must_pass:
        return f"{commands}; must pass: {listed(with_cases_folded(run.work.must_pass))}"
    return f"{commands} must show no new failure; only a new or updated test can prove it"


async def _amending(run: RunContext, locator: Locator) -> Locator:
    """What the feedback names, in the files as the patch leaves them; or else the patch's place."""
    amends, said = run.work.amends, "".join(run.work.feedback[-1:])
    assert amends
    sources = locator.sources.with_patch(Patch.load(amends.files, run.files.project.snapshots))
    brief = run.brief.model_copy(update={"kind": "change", "job": ""})
    place = Target(path=amends.target.path, symbol=amends.target.symbol)
    return await asyncio.to_thread(Locator, sources, said, brief, run.check, [place])


async def _test_to_amend(run: RunContext) -> list[Suspect]:
    """The test that the patch adds, if the feedback is about that."""
    assert run.work.amends
    patch, added = Patch.load(run.work.amends.files, run.files.project.snapshots), []
    for path in filter(is_test_path, patch.files):
        before, after = map(content_of, patch[path])
        old = {test for test, _ in tests_with_nodes(path, before)}
        symbols = {s.end_line: s.name for s in find_symbols(path, after) if s.kind != "class"}
        for nodes in (nodes for test, nodes in tests_with_nodes(path, after) if test not in old):
            first, last = nodes[0].start_point[0] + 1, nodes[-1].end_point[0] + 1
            lines = Target(path=path, start_line=first, end_line=last)
            added.append(Target(path=path, symbol=symbols[last]) if last in symbols else lines)
    said, is_small = "".join(run.work.feedback[-1:]), not run.model.profile.leads_with_tools
    is_meant = added and is_small and await is_about_the_test(run.model, said)
    return [Suspect(target, 1) for target in added[:1] if is_meant]


async def _plan_by_code(run: RunContext, specification: Specification) -> Plan:
    locator = await run.locator()
    failures = [] if run.work.tests_a_change else run.work.failures_to_fix
    if run.work.amends:
        locator, failures = await _amending(run, locator), []
        suspects = await _test_to_amend(run) or await asyncio.to_thread(locator.rank, (), ())
    else:
        suspects = await run.suspects(failures)
    by_tools = run.model.profile.leads_with_tools or locator.intent.moves_files
    await run.journal.record(grid(suspects, {}))
    targets, more_files = [suspect.target for suspect in suspects], []
    if (rename := locator.intent.rename or locator.intent.may_rename) and not by_tools:
        more_files = [*await run.analyser.renamed(locator.sources, *rename)]
        more_files.append(path_after(*rename))
    separately = () if by_tools else locator.separate_jobs(failures)
    slices = slices_of(specification, targets, separately, more_files)
    risks = specification.known_risks
    if not slices and by_tools:
        [whole] = slices_of(specification, [Target(path=".")], (), ())
        slices = (whole.model_copy(update={"targets": ()}),)
    elif not slices:
        risks = (*risks, "Nothing points at a place that may be changed.", _NAME_A_PLACE)
    return Plan(
        architecture_overview="Change the likeliest place first, and keep what the checks accept.",
        testing_strategy=_testing_strategy(run),
        risks=risks,
        feature_slices=slices,
        open_scope=by_tools or run.models.stronger() is not None,
    )

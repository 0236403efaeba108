"""The verify phase: land the accepted patch in the checkout, and prove it by the checks there."""

from dataclasses import replace
from typing import Literal

from spine_tui.checks.results import Failure
from spine_tui.events.artifacts import (
    Criterion,
    Implementation,
    Slice,
    SliceVerdict,
    Specification,
    Verification,
)
from spine_tui.events.recorded import PhaseFinished, describe_result
from spine_tui.events.steps import ToolAnswered
from spine_tui.events.vocabulary import Phase
from spine_tui.tools.tree import edited_while_checking
from spine_tui.workflow.gates import listed
from spine_tui.workflow.judging.checking import Finding
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.files import is_alike, read_entry
from spine_tui.workspace.patch import Patch

_Status = Literal["VERIFIED", "UNVERIFIED", "FAILED"]


async def land(run: RunContext) -> Patch:
    """Writes the best patch into the checkout."""
    patch = await run.checkout.load(run.work.best.files if run.work.best else ())
    await run.files.land(patch)
    return patch


async def verify(run: RunContext) -> PhaseFinished:
    work, best = run.work, run.work.best
    implementation = work.artifact(Phase.IMPLEMENT, Implementation)
    blocked = any(result.status == "blocked" for result in implementation.slices)
    if best is None or (blocked and not work.whole):
        return await _blocked(run, implementation)
    flaky = await run.checker(run.tree).passing_by_chance()
    patch, checker = await land(run), run.checker(run.checkout)
    finding = await checker.examine("verify")
    if finding and finding.clean and work.must_pass and checker.is_quick:
        again = await checker.examine("verify", work.must_pass)
        finding = replace(finding, unmet=again.unmet if again else ())
    if finding:
        finding = checker.with_lint(finding, await checker.lint("verify"))
    root = run.files.project.root
    if moved := [p for p in patch.files if not is_alike(read_entry(root, p), patch[p].after)]:
        raise edited_while_checking(moved)
    if finding and not finding.clean:
        summary = f"The patch failed when checked again. {_state_of_files(run)} It {finding.reason}"
        return _finished(run, "FAILED", summary, finding)
    if flaky and flaky >= set(work.must_pass):
        summary = f"The change is made but unverified. {listed(sorted(flaky))} is flaky."
        return _finished(run, "UNVERIFIED", summary, finding)
    if finding is None or finding.result is None or not work.must_pass:
        causes = work.artifact(Phase.SPECIFY, Specification).known_risks[:1]
        if "test_dropped" in work.latest:
            causes = ("It does not pass the test that the model wrote, which may itself be wrong.",)
        checked = " Nothing new fails." if finding else ""
        summary = f"The change is made but unverified. {' '.join(causes)}{checked}"
        return _finished(run, "UNVERIFIED", summary, finding)
    counted = f" ({describe_result(finding.result)})" if finding.result.passes else ""
    summary = f"The checks pass{counted}."
    if older := len(finding.result.failures):
        summary = (
            f"The task's tests pass and nothing new fails; {older} failed before and still do."
        )
    if work.test:
        summary += f" That rests on a test that the model wrote: read {work.test.path}."
    return _finished(run, "VERIFIED", summary, finding)


async def _blocked(run: RunContext, implementation: Implementation) -> PhaseFinished:
    best, finding = run.work.best, None
    offer = f"The best patch does not pass: {best.reason}" if best else "There is no patch."
    if best and best.verdict == "unchecked":
        offer = "The best patch holds only the slices that were finished."
    if run.work.settled and len(implementation.slices) > 1:  # the gap loop needs to know what fails
        async with run.tree.holding(await run.tree.load(run.work.settled)):
            finding = await run.checker(run.tree).examine("verify")
    talks = (step for talk in run.work.talks.values() for step in talk)
    if any(isinstance(step, ToolAnswered) and step.draft for step in talks):
        offer += " A rework goes on from the model's edits."
    summary = f"{implementation.summary} {_state_of_files(run)} {offer}"
    return _finished(run, "FAILED", summary, finding)


def _state_of_files(run: RunContext) -> str:
    altered = [
        path
        for path, trail in run.work.changes.items()
        if trail[0].by == "command"
        or (trail[0].by == "check" and trail[0].before not in (None, trail[-1].after))
    ]
    if not altered:
        return "Your files are as they were."
    return (
        f"No edit remains, but {listed(altered)} changed while checks or commands ran; if that was "
        f"not you, `spine-tui undo {run.work.id} --force` restores it."
    )


def _finished(
    run: RunContext, status: _Status, summary: str, finding: Finding | None
) -> PhaseFinished:
    work, parts = run.work, run.work.plan.feature_slices
    failures = (*finding.unmet, *finding.new) if finding else ()
    owners = {failure.test_id: _owners(run, failure) for failure in failures}
    verdicts = []
    for part in parts:
        result = work.slices[part.id].result
        made = result.status != "blocked"
        checklist = [
            Criterion(
                criterion=f"{part.id} is implemented", passed=made, detail=" ".join(result.issues)
            )
        ]
        checklist += [
            Criterion(criterion=f"{f.test_id} passes", passed=False, detail=f.detail or f.message)
            for f in failures
            if part in owners[f.test_id]
        ]
        if finding:
            met = [name for name in work.must_pass if name not in owners]
            checklist += [Criterion(criterion=f"{name} passes", passed=True) for name in met]
            checklist += [Criterion(criterion="no new failure", passed=True)] * (not finding.new)
        verdicts.append(
            SliceVerdict(
                slice_name=part.id,
                verdict="VERIFIED" if status == "VERIFIED" else "NOT_VERIFIED",
                checklist=tuple(checklist),
                gaps=tuple(item.criterion for item in checklist if not item.passed),
            )
        )
    artifact = Verification(
        summary=summary, overall_status=status, verification_results=(*verdicts,)
    )
    return PhaseFinished(
        phase=Phase.VERIFY, artifact=artifact, summary=summary, passed=status == "VERIFIED"
    )


def _owners(run: RunContext, failure: Failure) -> list[Slice]:
    """The slices to blame: one that never got made, else those whose files the failure is in."""
    work, parts = run.work, run.work.plan.feature_slices
    if unmade := [part for part in parts if part.id not in work.made]:
        return unmade
    paths = {frame.path for frame in failure.frames}
    return [part for part in parts if not paths.isdisjoint(part.target_files)] or list(parts)

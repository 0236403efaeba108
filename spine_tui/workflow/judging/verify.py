"""The verify phase: land the accepted patch in the checkout, and prove it by the checks there."""

from dataclasses import replace

from spine_tui.checks.results import Failure
from spine_tui.events.artifacts import (
    Criterion,
    Implementation,
    Slice,
    SliceVerdict,
    Specification,
    Verification,
)
from spine_tui.events.proof import Proof
from spine_tui.events.recorded import PhaseFinished
from spine_tui.events.steps import ToolAnswered
from spine_tui.events.vocabulary import Phase, listed
from spine_tui.tools.tree import edited_while_checking
from spine_tui.workflow.judging.checking import Finding
from spine_tui.workflow.judging.evidence import gather
from spine_tui.workflow.judging.proof import SLOW, has_timeouts, prove
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.files import is_alike, read_entry
from spine_tui.workspace.patch import Patch


async def land(run: RunContext) -> Patch:
    """Writes the best patch into the checkout."""
    patch = await run.checkout.load(run.work.best.files if run.work.best else ())
    await run.files.land(patch)
    return patch


async def verify(run: RunContext) -> PhaseFinished:
    work, best = run.work, run.work.best
    implementation = work.artifact(Phase.IMPLEMENT, Implementation)
    blocked = any(result.status == "blocked" for result in implementation.slices)
    scope = Scope(work, await run.locator())
    if best is None or (blocked and not work.whole):
        return await _blocked(run, scope, implementation)
    split, trials = scope.splitter.split(await run.tree.load(best.files)), run.checker(run.tree)
    evidence = await gather(scope, split, trials)
    targets = await trials.held_to_old_tests(Finding((), (), 0), split)
    patch, checker = await land(run), run.checker(run.checkout)
    checker.check = trials.check
    finding = await checker.examine("verify", split=split)
    if finding and finding.clean and work.must_pass and checker.is_quick:
        again = await checker.examine("verify", work.must_pass)
        finding = replace(finding, unmet=(*again.unmet, *again.new) if again else ())
    if finding:
        finding = replace(finding, unmet=finding.unmet or targets.unmet)
        finding = checker.with_lint(finding, await checker.lint("verify"))
    root = run.files.project.root
    if moved := [p for p in patch.files if not is_alike(read_entry(root, p), patch[p].after)]:
        raise edited_while_checking(moved)
    causes = work.artifact(Phase.SPECIFY, Specification).known_risks[:1]
    if "test_dropped" in work.latest:
        causes = ("It does not pass the test that the model wrote, which may itself be wrong.",)
    proof = prove(replace(evidence, finding=finding), why_untested=" ".join(causes))
    if proof.status == "FAILED":
        proof = proof.model_copy(update={"verdict": f"{proof.verdict} {_state_of_files(run)}"})
    return _finished(run, proof, finding)


async def _blocked(run: RunContext, scope: Scope, implementation: Implementation) -> PhaseFinished:
    work, best, finding = run.work, run.work.best, None
    offer = f"The best patch does not pass: {best.reason}" if best else "There is no patch."
    if best and best.verdict in ("unchecked", "passed"):
        offer = "The best patch holds only the slices that were finished."
    if best and work.reworked and best.files == work.reworked.files:
        offer = "Your feedback was not carried out. The patch from before it is still on offer."
    if work.settled and work.baseline and len(implementation.slices) > 1:
        settled = scope.splitter.split(await run.tree.load(work.settled))
        async with run.tree.holding(settled.whole):  # the gap loop needs to know what fails
            finding = await run.checker(run.tree).examine("verify", split=settled)
    talks = (step for talk in work.talks.values() for step in talk)
    if any(isinstance(step, ToolAnswered) and step.draft for step in talks):
        offer += " A rework goes on from the model's edits."
    offer += f" {SLOW}" * has_timeouts(work.first_check)
    split = scope.splitter.split(
        Patch.load(best.files if best else (), run.files.project.snapshots)
    )
    proof = Proof(
        status="FAILED",
        verdict=f"{implementation.summary} {_state_of_files(run)} {offer}",
        ran=(work.baseline.result.command,) if work.baseline and best else (),
        edited_tests=tuple(edit.listed for edit in split.edits),
        broken=best.broken if best else (),
        still_failing=best.unmet if best else (),
    )
    return _finished(run, proof, finding)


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


def _finished(run: RunContext, proof: Proof, finding: Finding | None) -> PhaseFinished:
    status = proof.status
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
        summary=proof.text, overall_status=status, verification_results=(*verdicts,), proof=proof
    )
    return PhaseFinished(
        phase=Phase.VERIFY, artifact=artifact, summary=proof.verdict, passed=status == "VERIFIED"
    )


def _owners(run: RunContext, failure: Failure) -> list[Slice]:
    """The slices to blame: one that never got made, else those whose files the failure is in."""
    work, parts = run.work, run.work.plan.feature_slices
    if unmade := [part for part in parts if part.id not in work.made]:
        return unmade
    paths = {frame.path for frame in failure.frames}
    return [part for part in parts if not paths.isdisjoint(part.target_files)] or list(parts)

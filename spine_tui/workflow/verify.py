"""The verify phase: put the accepted patch in place, and prove it by running the checks afresh."""

from typing import Literal

from spine_tui.events.artifacts import (
    Criterion,
    Implementation,
    SliceVerdict,
    Specification,
    Verification,
)
from spine_tui.events.recorded import PhaseFinished, describe_result
from spine_tui.events.vocabulary import Phase
from spine_tui.workflow.gates import listed
from spine_tui.workflow.judge import Finding, edited_while_checking, examine
from spine_tui.workflow.run import Run
from spine_tui.workspace.files import fingerprint, read_file


async def apply_best(run: Run) -> None:
    files = run.work.best.files if run.work.best else ()
    contents = [run.project.snapshots.load(file.after, file.path) for file in files]
    for file, content in zip(files, contents, strict=True):
        await run.files.write(file.path, content, file.before)


async def verify(run: Run) -> PhaseFinished:
    implementation = run.work.artifact(Phase.IMPLEMENT, Implementation)
    specification = run.work.artifact(Phase.SPECIFY, Specification)
    best = run.work.best
    if best is None or implementation.slices[0].status == "blocked":
        offer = f"The best patch does not pass: {best.reason}" if best else "There is no patch."
        summary = f"{implementation.summary} {_state_of_files(run)} {offer}"
        return _finished(run, "FAILED", summary, None)
    await apply_best(run)
    finding = await examine(run, "verify")
    root = run.project.root
    if moved := [f.path for f in best.files if fingerprint(read_file(root / f.path)) != f.after]:
        raise edited_while_checking(moved)
    if finding and not finding.clean:
        summary = f"The patch failed when checked again. {_state_of_files(run)} It {finding.reason}"
        return _finished(run, "FAILED", summary, finding)
    if finding is None or finding.result is None or not specification.must_pass:
        cause = " ".join(specification.known_risks)
        checked = " Nothing new fails." if finding else ""
        summary = f"The change is made but unverified. {cause}{checked}"
        return _finished(run, "UNVERIFIED", summary, finding)
    summary = f"The checks pass ({describe_result(finding.result)})."
    if older := len(finding.result.failures):
        summary = (
            f"The task's tests pass and nothing new fails; {older} failed before and still do."
        )
    return _finished(run, "VERIFIED", summary, finding)


def _state_of_files(run: Run) -> str:
    altered = [
        path
        for path, trail in run.work.changes.items()
        if trail[0].by == "check" and trail[0].before not in (None, trail[-1].after)
    ]
    if not altered:
        return "Your files are as they were."
    return (
        f"No edit remains, but {listed(altered)} changed while the checks ran; if that was not "
        f"you, `spine-tui undo {run.work.id} --force` restores it."
    )


def _finished(
    run: Run,
    status: Literal["VERIFIED", "UNVERIFIED", "FAILED"],
    summary: str,
    finding: Finding | None,
) -> PhaseFinished:
    unmet = {failure.test_id: failure.message for failure in finding.unmet} if finding else {}
    checklist = [
        Criterion(
            criterion=f"{test_id} passes",
            passed=finding is not None and test_id not in unmet,
            detail=unmet.get(test_id, "" if finding else "not run"),
        )
        for test_id in run.work.artifact(Phase.SPECIFY, Specification).must_pass
    ]
    if finding:
        broken = ", ".join(failure.test_id for failure in finding.new)
        checklist.append(Criterion(criterion="no new failure", passed=not broken, detail=broken))
    verdict = SliceVerdict(
        slice_name=run.work.artifact(Phase.IMPLEMENT, Implementation).slices[0].slice_name,
        verdict="VERIFIED" if status == "VERIFIED" else "NOT_VERIFIED",
        checklist=tuple(checklist),
        gaps=tuple(item.criterion for item in checklist if not item.passed),
    )
    artifact = Verification(summary=summary, overall_status=status, verification_results=(verdict,))
    return PhaseFinished(
        phase=Phase.VERIFY, artifact=artifact, summary=summary, passed=status == "VERIFIED"
    )

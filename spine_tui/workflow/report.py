"""The summary that ends a run. Pure."""

from spine_tui.events.recorded import Report
from spine_tui.events.vocabulary import Status
from spine_tui.events.work import Work


def report(work: Work, more_seconds: float = 0.0) -> Report:
    changed, proof = files_changed(work), work.proof
    if proof and proof.status == "VERIFIED" and work.status == Status.APPROVED:
        proof = proof.model_copy(update={"status": "UNVERIFIED", "verdict": work.reason})
    return Report(
        work_id=work.id,
        status=work.status,
        reason=work.reason,
        verified=work.verdict == "VERIFIED" and bool(changed) and work.status != Status.APPROVED,
        files_changed=changed,
        tokens=work.tokens,
        seconds=round(work.seconds + more_seconds, 2),
        cost=round(work.cost, 6),
        branch=None if work.status == Status.ANSWERED else work.branch,
        slices=tuple(ended.result for ended in work.slices.values()),
        model_written_test=_model_written_test(work),
        proof=proof,
        said="" if work.answer else work.said,
        best_patch=work.best.diff if work.best and not changed else "",
        next_actions=_next_actions(work, bool(changed)),
    )


def files_changed(work: Work) -> tuple[str, ...]:
    trails = work.changes.items()
    return tuple(
        sorted(p for p, trail in trails if any(c.by != "check" and not c.is_folder for c in trail))
    )


def _model_written_test(work: Work) -> str | None:
    edits = work.proof.edited_tests if work.proof and work.proof.model_written else ()
    written = (edit.path for edit in edits if edit.kind not in ("removed", "weakened"))
    return work.test.path if work.test else next(written, None)


def _next_actions(work: Work, changed: bool) -> tuple[str, ...]:
    if work.gate:
        flags = {"approve": "--approve", "reject": "--reject", "rework": '--rework "what to do"'}
        flags |= {"rework": '--rework "your answer"'} if work.gate.kind == "question" else {}
        is_conflict = work.gate.diff and "approve" not in work.gate.answers
        options = [""] * bool(is_conflict) + [f" {flags[answer]}" for answer in work.gate.answers]
        return tuple(f"spine-tui resume {work.id}{option}" for option in options)
    if work.status in (Status.STALLED, Status.CANCELLED, Status.FAILED) and work.work_type.phases:
        return (f"spine-tui resume {work.id}", f"spine-tui restart {work.id}")
    if work.branch:
        return tuple(
            f"spine-tui {verb} {work.id}"
            for verb in ("merge", "pr", "discard")
            if changed and work.status != Status.REJECTED
        )
    if work.undone and work.taken_back:
        return (f"spine-tui redo {work.id}",)
    return (f"spine-tui undo {work.id}",) if changed else ()

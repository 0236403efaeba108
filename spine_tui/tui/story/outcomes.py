"""Plain words for what a person decided, what the checks found and how work ended."""

from collections.abc import Sequence

from spine_tui.events import recorded as ev
from spine_tui.events.vocabulary import Status, WorkType, listed
from spine_tui.events.wording import cost
from spine_tui.tui.story import entries
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.text import ACTIVE, ALERT, BAD, GOOD, MUTED, lines, one_line, plain

_STATES = {
    Status.COMPLETED: ("✓", "completed", GOOD),
    Status.APPROVED: ("○", "kept, unverified", ALERT),
    Status.ANSWERED: ("·", "answered", MUTED),
    Status.AWAITING_APPROVAL: ("●", "your call", ALERT),
    Status.NEEDS_REVIEW: ("●", "your call", ALERT),
    Status.RUNNING: ("●", "running", ACTIVE),
    Status.PENDING: ("○", "queued", MUTED),
    Status.STALLED: ("✗", "interrupted", BAD),
}
_CHECKS = {
    "baseline": "before any change",
    "new_test": "with the model's new test",
    "verify": "in your own files",
}
_FAILURES = 20


def state_of(status: Status) -> tuple[str, str, str]:
    """A glyph, a word and a style."""
    return _STATES.get(status, ("✗", status.value, BAD))


def check_entry(event: ev.CheckRan) -> Entry | None:
    """A pass in the user's own files is told by the proof that follows."""
    if event.purpose not in _CHECKS or (event.purpose == "verify" and event.result.passed):
        return None
    result = event.result
    failed = (f"{f.test_id}\n{f.detail or f.message}" for f in result.failures[:_FAILURES])
    inside = entries.literal("\n\n".join([f"$ {result.command}", *failed]), MUTED)
    what = plain(f"Run the tests {_CHECKS[event.purpose]}", MUTED)
    glyph = ("✓", GOOD) if result.passed else ("✗", BAD)
    return entries.step(*glyph, what, ev.describe_result(result), inside)


def decision_entry(gate: ev.GateOpened, answer: ev.GateAnswered) -> Entry:
    said = {"approve": "yes", "reject": "no", "rework": "try again"}[answer.answer]
    if answer.scope == "always":
        said += ", always"
    elif answer.scope == "task" and gate.permission and "once" in gate.permission.scopes:
        said += ", for this task"
    inside = entries.literal("\n".join(gate.details), MUTED)
    return entries.step("›", ACTIVE, one_line(gate.question, MUTED), f"you said {said}", inside)


def restored_words(event: ev.FilesRestored) -> str:
    if not (event.paths or event.left):
        return "The last work left no change to undo."
    done = f"{'Undid' if event.by == 'undo' else 'Redid'} the change to {listed(event.paths)}."
    left = f" Left alone: {listed(event.left)}." * bool(event.left)
    return (done * bool(event.paths) + left).strip()


def ending_entry(report: ev.Report, work_type: WorkType | None, *, with_hint: bool) -> Entry:
    glyph, _, style = state_of(report.status)
    if report.status == Status.ANSWERED:
        return entries.paragraph(plain(cost(report), MUTED), " ", apart=False)
    if work_type == WorkType.COMMAND:
        changed = f"changed {listed(report.files_changed)}" * bool(report.files_changed)
        after = plain("".join(f" · {each}" for each in (cost(report), changed) if each), MUTED)
        return entries.paragraph(plain(report.reason, style) + after, glyph, style, apart=False)
    note = " · ".join(filter(None, [cost(report), _hint(report) * with_hint]))
    return verdict_entry(report.status, report.reason, [note])


def verdict_entry(status: Status, reason: str, notes: Sequence[str]) -> Entry:
    (glyph, word, style), (verdict, *proof) = state_of(status), reason.split("\n")
    # "You rejected it." needs no "rejected" before it.
    is_plain = verdict.startswith(("You rejected", "You cancelled", "You accepted"))
    first = plain(verdict if is_plain else f"{word}: {verdict}", style)
    rest = (plain(line, MUTED) for line in (*proof, *notes))
    return entries.paragraph(lines(first, *rest), glyph, style)


def _hint(report: ev.Report) -> str:
    hint = (report.branch or "/commit or /undo") if report.files_changed else ""
    if report.status in (Status.FAILED, Status.CANCELLED, Status.STALLED) and report.next_actions:
        hint = 'type "continue" to go on'
    elif report.status == Status.REJECTED and not report.branch:
        hint = "/redo brings it back"
    return hint

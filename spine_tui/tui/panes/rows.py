"""What the Receipts and the Ledger list, and what each row opens to."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from textual.content import Content

from spine_tui.events import cases
from spine_tui.events import recorded as ev
from spine_tui.events.knowledge import KNOWLEDGE
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.policy.effects import Disposition, Effect
from spine_tui.service.history.conversations import story_of
from spine_tui.service.history.history import History, Receipt
from spine_tui.service.history.milestones import Milestone, milestones
from spine_tui.tui import text
from spine_tui.tui.panes import evidence
from spine_tui.tui.panes.evidence import EvidenceWanted
from spine_tui.tui.story import entries
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.story.outcomes import restored_words, state_of
from spine_tui.tui.story.story import Story
from spine_tui.tui.text import ACTIVE, ALERT, BAD, GOOD, MUTED, counted, one_line, plain

_RECEIPTS = 100
_RESULT_CELLS = 20
_TESTS = re.compile(r"(\d{1,9}) (?:passed|failed)")


@dataclass(frozen=True)
class Row:
    id: str
    left: Content
    right: Content
    opens: Callable[[], EvidenceWanted]


Page = tuple[list[Row], int | None]  # with the next one's cursor


async def receipts_page(history: History, wanted: str, before: int | None) -> Page:
    page, rows = await history.receipts(text=wanted, before=before, size=_RECEIPTS), list[Row]()
    for is_routine, run in groupby(page.items, lambda each: not wanted and _routine(each) != ""):
        groups: dict[str, list[Receipt]] = {}
        for each in run:
            groups.setdefault(_routine(each) if is_routine else each.written.id, []).append(each)
        rows += map(_receipt_row, groups.values())
    return rows, page.older


def _routine(receipt: Receipt) -> str:
    """The kind that it is folded with, if any."""
    written, tool = receipt.written, str(receipt.written.receipt.get("tool"))
    if written.disposition != Disposition.ALLOW or tool.startswith("bash"):
        return ""
    if tool == "run_checks":
        return "tried" if receipt.outcome and "sifted" in receipt.outcome.summary else "checked"
    is_draft = receipt.outcome and "draft" in receipt.outcome.summary
    return "read" if written.effect == Effect.READ else "drafted" * bool(is_draft)


def _parts(receipt: Receipt) -> tuple[str, str, str, str]:
    """A glyph and its style, what happened, and how it went."""
    written, outcome, tool = receipt.written, receipt.outcome, receipt.written.receipt.get("tool")
    if written.disposition == Disposition.DENY:
        return "✗", BAD, "refused", ""
    if written.disposition == Disposition.ESCALATE:
        return "?", ALERT, "asked", ""
    verb = _routine(receipt) or ("ran" if str(tool).startswith("bash") else "changed")
    verb = "restored" if tool == "revert_changes" and verb == "changed" else verb
    verb = "called" if "__" in str(tool) and verb == "changed" else verb
    if outcome is None:
        return "●", ACTIVE, verb, ""
    if outcome.ok and verb in ("read", "drafted", "tried"):
        return "·", MUTED, verb, ""
    result = outcome.summary * (verb in ("ran", "checked") or not outcome.ok)
    return ("✓", GOOD, verb, result) if outcome.ok else ("✗", BAD, verb, result)


def _receipt_row(group: Sequence[Receipt]) -> Row:
    # A run of the whole suite says more than the repeat of one test that follows it.
    latest = max(group, key=lambda each: sum(map(int, _TESTS.findall(_parts(each)[3]))))
    (glyph, style, verb, result), subject = _parts(latest), latest.written.subject
    names = [*dict.fromkeys(each.written.subject for each in group if each.written.subject != ".")]
    if verb == "checked" and group[1:]:
        subject = f"×{len(group)} {subject}"
        # Patches are tried and trimmed, so a run that failed need not be the last word.
        passed = sum(_parts(each)[1] == GOOD for each in group)
        if style == BAD and passed:
            glyph, style, result = "·", MUTED, f"{passed} of them passed"
    elif verb == "tried":
        subject = "small edits, in a copy"
    elif verb in ("read", "drafted"):
        subject = counted(len(names), "file") if names[2:] else ", ".join(names) or "the project"
    words = plain(f"{verb:<9}", MUTED) + one_line(subject, MUTED * (style == MUTED))
    right = one_line(result, MUTED).truncate(_RESULT_CELLS, ellipsis=True)
    opens = partial(EvidenceWanted, "Receipts", partial(_receipts, group))
    return Row(group[-1].written.id, plain(f"{glyph} ", style) + words, right, opens)


async def _receipts(group: Sequence[Receipt], history: History) -> list[Entry]:
    whole = [evidence.of_receipt(await history.replay(each.written)) for each in group]
    if not whole[1:]:
        return whole
    return [
        entries.step(*_parts(each)[:2], one_line(each.written.subject), _parts(each)[3], inside)
        for each, inside in zip(group, whole, strict=True)
    ]


async def ledger_page(history: History, wanted: str, before: int | None) -> Page:
    page = await milestones(history.log, wanted, before)
    return [*map(_ledger_row, page.items)], page.older


def _ledger_row(milestone: Milestone) -> Row:
    event, (glyph, word, style) = milestone.event, _state(milestone)
    title = restored_words(event) if isinstance(event, ev.FilesRestored) else event.headline
    if isinstance(event, ev.GateAnswered):
        title = f"Feedback: {event.feedback}" if event.feedback else "You said no"
    elif isinstance(event, ev.WorkStarted) and event.work_type == WorkType.COMMAND:
        title, word = f"!{title}", word * (milestone.status != Status.COMPLETED)
    left = plain(f"{text.clock_time(event.at)} ", MUTED) + plain(f"{glyph} ", style)

    async def story(history: History) -> list[Entry]:
        return Story(await story_of(history.log, [event.work_id])).entries

    opens: Callable[[], EvidenceWanted] = partial(evidence.of_event, event)
    if event.work_id != KNOWLEDGE:
        opens = partial(EvidenceWanted, f"#{event.seq}, in work {event.work_id}", story)
    return Row(event.id, left + one_line(title), plain(word, style), opens)


def _state(milestone: Milestone) -> tuple[str, str, str]:
    if isinstance(milestone.event, cases.CaseOpened):
        return "?", "case", ACTIVE
    if milestone.status:
        return state_of(milestone.status)
    return "›", "fact" * (milestone.event.node_type == "Fact"), MUTED

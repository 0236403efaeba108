"""A casebook at a glance: what was asked, how it ended, and what that rests on."""

from collections.abc import Sequence

from spine_tui.events import cases
from spine_tui.events import recorded as ev
from spine_tui.events.work import Work
from spine_tui.tui.story import entries
from spine_tui.tui.story.cases import case_entry
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.story.outcomes import verdict_entry
from spine_tui.tui.text import ALERT, MUTED, counted, duration, plain


def summary(events: Sequence[ev.Recorded]) -> list[Entry]:
    work = Work.of(events[0].work_id, events)
    parts = _of_case(events) if isinstance(events[0], cases.Opening) else _of_task(work, events)
    models = ", ".join(name.rpartition("/")[2] for name in work.tokens_by_model if name)
    facts = [events[0].at[:10], models, counted(work.replies, "request") + " to the model"]
    facts += [duration(work.seconds)] * bool(work.seconds)
    return [*parts, entries.paragraph(plain(" · ".join(filter(None, facts)), MUTED), " ")]


def _of_task(work: Work, events: Sequence[ev.Recorded]) -> list[Entry]:
    judged = sum(isinstance(event, ev.CandidateJudged) for event in events)
    notes = [f"{counted(judged, 'patch', 'patches')} judged"] * (judged > 1)
    parts = [entries.from_user(work.task), verdict_entry(work.status, work.reason, notes)]
    parts += [entries.from_model(work.answer.text)] if work.answer else []
    return [*parts, entries.diff(work.best.diff)] if work.best and work.best.diff else parts


def _of_case(events: Sequence[ev.Recorded]) -> list[Entry]:
    asked = [e for e in events if isinstance(e, cases.QuestionAsked) and e.kind != "tried"]
    causes = sum(len(e.causes) for e in events if isinstance(e, cases.CausesProposed))
    closed = [e for e in events if isinstance(e, cases.CaseClosed | cases.QuestionAsked)][-1:]
    ending = next((case_entry(e) for e in closed if isinstance(e, cases.CaseClosed)), None)
    fixes = [e.text.removesuffix("Did that fix it?").strip() for e in asked if e.kind == "fix"]
    effort = f"{counted(causes, 'cause')} weighed against {counted(len(asked), 'question')}"
    found = [
        case_entry(events[0]),
        ending or entries.paragraph(plain("still open", ALERT), "○", ALERT),
        *(entries.paragraph(plain(fix), " ") for fix in fixes[-1:]),
        entries.paragraph(plain(effort, MUTED), " "),
    ]
    return [*filter(None, found)]

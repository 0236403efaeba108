"""Phrases that every front end uses for the same thing."""

from spine_tui.events import steps
from spine_tui.events.brief import Briefed
from spine_tui.events.live import Waiting
from spine_tui.events.recorded import AttemptStarted, Noted, Permission, Recorded, Report
from spine_tui.events.vocabulary import Scope

_MILESTONES = (
    Briefed,
    AttemptStarted,
    Noted,
    steps.Compacted,
    steps.Revised,
    steps.PlanEdited,
    steps.HunksChosen,
    steps.TestWritten,
    steps.TestDropped,
    steps.GapsPlanned,
)


def waiting_for(event: Waiting) -> str:
    subjects = {"reading": "the prompt", "building": "llama.cpp"}
    subject = subjects.get(event.stage) or " ".join(event.subject.split())
    progress = f" {100 * event.done // event.total}%" if event.total else ""
    return f"{event.stage} {subject}{progress}".strip()


def is_milestone(event: Recorded) -> bool:
    """Whether its headline belongs in the running account of the work."""
    if isinstance(event, steps.SliceFinished):
        return event.of_several
    return isinstance(event, _MILESTONES) or bool(
        isinstance(event, steps.ModelCalledTools) and event.calls
    )


def from_the_model(words: str) -> str:
    return f"The model says: {words}"


def with_sources(answer: steps.Answered) -> str:
    text = answer.text if answer.by_code else from_the_model(answer.text)
    return text + f"\nSources: {', '.join(answer.citations)}" * bool(answer.citations)


def cost(report: Report) -> str:
    tokens, seconds = report.tokens, f"{report.seconds:.1f} s"
    if not tokens.prompt:
        return seconds
    read, price = tokens.prompt - tokens.cached, f", ${report.cost:.4f}" if report.cost else ""
    return f"{seconds}, {read} tokens read, {tokens.output} written{price}"


def scope_label(scope: Scope, permission: Permission) -> str:
    if scope != "always":
        return "once" if scope == "once" else "for this task"
    if permission.is_check:
        return "always in this project"
    return f"always for {', '.join(permission.patterns)}"

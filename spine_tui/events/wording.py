"""Phrases that every front end uses for the same thing."""

from spine_tui.events.live import Waiting
from spine_tui.events.recorded import Permission, Report
from spine_tui.events.vocabulary import Scope


def waiting_for(event: Waiting) -> str:
    subject = "the prompt" if event.stage == "reading" else " ".join(event.subject.split())
    progress = f" {100 * event.done // event.total}%" if event.total else ""
    return f"{event.stage} {subject}{progress}"


def cost(report: Report) -> str:
    tokens, seconds = report.tokens, f"{report.seconds:.1f} s"
    if not tokens.prompt:
        return seconds
    return f"{seconds}, {tokens.prompt - tokens.cached} tokens read, {tokens.output} written"


def scope_label(scope: Scope, permission: Permission) -> str:
    if scope != "always":
        return "once" if scope == "once" else "for this task"
    if permission.is_check:
        return "always in this project"
    return f"always for {', '.join(permission.patterns)}"

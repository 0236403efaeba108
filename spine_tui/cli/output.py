"""Presents events without a screen: as lines for a person, or as JSON for a script."""

import json
import sys

from spine_tui.cli.terminal import exit_code, say, tell
from spine_tui.events import cases, steps
from spine_tui.events import recorded as ev
from spine_tui.events.live import Event, Notice, Waiting
from spine_tui.events.wording import cost, from_the_model, is_milestone, waiting_for, with_sources
from spine_tui.visible import visible

_OUTPUT_LINES = 8


def print_json(event: Event) -> None:
    if isinstance(event, ev.Recorded | Notice):
        print(json.dumps(event.model_dump(mode="json")))


def print_notices(event: Event) -> None:
    if isinstance(event, Notice):
        tell(event.text)


def print_git_output(event: Event) -> None:
    print_notices(event)
    if isinstance(event, ev.EffectFinished) and event.output.strip():
        say(event.output.rstrip())
    elif isinstance(event, ev.StatusChanged) and exit_code(event.status):
        say(event.reason)


def print_worker_log(event: Event) -> None:
    print_notices(event)
    if isinstance(event, ev.RunStarted):
        tell(f"{event.work_id}  started")
    elif isinstance(event, ev.Report):
        say(f"{event.work_id}  {event.status}: {' '.join(event.reason.split())} ({cost(event)})")
        if event.status.waiting and event.next_actions:
            tell(f"{event.work_id}  next: {', or '.join(event.next_actions)}")


class Lines:
    """A listener. Results go to stdout; waits go to stderr, so that a pipe sees none."""

    def __init__(self) -> None:
        self._stage = ""
        self._tenth = "", 0  # of a download or a build, as last printed
        self._diff = ""
        self._show_output = False

    def __call__(self, event: Event) -> None:
        if isinstance(event, Waiting):
            self._wait(event)
        elif isinstance(event, Notice):
            self._clear()
            print_notices(event)
        elif isinstance(event, ev.Recorded):
            self._clear()
            if text := self._describe(event):
                say(text.rstrip("\n"))

    def _describe(self, event: ev.Recorded) -> str:
        match event:
            case ev.PhaseFinished():
                return f"{'✓' if event.passed else '✗'} {event.headline}"
            case ev.CandidateJudged():
                self._diff = event.diff if event.best else self._diff
                return f"  {event.headline}"
            case steps.ModelCalledTools() if event.calls and event.prose:
                return f"{from_the_model(event.prose)}\n  {event.headline}"
            case _ if isinstance(event, ev.CheckRan | ev.ModelReplied) or is_milestone(event):
                return f"  {event.headline}"
            case steps.Answered():
                return f"\n{with_sources(event)}"
            case ev.FilesRestored() if event.left:
                return f"  left as it is, because it was edited since: {', '.join(event.left)}"
            case ev.ReceiptWritten():
                self._show_output = str(event.receipt["tool"]).startswith("bash")
            case ev.EffectFinished() if self._show_output:
                return event.output
            case ev.GateOpened():
                self._diff = ""
                return "\n".join(["", *filter(None, [event.diff]), event.question, *event.details])
            case ev.Report():
                diff, self._diff = self._diff if event.files_changed else "", ""
                return "\n".join(["", *filter(None, [diff]), *_report_lines(event)])
        return ""

    def _wait(self, event: Waiting) -> None:
        if sys.stderr.isatty():
            line = visible(waiting_for(event))[:78]
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        elif event.stage not in ("loading", "reading", "searching", "running"):
            tenth = event.stage, 10 * event.done // (event.total or 1) * bool(event.total)
            if tenth != self._tenth:
                tell(waiting_for(event))
            self._tenth = tenth
        self._stage = event.stage

    def _clear(self) -> None:
        if self._stage and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._stage = ""


class CaseLines(Lines):
    """Of a case's events, only the commands that it runs: the rest is in the view that follows."""

    def _describe(self, event: ev.Recorded) -> str:
        if isinstance(event, cases.QuestionAsked) and event.command:
            return f"{event.headline}\n  $ {event.command}"
        if isinstance(event, cases.ProbeAnswered):
            return "\n".join(f"  {line}" for line in event.text.splitlines()[:_OUTPUT_LINES])
        return ""


class Fetches(Lines):
    """Fetching a model is worth showing; hundreds of small steps are not."""

    def __call__(self, event: Event) -> None:
        fetching = isinstance(event, Waiting) and event.stage not in ("reading", "running")
        (super().__call__ if fetching else print_notices)(event)


def _report_lines(report: ev.Report) -> list[str]:
    # While work waits, its gate has just said why.
    lines = [report.status if report.status.waiting else f"{report.status}: {report.reason}"]
    lines[:0] = [from_the_model(report.said)] * bool(report.said and not report.status.waiting)
    if report.files_changed:
        fails = report.proof and report.proof.is_known_to_fail
        proof = "verified" if report.verified else "fails its checks" if fails else "unverified"
        where = f" on {report.branch}" if report.branch else ""
        lines.append(f"changed {', '.join(report.files_changed)} ({proof}){where}")
    lines.append(f"work {report.work_id}: {cost(report)}")
    return [*lines, *(f"  {action}" for action in report.next_actions)]

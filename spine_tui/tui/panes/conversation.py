"""The running account of the work: what was asked, tried, changed and found."""

from collections import deque

from textual.containers import VerticalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from spine_tui.events import recorded as ev
from spine_tui.events.cases import CaseOpened
from spine_tui.events.live import Event, Notice, Streamed
from spine_tui.events.steps import Answered, ModelCalledTools, Steered
from spine_tui.events.vocabulary import Phase, Status, WorkType
from spine_tui.events.wording import cost, from_the_model, is_milestone, with_sources
from spine_tui.tools.restore import UndoConflictError
from spine_tui.tui.case_story import case_entry
from spine_tui.tui.panes.diff import render_diff
from spine_tui.tui.text import ALERT, BAD, GOOD, MUTED, lines, one_line, plain, typed

_MAX_ENTRIES = 300  # the Ledger pane holds the rest
_STREAM_TAIL = 4000
_OUTPUT_LINES = 20
_VERDICTS = {"passed": GOOD, "unchecked": ALERT, "partial": ALERT}
_ENDINGS = {
    Status.COMPLETED: ("✓", GOOD),
    Status.APPROVED: ("○", ALERT),
    Status.ANSWERED: ("○", MUTED),
}


class Conversation(VerticalScroll):
    BORDER_TITLE = "Conversation"

    def __init__(self) -> None:
        # At least a screen tall, or following the end would push short text to the bottom.
        self.entries = VerticalGroup()
        super().__init__(self.entries)
        self._kept = deque[Static]()
        self._stream: Static | None = None
        self._streamed = ""
        self._shown_diff = ""
        self.result = ""  # the last diff or answer
        self._is_command = False
        self._last: tuple[Content, Static, int] | None = None

    def on_mount(self) -> None:
        self.anchor()
        self.set_interval(0.1, self._paint_stream)

    def add(self, content: Content, kind: str = "") -> Static:
        self._last = None
        self._end_stream()
        if self._kept and self._kept[0].has_class("-welcome"):
            self._kept.popleft().remove()
        if len(self._kept) < _MAX_ENTRIES:
            self.entries.mount(entry := Static(content, classes=kind))
        else:  # reused, since collecting thousands of dead widgets would stall the keys
            entry = self._kept.popleft()
            entry.set_classes(kind).update(content)
            self.entries.move_child(entry, after=-1)
        self._kept.append(entry)
        return entry

    def tell(self, text: str, style: str = "") -> None:
        self.add(plain(text, style), "-apart")

    def said(self, text: str) -> None:
        self.add(typed(text, "bold"), "-apart")
        self.anchor()

    def error(self, error: Exception) -> None:
        text = str(error)
        if isinstance(error, UndoConflictError):
            heading = plain("Going ahead would do this:", ALERT)
            self.add(lines(heading, render_diff(error.diff)), "-apart")
            text = text.replace("`spine-tui ", "`/")
        self.tell(f"✗ {text}", BAD)

    def reset(self) -> None:
        self._stream, self._last, self._streamed, self._shown_diff = None, None, "", ""
        self._kept.clear()
        self.entries.remove_children()

    def present(self, event: Event) -> None:
        if isinstance(event, Streamed):
            self._streamed = (self._streamed + event.text)[-_STREAM_TAIL:]
        elif isinstance(event, Notice):
            self.tell(event.text, ALERT)
        elif isinstance(event, CaseOpened):
            self.said(f"/spine {event.symptom}")
        elif isinstance(event, ev.Recorded):
            if entry := case_entry(event):
                self.add(entry)
            self._present_step(event)
            self._present_outcome(event)

    def _present_step(self, event: ev.Recorded) -> None:
        match event:
            case ev.WorkStarted():
                self._shown_diff = ""
                self.said(f"!{event.task}" if event.work_type == WorkType.COMMAND else event.task)
            case ev.CheckRan(purpose="baseline") | ev.PhaseFinished(phase=Phase.PLAN):
                self.add(plain(f"▸ {event.headline}", MUTED))
            case ModelCalledTools() if event.calls and event.prose:
                self.add(plain(from_the_model(event.prose)))
                self.add(plain(f"▸ {event.headline}", MUTED))
            case _ if is_milestone(event):
                self.add(plain(f"▸ {event.headline}", MUTED))
            case Answered():
                self.result = event.text
                self.tell(with_sources(event))
            case ev.GateAnswered() | Steered():
                self.add(typed(event.headline))
            case ev.ModelReplied():
                self._paint_stream()
                self._streamed = ""
            case ev.CandidateJudged():
                style = _VERDICTS.get(event.verdict, MUTED)
                self._add_once(one_line(f"▸ {event.headline}", style))
                if event.verdict in ("passed", "unchecked"):
                    self._show_diff(event.diff)

    def _present_outcome(self, event: ev.Recorded) -> None:
        match event:
            case ev.ReceiptWritten():
                self._is_command = str(event.receipt.get("tool")).startswith("bash")
            case ev.EffectFinished() if self._is_command and event.output:
                output = event.output.rstrip("\n").split("\n")
                hidden = len(output) - _OUTPUT_LINES
                note = [plain(f"… {hidden} earlier lines: see Receipts", MUTED)] * (hidden > 0)
                self.add(lines(*note, plain("\n".join(output[-_OUTPUT_LINES:]))))
            case ev.GateOpened() if event.diff:
                self._show_diff(event.diff)
            case ev.FilesRestored() if event.by != "rollback":
                self.tell(f"✓ {event.headline}", GOOD)
            case ev.Report() if not event.status.waiting:
                if event.said and event.files_changed:
                    self.tell(from_the_model(event.said))
                glyph, style = _ENDINGS.get(event.status, ("✗", BAD))
                ending = plain(f"{glyph} {event.status}: {event.reason}", style)
                self.add(lines(ending, plain(f"  {_after(event)}", MUTED)), "-apart")

    def _add_once(self, content: Content) -> None:
        """A line that repeats is counted instead."""
        self._end_stream()
        if self._last and self._last[0] == content:
            _, entry, count = self._last
            entry.update(content + plain(f" ×{count + 1}", MUTED))
        else:
            entry, count = self.add(content, "-brief"), 0
        self._last = content, entry, count + 1

    def _show_diff(self, diff: str) -> None:
        if diff != self._shown_diff:
            self._shown_diff = self.result = diff
            self.add(render_diff(diff), "-apart")

    def _paint_stream(self) -> None:
        if not self._streamed:
            return
        if self._stream is None:
            self._stream = Static(classes="-stream")
            self.entries.mount(self._stream)
        self._stream.update(plain(self._streamed))

    def _end_stream(self) -> None:
        if self._stream:
            self._stream.remove()
            self._stream = None


def _after(report: ev.Report) -> str:
    stopped = report.status in (Status.FAILED, Status.CANCELLED, Status.STALLED)
    hint = (report.branch or "/commit or /undo") if report.files_changed else ""
    hint = "/resume goes on" if stopped and report.next_actions else hint
    return " · ".join(filter(None, [cost(report), hint]))

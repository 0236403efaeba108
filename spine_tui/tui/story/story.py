"""The running account of the work. Live and replayed events take the same path into it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from spine_tui.events import recorded as ev
from spine_tui.events import steps
from spine_tui.events.brief import STATED, Briefed
from spine_tui.events.live import Asking, Event, Notice, Streamed
from spine_tui.events.vocabulary import Phase, WorkType, listed
from spine_tui.events.wording import is_milestone
from spine_tui.llm.provider import ToolCall
from spine_tui.tui.story import entries, outcomes
from spine_tui.tui.story.calls import call_entry
from spine_tui.tui.story.cases import case_entry
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.text import ALERT, BAD, GOOD, MUTED, counted, one_line, plain

_STRATEGIES = {
    "direct patch": "Asking the model for a rewrite",
    "resampling": "Asking for other rewrites",
    "branching": "Trying small edits where the model is least sure of the code",
    "more branching": "Trying less likely edits",
    "rename": "Renaming it in every file",
    "new test": "Asking the model for a test",
    "diagnosis": "Looking for why the fixes fail",
    "stronger model": "Handing over to the stronger model",
}
# Where a call that is written as text may begin, and the first letters of a line for the harness.
_CALL = re.compile(r"""<\|?/?(?:tool|function|\|)|\[TOOL_|^\s*\[?\s*\{\s*(?:"|$)""")
_HALF_STATED = re.compile(r"(?:\A|\n)[*`#> ]*(\w*)[*`]*\Z")
_LISTED_MISSES = 30


@dataclass
class _Stream:
    entry: Entry
    text: str = ""


class Story:
    def __init__(self, events: Iterable[Event] = (), *, with_hints: bool = True) -> None:
        self._with_hints = with_hints  # of what to type next
        self.entries: list[Entry] = []
        self.result = ""  # the last diff or answer
        self.changes = 0  # goes up whenever there is something new to see
        self.on_change: Callable[[], None] = lambda: None
        self.is_live = False  # only then is it known when the model hears a message
        self._types: dict[str, WorkType] = {}
        self._gates: dict[str, ev.GateOpened] = {}
        self._streams: dict[tuple[str, bool], _Stream] = {}  # by talk, and whether it is thinking
        self._calls: dict[tuple[str, str], tuple[ToolCall, Entry]] = {}
        self._unheard: list[Entry] = []
        self._misses: list[Entry] = []
        self._tally: Entry | None = None  # the line that counts those
        self._closing: Entry | None = None  # the model's last words
        self._echo: Entry | None = None
        self._shown_diff = self._strategy = self._baseline = ""
        for event in events:
            self.present(event)

    def add(self, entry: Entry) -> Entry:
        self.entries.append(entry)
        self.changes += 1
        self.on_change()
        return entry

    def echo(self, text: str) -> None:
        """Shows a message at once: it is recorded only when a model has loaded, or has read it."""
        self._echo = self.add(entries.from_user(text))

    def end_echo(self) -> None:
        self._echo = None

    def _typed(self, text: str, mark: str = "") -> Entry:
        """In the place of its echo."""
        said, echo, self._echo = entries.from_user(text, mark), self._echo, None
        if echo is None:
            return self.add(said)
        self._change(echo, said)
        return echo

    def present(self, event: Event) -> None:
        match event:
            case Streamed():
                self._stream(event)
            case Notice():
                self.add(entries.remark(event.text, ALERT))
            case Asking():
                self._mark_unheard("")
            case ev.Recorded() if entry := case_entry(event):
                self.add(entry)
            case ev.Recorded():
                self._of_the_user(event)
                self._of_the_model(event)
                self._of_the_work(event)
                self._of_the_outcome(event)

    def _change(self, entry: Entry, to: Entry) -> None:
        entry.become(to)
        self.changes += 1
        self.on_change()

    def _mark_unheard(self, mark: str) -> None:
        for entry in self._unheard:
            self._change(entry, entries.from_user(entry.text, mark))
        self._unheard = []

    def _stream(self, piece: Streamed) -> None:
        if not piece.talk or piece.talk.endswith("/helper"):
            return
        key = piece.talk, piece.thinking
        if key not in self._streams:
            self._streams[key] = _Stream(self.add(entries.stacked()))
        stream = self._streams[key]
        stream.text = text = stream.text + piece.text
        if piece.thinking:
            size, inside = f"{len(text):,} characters", entries.literal(text.strip(), MUTED)
            shown = entries.step("·", MUTED, plain("Thinking", f"italic {MUTED}"), size, inside)
        else:  # the words are picked out only when they are drawn
            shown = Entry(lambda w: entries.from_model(_prose(text)).lines(w), text, apart=True)
        self._change(stream.entry, shown)

    def _said(self, talk: str, words: Entry) -> Entry:
        """In the place of what was streamed."""
        self._streams.pop((talk, True), None)
        if stream := self._streams.pop((talk, False), None):
            self._change(stream.entry, words)
            return stream.entry
        return self.add(words) if words.text else words

    def _of_the_user(self, event: ev.Recorded) -> None:
        match event:
            case ev.WorkStarted():
                self._types[event.work_id] = event.work_type
                self._closing, self._tally, self._strategy = None, None, ""
                self._shown_diff *= event.work_type == WorkType.QUESTION
                self._baseline *= event.work_type == WorkType.QUESTION
                self._typed("!" * (event.work_type == WorkType.COMMAND) + event.task)
            case steps.Steered() if not event.quoted:
                said = self._typed(event.text, "queued" * self.is_live)
                self._unheard += [said] * self.is_live
            case ev.GateAnswered():
                gate = self._gates.pop(event.work_id, None)
                if event.feedback:
                    self._closing, self._tally, self._strategy = None, None, ""
                    self._typed(event.feedback)
                elif gate:
                    self.add(outcomes.decision_entry(gate, event))

    def _of_the_model(self, event: ev.Recorded) -> None:
        match event:
            case steps.ModelCalledTools() if not event.talk.endswith("/helper"):
                words = self._said(event.talk, entries.from_model(event.prose))
                self._closing = words if event.prose and not event.calls else None
                for call in event.calls:
                    self._calls[event.talk, call.id] = call, self.add(call_entry(call, None))
            case steps.ToolAnswered() if (event.talk, event.call_id) in self._calls:
                call, entry = self._calls.pop((event.talk, event.call_id))
                self._change(entry, call_entry(call, event))
            case steps.ModelTold(why="nudge") if self._closing:
                what = plain("The model was asked to go on, after this reply", MUTED)
                inside = entries.literal(self._closing.text, MUTED)
                self._change(self._closing, entries.step("·", MUTED, what, "", inside))
                self._closing = None
            case steps.Answered():
                self.result, more = event.text, [c for c in event.citations if c not in event.text]
                words = entries.from_model(event.text, f"Sources: {', '.join(more)}" * bool(more))
                if event.by_code:
                    self.add(entries.paragraph(plain(event.text.strip()), " "))
                elif self._closing:
                    self._change(self._closing, words)
                else:
                    self._said("answer", words)
                self._closing = None

    def _of_the_work(self, event: ev.Recorded) -> None:
        match event:
            case Briefed():
                if event.forbidden and event.kind != "answer":
                    self._note(f"Leaving {listed(event.forbidden)} alone")
            case ev.AttemptStarted():
                if event.strategy in _STRATEGIES and event.strategy != self._strategy:
                    self._note(_STRATEGIES[event.strategy])
                if event.strategy in _STRATEGIES:
                    self._closing = None  # those words were about another patch
                self._strategy, self._tally = event.strategy, None
            case steps.ModelCalledTools():
                self._tally = None
            case ev.CheckRan() if entry := outcomes.check_entry(event):
                self._checked(event, entry)
            case ev.CandidateJudged():
                self._judged(event)
            case steps.Compacted():
                self._note("The model now gets the earlier steps in short")
            case ev.Reopened():
                self._shown_diff = ""
                self._note("The rejected work is back")
            case _ if is_milestone(event):
                self._note(event.headline[:1].upper() + event.headline[1:])

    def _of_the_outcome(self, event: ev.Recorded) -> None:
        work_type = self._types.get(event.work_id)
        match event:
            case ev.EffectFinished() if work_type == WorkType.COMMAND and event.output.strip():
                self.result = event.output
                self.add(entries.output(event.output))
            case ev.GateOpened():
                is_new = self._gates.get(event.work_id) != event  # or it is only put again
                self._gates[event.work_id] = event
                if event.phase == Phase.VERIFY:
                    self._mark_unheard("came too late for this change; ↑ brings it back")
                self._show_diff(event.diff)
                if is_new and event.kind == "question" and not self._closing:
                    self._show_question(event.details[0])
                self._end_with_the_closing_words()
            case ev.FilesRestored() if event.by != "rollback":
                self.add(entries.remark(outcomes.restored_words(event), GOOD))
            case ev.StatusChanged() if work_type == WorkType.PATCH:
                self.add(entries.paragraph(plain(event.reason, MUTED), " ", apart=False))
            case ev.Report():
                self._streams.clear()
                if not event.status.waiting:
                    self.add(outcomes.ending_entry(event, work_type, with_hint=self._with_hints))

    def _note(self, text: str) -> None:
        self.add(entries.paragraph(plain(text, MUTED), "·", MUTED, apart=False))

    def _checked(self, event: ev.CheckRan, entry: Entry) -> None:
        """Feedback takes the baseline again, which is news only if it differs."""
        if event.purpose == "baseline":
            before, self._baseline = self._baseline, ev.describe_result(event.result)
            if before == self._baseline:
                return
        self.add(entry)

    def _judged(self, event: ev.CandidateJudged) -> None:
        if event.verdict in ("passed", "unchecked"):
            self._tally = None
            self._show_diff(event.diff)
            return
        why = entries.literal(f"{event.target.label}: {event.reason}", MUTED)
        miss = entries.stacked(why, *[entries.diff(event.diff)] * bool(event.diff))
        self._misses = [*self._misses, miss] if self._tally else [miss]
        what = one_line(f"{counted(len(self._misses), 'patch', 'patches')} not accepted", MUTED)
        inside = entries.stacked(*self._misses[-_LISTED_MISSES:])
        line = entries.step("✗", BAD, what, event.reason, inside)
        if self._tally:
            self._change(self._tally, line)
        else:
            self._tally = self.add(line)

    def _show_diff(self, diff: str) -> None:
        if diff and diff != self._shown_diff:
            self._shown_diff = self.result = diff
            self.add(entries.diff(diff))

    def _show_question(self, text: str) -> None:
        """In the place of the call that asks it."""
        asking = next((k for k, (call, _) in self._calls.items() if call.name == "ask_user"), None)
        if asking:
            self._change(self._calls.pop(asking)[1], entries.from_model(text))
        else:
            self.add(entries.from_model(text))

    def _end_with_the_closing_words(self) -> None:
        """They often hold a warning, so they stand right above the gate."""
        if self._closing and self._closing in self.entries:
            self.entries.remove(self._closing)
            self.add(self._closing)


def _prose(streamed: str) -> str:
    text = STATED.sub(
        "", streamed[: call.start()] if (call := _CALL.search(streamed)) else streamed
    )
    half = _HALF_STATED.search(text, max(0, len(text) - 20))
    if half and any(word.startswith(half[1].lower()) for word in ("brief", "forbidden")):
        text = text[: half.start()]
    return text.strip()

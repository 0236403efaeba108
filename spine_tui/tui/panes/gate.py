"""The question that work waits on. It only asks; the core enforces the answer."""

import time
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Input, Static

from spine_tui.events.recorded import GateOpened
from spine_tui.events.vocabulary import Answer, Phase, Scope
from spine_tui.events.wording import scope_label
from spine_tui.service.tasks.decisions import Decision
from spine_tui.tui.text import ALERT, MUTED, lines, one_line, plain

SETTLE_SECONDS = 0.5  # keys this soon after it opens were meant for something else
_LONE_KEY_SECONDS = 0.35  # a key with another this close behind it is the start of a word


class Gate(Vertical, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "scroll(1)", show=False),
        Binding("up", "scroll(-1)", show=False),
    ]

    @dataclass
    class Answered(Message):
        work_id: str
        decision: Decision

    @dataclass
    class Typed(Message):
        """Keys that turned out to belong in the draft."""

        text: str

    @dataclass
    class Wanted(Message):
        """Something other than an answer: `what` is the key's label."""

        gate: GateOpened
        what: str

    def __init__(self) -> None:
        super().__init__()
        self.asking: GateOpened | None = None
        self.waiting_note = "…"  # why the keys are elsewhere
        self._opened_at = 0.0
        self._held: tuple[str, Timer] | None = None
        self._details = Static()
        self._scroller = VerticalScroll(self._details, can_focus=False)
        self._keys = Static(id="keys")
        self._reason = Input(compact=True)

    def compose(self) -> ComposeResult:
        yield from (self._scroller, self._keys, self._reason)

    def open(self, gate: GateOpened) -> None:
        self.close()
        self.asking, self._opened_at = gate, time.monotonic()
        self.border_title = one_line(gate.question)
        asks = gate.kind == "question"
        self._reason.placeholder = "Your answer" if asks else "What should be done differently?"
        self._details.update(lines(*map(plain, gate.details)))
        self._scroller.scroll_home(animate=False)
        self.add_class("-open")
        self._show_keys()

    def close(self) -> None:
        self.asking = None
        self._release()
        self._reason.clear()
        self.remove_class("-open", "-reworking")

    def take_focus(self) -> None:
        self._opened_at = time.monotonic()
        self.focus()

    @property
    def settled(self) -> bool:
        return time.monotonic() - self._opened_at >= SETTLE_SECONDS

    def escape(self) -> None:
        if self.has_class("-reworking"):
            self.remove_class("-reworking").focus()
        elif self.settled:
            self._release()
            self._decide("n")

    def action_scroll(self, step: int) -> None:
        self._scroller.scroll_relative(y=step, animate=False)

    def on_mount(self) -> None:
        self.set_interval(0.1, self._show_keys)

    def on_blur(self) -> None:
        self._release()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.post_message(self.Typed(self._release() + event.text))

    def on_key(self, event: events.Key) -> None:
        if self.has_class("-reworking") or not (event.is_printable and event.character):
            return
        event.stop()
        key, before = event.character, self._release()
        if before or not self.settled or key.lower() not in self._choices():
            self._opened_at = time.monotonic()  # the rest of the word may still come here
            self.post_message(self.Typed(before + key))
        else:
            self._held = key, self.set_timer(_LONE_KEY_SECONDS, self._decide_held)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._answer("rework", event.value.strip())

    def _choices(self) -> dict[str, str]:
        gate = self.asking
        if gate is None:
            return {}
        keeps = gate.kind == "keep"
        choices = {"y": "keep" if keeps else "approve"} if "approve" in gate.answers else {}
        if gate.permission:
            choices = {k: scope_label(s, gate.permission) for k, s in self._scopes().items()}
        choices["n"] = "undo" if keeps else "reject"
        if "rework" in gate.answers:
            choices["r"] = "answer" if gate.kind == "question" else "rework"
        if gate.phase == Phase.CRITIC_PLAN:
            choices["e"] = "edit"
        if gate.diff:
            by_hunks = gate.kind in ("keep", "review") and "approve" in gate.answers
            choices["d"] = "review" if by_hunks else "full diff"
        return choices | {"l": "later"}

    def _scopes(self) -> dict[str, Scope]:
        permission = self.asking.permission if self.asking else None
        scopes = permission.scopes if permission else ()
        return {scope[0] if index else "y": scope for index, scope in enumerate(scopes)}

    def _show_keys(self) -> None:
        """Only while they work."""
        shown = plain("…" if self.has_focus else self.waiting_note, MUTED)
        if self.has_focus and self.settled:
            shown = Content("   ").join(
                Content.assemble((key, f"bold {ALERT}"), " ", plain(label))
                for key, label in self._choices().items()
            )
        if shown != self._keys.content:
            self._keys.update(shown)

    def _release(self) -> str:
        held, self._held = self._held, None
        if held is None:
            return ""
        held[1].stop()
        return held[0]

    def _decide_held(self) -> None:
        if key := self._release():
            self._decide(key.lower())

    def _decide(self, key: str) -> None:
        if key == "r":
            self.add_class("-reworking")
            self._reason.focus()
        elif key not in ("d", "e", "l"):
            self._answer("reject" if key == "n" else "approve", scope=self._scopes().get(key))
        elif self.asking:
            self.post_message(self.Wanted(self.asking, self._choices()[key]))

    def _answer(self, answer: Answer, feedback: str = "", scope: Scope | None = None) -> None:
        if gate := self.asking:
            decision = Decision(answer, feedback, scope, gate.id)
            self.post_message(self.Answered(gate.work_id, decision))
            self.close()

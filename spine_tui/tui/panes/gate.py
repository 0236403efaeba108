"""The question that work waits on. It only asks; the core enforces the answer."""

import time
from dataclasses import dataclass
from typing import ClassVar, Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Static

from spine_tui.events.recorded import GateOpened
from spine_tui.events.vocabulary import Phase, Scope
from spine_tui.events.wording import from_the_model
from spine_tui.tui.story.diff import size_of
from spine_tui.tui.text import ALERT, MUTED, counted, lines, one_line, plain

SETTLE_SECONDS = 0.5  # keys this soon after it opens were meant for something else
_LONE_KEY_SECONDS = 0.35  # a key with another this close behind it is the start of a word
_NARROWEST_FIRST: tuple[Scope, ...] = ("once", "task", "always")
Want = Literal["feedback", "edit", "diff", "later"]
_WANTS: dict[str, Want] = {"r": "feedback", "e": "edit", "d": "diff", "l": "later"}


class Gate(Vertical, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "scroll(1)", show=False),
        Binding("up", "scroll(-1)", show=False),
    ]

    @dataclass
    class Answered(Message):
        gate: GateOpened
        approves: bool
        scope: Scope | None

    @dataclass
    class Typed(Message):
        """Keys that turned out to belong in the draft."""

        text: str

    @dataclass
    class Wanted(Message):
        """Something other than an answer."""

        gate: GateOpened
        what: Want

    def __init__(self) -> None:
        super().__init__()
        self.asking: GateOpened | None = None
        self.waiting_note = "…"  # why the keys are elsewhere
        self._opened_at, self._diff_size = 0.0, ""
        self._held: tuple[str, Timer] | None = None
        self._details = Static()
        self._scroller = VerticalScroll(self._details, can_focus=False)
        self._keys = Static(id="keys")

    def compose(self) -> ComposeResult:
        yield from (self._scroller, self._keys)

    def open(self, gate: GateOpened) -> None:
        self.close()
        self.asking, self._opened_at = gate, time.monotonic()
        self.border_title, self._diff_size = one_line(gate.question), size_of(gate.diff)
        # The model's closing words stand in the conversation, right above.
        own = [text for text in gate.details if not text.startswith(from_the_model(""))]
        self._details.update(lines(*map(plain, own)))
        self._scroller.scroll_home(animate=False)
        self.add_class("-open")
        self._show_keys()

    def close(self) -> None:
        self.asking = None
        self._release()
        self.remove_class("-open")

    def take_focus(self) -> None:
        self._opened_at = time.monotonic()
        self.focus()

    @property
    def settled(self) -> bool:
        return time.monotonic() - self._opened_at >= SETTLE_SECONDS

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
        if not (event.is_printable and event.character):
            return
        event.stop()
        key, before = event.character, self._release()
        if before or not self.settled or key.lower() not in (*self._choices(), "l"):
            self._opened_at = time.monotonic()  # the rest of the word may still come here
            self.post_message(self.Typed(before + key))
        else:
            self._held = key, self.set_timer(_LONE_KEY_SECONDS, self._decide_held)

    def _choices(self) -> dict[str, str]:
        """A key means the same at every gate, and `y` never grants more than it must."""
        gate = self.asking
        if gate is None:
            return {}
        keeps = gate.kind == "keep" or (gate.kind == "review" and "Keep" in gate.question)
        choices = {"y": "keep" if keeps else "approve"} if "approve" in gate.answers else {}
        if permission := gate.permission:
            always = "here" if permission.is_check else f"for {', '.join(permission.patterns)}"
            labels = {"y": "this time", "t": "for this task", "a": f"always {always}"}
            choices = {key: labels[key] for key in self._scopes()}
        choices["n"] = "reject"
        choices |= {"r": "feedback"} if "rework" in gate.answers else {}
        choices |= {"e": "edit"} if gate.phase == Phase.CRITIC_PLAN else {}
        return choices | ({"d": f"diff {self._diff_size}"} if gate.diff else {})

    def _scopes(self) -> dict[str, Scope]:
        permission = self.asking.permission if self.asking else None
        scopes = [s for s in _NARROWEST_FIRST if permission and s in permission.scopes]
        return {scope[0] if index else "y": scope for index, scope in enumerate(scopes)}

    def _show_keys(self) -> None:
        """Only while they work."""
        if not self.asking:
            return
        shown = plain("…" if self.has_focus else self.waiting_note, MUTED)
        if self.has_focus and self.settled:
            shown = Content("   ").join(
                Content.assemble((key, f"bold {ALERT}"), " ", plain(label))
                for key, label in (self._choices() | {"esc": "later"}).items()
            )
        if shown != self._keys.content:
            self._keys.update(shown)
        hidden = round(self._scroller.max_scroll_y - self._scroller.scroll_y)
        subtitle = f"↓ {counted(hidden, 'more line')}" if hidden > 0 and self._scroller.size else ""
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = subtitle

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
        if (gate := self.asking) and key in _WANTS:
            self.post_message(self.Wanted(gate, _WANTS[key]))
        elif gate:
            self.post_message(self.Answered(gate, key != "n", self._scopes().get(key)))
            self.close()

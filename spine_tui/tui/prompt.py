"""Where the user types. Enter sends, unless it is part of a paste."""

import time
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.timer import Timer
from textual.widgets import TextArea

from spine_tui.visible import visible

_PASTE_GAP = 0.012  # seconds; nobody types this fast
_SEND_DELAY = 0.05
_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")


class Prompt(TextArea):
    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self.typed_at = 0.0
        self._key, self._key_time = "", 0.0
        self._sending: Timer | None = None
        self._in_paste = False

    def add(self, text: str) -> None:
        self.typed_at = time.monotonic()
        self.replace(visible(text), *self.selection, maintain_selection_offset=False)

    def on_paste(self, event: events.Paste) -> None:
        event.stop().prevent_default()
        self.add(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    def on_key(self, event: events.Key) -> None:
        # A terminal without bracketed paste sends lines as keys; only their speed gives it away.
        burst = event.time - self._key_time < _PASTE_GAP
        second_half = burst and (self._key, event.key) == ("enter", "ctrl+j")  # of a CR LF
        self._key, self._key_time, self._in_paste = event.key, event.time, self._in_paste and burst
        if self._sending and burst:
            self._sending.stop()
            self._sending, self._in_paste = None, True
            self.add("\n")
        if event.key == "enter" and not self._in_paste:
            self._sending = self._sending or self.set_timer(_SEND_DELAY, self._send)
        elif event.key in ("enter", *_NEW_LINE_KEYS):
            self._in_paste = self._in_paste or burst
            self.add("" if second_half else "\n")
        else:
            if event.is_printable or event.key in ("backspace", "delete"):
                self.typed_at = time.monotonic()
            return
        event.stop().prevent_default()

    def _send(self) -> None:
        self._sending = None
        self.post_message(self.Submitted(self.text))

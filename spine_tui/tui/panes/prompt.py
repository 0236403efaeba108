"""Where the user types. Enter sends, unless it is part of a paste."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.timer import Timer
from textual.widgets import TextArea

from spine_tui.tui.completion import matches, word_to_complete
from spine_tui.visible import visible

_PASTE_GAP = 0.012  # seconds; nobody types this fast
_SEND_DELAY = 0.05
_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")


class Prompt(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "ctrl+g", "screen.edit_draft", "Editor", id="editor", tooltip="Write it in $EDITOR"
        ),
    ]

    @dataclass
    class MenuChanged(Message):
        pass

    @dataclass
    class QueuedWanted(Message):
        """Up, while messages wait to be sent."""

    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.earlier: list[str] = []  # what was sent before, oldest first
        self.offers: dict[str, Mapping[str, str]] = {}  # by "/" or "@": names, with what each is
        self.menu: list[str] = []
        self.choice: int | None = None  # in the menu, once the arrows have been used
        self.has_queued = False
        self._recalled: tuple[int, str] | None = None
        self.cursor_blink = False
        self.typed_at = 0.0
        self._key, self._key_time = "", 0.0
        self._sending: Timer | None = None
        self._in_paste = False

    def add(self, text: str) -> None:
        self.typed_at = time.monotonic()
        self.replace(visible(text), *self.selection, maintain_selection_offset=False)

    @property
    def word(self) -> str:
        return word_to_complete(self.get_text_range((0, 0), self.cursor_location))

    def update_menu(self) -> None:
        word, is_recalled = self.word, self._recalled and self._recalled[1] == self.text
        names = self.offers.get(word[:1], ())
        self._set_menu([] if is_recalled else matches(word, names))

    def close_menu(self) -> bool:
        was_open = bool(self.menu)
        self._set_menu([])
        return was_open

    def _set_menu(self, menu: list[str], choice: int | None = None) -> None:
        if (menu, choice) != (self.menu, self.choice):
            self.menu, self.choice = menu, choice
            self.post_message(self.MenuChanged())

    def on_text_area_changed(self) -> None:
        self.update_menu()

    @property
    def _wants_completion(self) -> bool:
        """Enter takes what the arrows chose, or finishes half a command's name."""
        word = self.word
        is_half = word.startswith("/") and word.lower() not in self.menu and self.text == word
        is_current = self.menu == matches(word, self.offers.get("/", ())) if is_half else False
        return self.choice is not None or bool(self.menu and is_current)

    def _complete(self) -> bool:
        if self.choice is None:
            self.update_menu()  # the last keys may not have reached it yet
        if not (self.menu and self.word):
            return False
        row, column = self.cursor_location
        self.replace(
            f"{self.menu[self.choice or 0]} ", (row, column - len(self.word)), (row, column)
        )
        return self.close_menu()

    def _recall(self, step: int) -> bool:
        """Only from an empty prompt or an unedited earlier line, so that no draft is lost."""
        index, text = self._recalled or (len(self.earlier), "")
        if self.text != text:
            index = len(self.earlier)
        at_edge = self.cursor_at_first_line if step < 0 else self.cursor_at_last_line
        if self.text not in ("", text) or not at_edge or not 0 <= index + step <= len(self.earlier):
            return False
        self.clear()
        self.add([*self.earlier, ""][index + step])
        self._recalled = index + step, self.text
        return True

    def _take(self, key: str) -> bool:
        if key not in ("up", "down"):
            return key == "tab" and self._complete()
        step = -1 if key == "up" else 1
        if self.menu:
            self._set_menu(self.menu, ((self.choice or 0) + step) % len(self.menu))
        elif self.has_queued and step < 0 and not self.text:
            self.post_message(self.QueuedWanted())
        else:
            return self._recall(step)
        return True

    def on_paste(self, event: events.Paste) -> None:
        event.stop().prevent_default()
        self.add(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    def on_key(self, event: events.Key) -> None:
        if self.app.return_code is not None:  # keys that piled up must not hold up the way out
            event.stop().prevent_default()
            return
        # A terminal without bracketed paste sends lines as keys; only their speed gives it away.
        burst = event.time - self._key_time < _PASTE_GAP
        second_half = burst and (self._key, event.key) == ("enter", "ctrl+j")  # of a CR LF
        self._key, self._key_time, self._in_paste = event.key, event.time, self._in_paste and burst
        if self._sending and burst:
            self._sending.stop()
            self._sending, self._in_paste = None, True
            self.add("\n")
        if event.key == "enter" and self._wants_completion:
            self._complete()
        elif event.key == "enter" and not self._in_paste:
            self._sending = self._sending or self.set_timer(_SEND_DELAY, self._send)
        elif event.key in ("enter", *_NEW_LINE_KEYS):
            self._in_paste = self._in_paste or burst
            self.add("" if second_half else "\n")
        elif event.key == "tab" and burst:  # pasted indentation
            self.add("\t")
        elif not self._take(event.key):
            if event.is_printable or event.key in ("backspace", "delete"):
                self.typed_at = time.monotonic()
            return
        event.stop().prevent_default()

    def _send(self) -> None:
        self._sending = self._recalled = None
        if self.text.strip() and self.earlier[-1:] != [self.text]:
            self.earlier.append(self.text)
        self.post_message(self.Submitted(self.text))

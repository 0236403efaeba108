"""Separating a model's `<think>` reasoning from its answer while both stream."""

import re
from typing import Literal

OPEN = "<think>"
CLOSE = "</think>"

_ESCAPED = re.compile(r"\\.")


def unfinished_match(text: str, needle: str) -> int:
    """How many of `text`'s last characters could be the start of `needle`."""
    longest = min(len(text), len(needle) - 1)
    return next((size for size in range(longest, 0, -1) if text.endswith(needle[:size])), 0)


class ThinkingSplitter:
    """Tags count only at the start of a reply, so those in code or quotations stay text."""

    def __init__(self, *, begun: bool) -> None:
        self.thinking = ""
        self.answer = ""
        self._held = ""  # may yet turn out to be a tag
        self._state: Literal["start", "thinking", "closed", "unopened", "answer"]
        self._state = "answer" if begun else "start"

    @property
    def in_thought(self) -> bool:
        return self._state == "thinking"

    def feed(self, text: str) -> None:
        """Extend `thinking` and `answer`. A lone closing tag moves `answer` to `thinking`."""
        self._held += text
        if self._state == "start":
            self._look_for_opening()
        if self._state == "thinking":
            thought, found = self._take_until_closing()
            self.thinking += thought
            if found:
                self._state = "closed"
        if self._state == "unopened":
            self._look_for_lone_closing()
        if self._state == "closed":
            self._held = self._held.lstrip("\r\n")
            if self._held:
                self._state = "answer"
        if self._state == "answer":
            self.flush()

    def flush(self) -> None:
        if self.in_thought:
            self.thinking += self._held
        else:
            self.answer += self._held
        self._held = ""

    def _look_for_opening(self) -> None:
        start = self._held.lstrip()
        if start.startswith(OPEN):
            self._state, self._held = "thinking", start.removeprefix(OPEN)
        elif not OPEN.startswith(start):
            self._state = "unopened"

    def _look_for_lone_closing(self) -> None:
        # Some templates put the opening tag in the prompt, where a server does not show it.
        text, found = self._take_until_closing()
        self.answer += text
        if not found:
            return
        if _quotes_what_follows(self.answer):
            self.answer += CLOSE
            self._state = "answer"
        else:
            self.thinking, self.answer = self.thinking + self.answer, ""
            self._state = "closed"

    def _take_until_closing(self) -> tuple[str, bool]:
        text, tag, self._held = self._held.partition(CLOSE)
        if not tag:
            certain = len(text) - unfinished_match(text, CLOSE)
            text, self._held = text[:certain], text[certain:]
        return text, bool(tag)


def _quotes_what_follows(text: str) -> bool:
    line = _ESCAPED.sub("", text.rpartition("\n")[2]).replace("```", "")
    return (
        OPEN in text
        or text.count("```") % 2 == 1
        or line.count('"') % 2 == 1
        or line.count("`") % 2 == 1
        or line.endswith("'")
    )

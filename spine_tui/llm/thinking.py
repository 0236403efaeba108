"""Separating a model's reasoning from its answer while both stream."""

import re
from typing import Literal

from spine_tui.llm.markers import KNOWN_THOUGHTS, Markers

_OPEN, _CLOSE = "<think>", "</think>"
# What may come before an answer, and the words that then end it.
_WRAPPERS = {
    "<|start|>assistant": "",
    "<|channel|>final<|message|>": "",
    "<|START_RESPONSE|>": "<|END_RESPONSE|>",
    "<|START_TEXT|>": "<|END_TEXT|>",
}
_AFTER_A_THOUGHT = {"<response>": "</response>"}  # without one, it may be the answer's own XML
_USUAL = Markers()
_ESCAPED = re.compile(r"\\.")


def unfinished_match(text: str, needle: str) -> int:
    """How many of `text`'s last characters could be the start of `needle`."""
    longest = min(len(text), len(needle) - 1)
    return next((size for size in range(longest, 0, -1) if text.endswith(needle[:size])), 0)


class ThinkingSplitter:
    """Tags count only at the start of a reply, so those in code or quotations stay text."""

    def __init__(self, *, prefilled: bool, markers: Markers = _USUAL) -> None:
        self.thinking = ""
        self.answer = ""
        self._held = ""  # may yet turn out to be a tag
        self._state: Literal["start", "thinking", "closed", "unopened", "answer"]
        self._state = "answer" if prefilled else "start"
        self._thoughts = KNOWN_THOUGHTS | {markers.opening: markers.closing}
        own = (words.strip() for words in (markers.bridge, markers.header))
        self._wrappers = {w: "" for w in own if w and markers.opening not in w} | _WRAPPERS
        self._closing = _CLOSE
        self._ending = _WRAPPERS.get(markers.header.strip(), "")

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
            self._skip_wrappers()
        if self._state == "answer":
            self._take_answer()

    def flush(self) -> None:
        if self.in_thought:
            self.thinking += self._held
        elif not self._ending or self._held.strip() != self._ending:
            self.answer += self._held
        self._held = ""

    def _look_for_opening(self) -> None:
        start = self._held.lstrip()
        if opening := next((o for o in self._thoughts if start.startswith(o)), None):
            self._state, self._held = "thinking", start.removeprefix(opening)
            self._closing = self._thoughts[opening]
        elif any(opening.startswith(start) for opening in self._thoughts):
            return
        elif start.startswith(tuple(self._wrappers)):
            self._state = "closed"
        elif not any(wrapper.startswith(start) for wrapper in self._wrappers):
            self._state = "answer" if self._ending else "unopened"

    def _skip_wrappers(self) -> None:
        wrappers = self._wrappers | _AFTER_A_THOUGHT
        while found := next((w for w in wrappers if self._held.lstrip().startswith(w)), None):
            self._held = self._held.lstrip().removeprefix(found)
            self._ending = wrappers[found] or self._ending
        self._held = self._held.lstrip("\r\n")
        if not any(wrapper.startswith(self._held.lstrip()) for wrapper in wrappers):
            self._state = "answer"

    def _take_answer(self) -> None:
        text, certain = self._held, len(self._held)
        if self._ending and text.rstrip().endswith(self._ending):
            certain = text.rindex(self._ending)
        elif self._ending:
            certain -= unfinished_match(text, self._ending)
        self.answer += text[:certain]
        self._held = text[certain:]

    def _look_for_lone_closing(self) -> None:
        # Some templates put the opening tag in the prompt, where a server does not show it.
        text, found = self._take_until_closing()
        self.answer += text
        if not found:
            return
        if _quotes_what_follows(self.answer):
            self.answer += _CLOSE
            self._state = "answer"
        else:
            self.thinking, self.answer = self.thinking + self.answer, ""
            self._state = "closed"

    def _take_until_closing(self) -> tuple[str, bool]:
        text, tag, self._held = self._held.partition(self._closing)
        if not tag:
            certain = len(text) - unfinished_match(text, self._closing)
            text, self._held = text[:certain], text[certain:]
        return text, bool(tag)


def _quotes_what_follows(text: str) -> bool:
    line = _ESCAPED.sub("", text.rpartition("\n")[2]).replace("```", "")
    return (
        _OPEN in text
        or text.count("```") % 2 == 1
        or line.count('"') % 2 == 1
        or line.count("`") % 2 == 1
        or line.endswith("'")
    )

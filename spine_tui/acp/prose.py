"""Picks the model's words to the user out of a reply as it streams. Pure."""

import re

from spine_tui.events.brief import STATED

# From any of these on, a reply may be a call or a record. Its stored form settles that.
_NOT_PROSE = re.compile(r"^\s*[{\[<]|<\|?(?:tool|function)|```(?:json|tool|xml)", re.MULTILINE)
_UNSETTLED = re.compile(r"(?:^\W*(?:B|Br|Bri|Brie|Brief.*)|[<`]\S{0,9})\Z", re.MULTILINE | re.I)


class Prose:
    def __init__(self) -> None:
        self._heard = ""
        self._is_closed = False
        self.sent = ""

    def more(self, piece: str) -> str:
        """What can be shown now. An update cannot be taken back, so doubtful text waits."""
        if self._is_closed:
            return ""
        self._heard += piece
        text, *rest = _NOT_PROSE.split(self._heard, maxsplit=1)
        self._is_closed = bool(rest)
        return self.rest_of(STATED.sub("", _UNSETTLED.sub("", text)).strip())

    def rest_of(self, text: str) -> str:
        if not text.startswith(self.sent):
            return ""
        fresh, self.sent = text[len(self.sent) :], text
        return fresh

"""Finds the command in a GitHub comment. Pure."""

import re
from dataclasses import dataclass

from spine_tui.service.queue.queue import Mode

_VERBS: dict[str, Mode] = {"ask": "ask", "plan": "plan", "run": "run", "agent": "run"}
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_HIDDEN = re.compile(
    r"<!--.*?(-->|\Z)|<(pre|code|blockquote)\b.*?(</\2>|\Z)", re.DOTALL | re.IGNORECASE
)


@dataclass(frozen=True)
class Command:
    mode: Mode
    text: str  # may be empty


def command_in(comment: str, prefix: str) -> Command | None:
    """Only at the start of a line, outside quotes and code. It runs to the end of the comment."""
    opening = re.compile(rf"{re.escape(prefix)}(?!\S)", re.IGNORECASE)
    comment = comment.removeprefix("\ufeff").replace("\r\n", "\n")
    seen = _HIDDEN.sub(lambda hidden: re.sub(r"[^\n]", "x", hidden[0]), comment)
    fence, offset = "", 0
    for line in seen.split("\n"):
        marks = _FENCE.match(line)
        if fence:
            if marks and marks[1].startswith(fence) and not line[marks.end() :].strip():
                fence = ""
        elif marks:
            fence = marks[1]
        elif found := opening.match(line):
            rest = comment[offset + found.end() :].strip()
            verb, *words = rest.split(maxsplit=1) or [""]
            mode = _VERBS.get(verb.lower())
            return Command(mode, "".join(words)) if mode else Command("run", rest)
        offset += len(line) + 1
    return None

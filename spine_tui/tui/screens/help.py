"""The welcome and the help page."""

from collections.abc import Iterable

from textual.binding import ActiveBinding
from textual.content import Content

from spine_tui.tui.slash import SLASH_COMMANDS
from spine_tui.tui.text import ACTIVE, MUTED, lines, plain

_TYPE = {
    "a task": "such as: The tests fail. Fix the bug.",
    "a question": "answered from the code, changing nothing",
    "@file, @symbol": "in a task, shows the model that code",
    "!command": "run it, with a receipt and undo",
    "/spine problem": "diagnose it, one question at a time",
}
_OTHER_KEYS = {
    "enter, ctrl+j": "send; new line",
    "up, tab": "an earlier message; complete an @ or a /",
    "y n r d l": "at a gate: approve, reject, rework, review, later",
    "enter / [ ]": "in a pane: open, filter, newer, older",
    "ctrl+p": "every command, and themes",
}
_WIDTH = 19


def welcome(place: str) -> Content:
    return lines(plain(place, MUTED), Content(), _section("Type", _TYPE))


def help_text(active: Iterable[ActiveBinding]) -> Content:
    """It starts with the keys that work where the focus is, as the user has mapped them."""
    sections = {
        "Keys here": {b.key: b.tooltip or b.description for _, b, on, _ in active if on and b.id},
        "Type": _TYPE,
        "Other keys": _OTHER_KEYS,
        "Commands": {command.usage: command.summary for command in SLASH_COMMANDS.values()},
    }
    return Content("\n\n").join(_section(title, uses) for title, uses in sections.items())


def _section(title: str, uses: dict[str, str]) -> Content:
    width = max(_WIDTH, *(len(key) + 2 for key in uses))
    rows = (plain(key.ljust(width), ACTIVE) + plain(use) for key, use in uses.items())
    return lines(plain(title, "bold"), *rows)

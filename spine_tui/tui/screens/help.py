"""The welcome and the help page."""

from collections.abc import Iterable, Mapping

from textual.binding import ActiveBinding
from textual.content import Content

from spine_tui.tui.story.entries import Entry
from spine_tui.tui.text import ACTIVE, MUTED, hung, plain, wrapped

_TYPE = {
    "a task": "such as: The tests fail. Fix the bug.",
    "a question": "answered from the code, changing nothing",
    "@file, @symbol": "shows the model that code",
    "!command": "runs it, and the model sees the output",
    "/spine problem": "diagnoses it, one question at a time",
}
_AT_A_GATE = {
    "y, n": "yes, this time; no, which /redo takes back",
    "t, a": "allow a command for this task; always",
    "d, e": "look at the diff, hunk by hunk; edit the plan",
    "any words": "a question is answered, and the rest is feedback",
    "r": "give feedback, however it is worded",
    "esc": "later; enter on an empty prompt asks again",
}
_OTHER_KEYS = {
    "enter, ctrl+j": "send; new line",
    "up, tab": "an earlier message; complete an @ or a /",
    "enter / [ ]": "in a pane: open, filter, newer, older",
    "ctrl+p": "every command, and themes",
}
_KEY_CELLS = 16


def welcome(place: str) -> list[Entry]:
    name = plain("spine-tui", "bold") + plain(f"  {place}", MUTED)
    return [Entry(lambda width: wrapped(name, width), ""), section("Type", _TYPE)]


def help_page(active: Iterable[ActiveBinding], commands: Mapping[str, str]) -> list[Entry]:
    """It starts with the keys that work where the focus is, as the user has mapped them."""
    sections = {
        "Keys here": {b.key: b.tooltip or b.description for _, b, on, _ in active if on and b.id},
        "Type": _TYPE if commands else {},
        "At a gate": _AT_A_GATE if commands else {},
        "Other keys": _OTHER_KEYS if commands else {},
        "Commands": commands,
    }
    return [section(title, uses) for title, uses in sections.items() if uses]


def section(title: str, uses: Mapping[str, str]) -> Entry:
    def draw(width: int) -> list[Content]:
        cells = min(width // 2, max(_KEY_CELLS, *(len(key) + 2 for key in uses)))
        rows = (hung(plain(k.ljust(cells), ACTIVE), plain(use), width) for k, use in uses.items())
        return [plain(title, "bold"), *(line for row in rows for line in row)]

    text = "\n".join([title, *(f"{key}  {use}" for key, use in uses.items())])
    return Entry(draw, text, apart=True)

"""The welcome and the help page."""

from collections.abc import Iterable

from textual.binding import ActiveBinding
from textual.content import Content

from spine_tui.tui.text import ACTIVE, MUTED, lines, plain

_SECTIONS = {
    "Type": {
        "a task": "such as: The tests fail. Fix the bug.",
        "a question": "answered from the code, changing nothing",
        "@file, @symbol": "in a task, shows the model that code",
        "!command": "run it, with a receipt and undo",
        "/spine problem": "diagnose it, one question at a time",
    },
    "Other keys": {
        "enter, ctrl+j": "send; new line",
        "up, tab": "an earlier message; complete an @ or a /",
        "y n r d l": "at a gate: approve, reject, rework, review, later",
        "enter / [ ]": "in a pane: open, filter, newer, older",
        "ctrl+p": "every command, and themes",
    },
    "Commands": {
        "/undo, /redo": "[ID] [--force]",
        "/resume, /restart": "[ID]; /open lists work and casebooks",
        "/plan, /drop s2": "edit the waiting plan; drop a slice",
        "/commit [message]": "commit the last kept change",
        "/queue [TEXT]": "queue a task; alone, the queue's screen",
        "/model [SPEC]": "switch the model",
        "/posture": "interactive, autonomous, dry_run or locked",
        "/spine help": "correct, save and load a case",
        "/save [name]": "this task or case as a casebook",
        "/why": "PATH:LINE, or a ledger row's number",
        "/remember TEXT": "also /facts, /correct N TEXT, /retire N",
        "/promote N": "a fact or decision as a wiki page",
    },
}
_WIDTH = 19
PALETTE = {
    "/model": "Switch model",
    "/open": "Open past work or a casebook",
    "/queue": "Show the queue",
    "/resume": "Resume unfinished work",
    "/review": "Review the waiting change",
    "/commit": "Commit the kept change",
    "/undo": "Undo",
    "/redo": "Redo",
    "/posture": "Change the posture",
    "/save": "Save as a casebook",
    "/facts": "Show project facts",
    "/help": "Help",
}


def welcome(place: str) -> Content:
    return lines(plain(place, MUTED), Content(), *_section("Type"))


def help_text(active: Iterable[ActiveBinding]) -> Content:
    """It starts with the keys that work where the focus is, as the user has mapped them."""
    keys = {b.key: b.tooltip or b.description for _, b, on, _ in active if on and b.id}
    here = lines(plain("Keys here", "bold"), *_rows(keys))
    return Content("\n\n").join([here, *(lines(*_section(title)) for title in _SECTIONS)])


def _rows(uses: dict[str, str]) -> list[Content]:
    return [plain(key.ljust(_WIDTH), ACTIVE) + plain(use) for key, use in uses.items()]


def _section(title: str) -> list[Content]:
    return [plain(title, "bold"), *_rows(_SECTIONS[title])]

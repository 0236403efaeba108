"""The welcome and the help page."""

from textual.content import Content

from spine_tui.tui.text import ACTIVE, MUTED, lines, plain

_SECTIONS = {
    "Type": {
        "a task": "such as: The tests fail. Fix the bug.",
        "a question": "answered from the code, changing nothing",
        "@path": "in a task, shows the model that file",
        "!command": "run it through the effect door",
        "/spine problem": "diagnose it, one question at a time",
    },
    "Keys": {
        "enter, ctrl+j": "send; new line",
        "esc": "close, reject or cancel",
        "y n r d l": "at a gate: approve, reject, rework, diff, later",
        "tab, f2 f3 f4": "next pane; Grid, Receipts, Ledger",
        "enter / [ ]": "in a pane: open, filter, newer, older",
        "f5": "maximise the pane",
        "f8, f9": "undo, redo",
        "ctrl+t": "change the posture",
        "ctrl+f": "search the code and the ledger",
        "ctrl+o": "what the model was last sent",
        "ctrl+p, ctrl+q": "themes and more; quit",
    },
    "Commands": {
        "/undo, /redo": "[ID] [--force]",
        "/resume, /restart": "[ID]; /list shows the ids",
        "/plan, /drop s2": "edit the waiting plan; drop a slice",
        "/posture": "interactive, autonomous, dry_run or locked",
        "/spine help": "correct, save and load a case",
        "/save [name]": "this task or case as a casebook",
        "/why": "PATH:LINE, or a ledger row's number",
        "/remember TEXT": "also /facts, /correct N TEXT, /retire N",
        "/promote N": "a fact or decision as a wiki page",
    },
}
_WIDTH = 19


def welcome(place: str) -> Content:
    return lines(plain(place, MUTED), Content(), *_section("Type"))


def help_text() -> Content:
    return Content("\n\n").join(lines(*_section(title)) for title in _SECTIONS)


def _section(title: str) -> list[Content]:
    rows = (plain(key.ljust(_WIDTH), ACTIVE) + plain(use) for key, use in _SECTIONS[title].items())
    return [plain(title, "bold"), *rows]

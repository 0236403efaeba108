"""A model's tool call as one plain line, which opens to its result."""

import difflib
from typing import Any

from spine_tui.events.steps import ToolAnswered
from spine_tui.llm.calls import parsed_arguments
from spine_tui.llm.provider import ToolCall
from spine_tui.tui.story import entries
from spine_tui.tui.story.entries import Entry
from spine_tui.tui.text import BAD, GOOD, MUTED, counted, lines, one_line, plain

# What it does, and the argument that says to what.
_WORDS = {
    "read_file": ("Read", "file_path"),
    "grep": ("Search for", "pattern"),
    "glob": ("List", "pattern"),
    "ls": ("List", "path"),
    "recall": ("Look for", "query"),
    "spawn_agent": ("Research", "task"),
    "edit_file": ("Edit", "file_path"),
    "write_file": ("Write", "file_path"),
    "replace_symbol": ("Edit", "file_path"),
    "edit_notebook": ("Edit", "file_path"),
    "revert_changes": ("Take back the edits", "file_path"),
    "delete_file": ("Delete", "file_path"),
    "move_file": ("Move", "file_path"),
    "run_tests": ("Run the tests", "tests"),
    "bash": ("Run", "command"),
    "ask_user": ("Ask you", "question"),
    "todo": ("Update the to-do list", ""),
}
_NEW_TEXT = {"edit_file": "new_string", "write_file": "content", "replace_symbol": "code"}
_COUNTS_LINES = ("read_file", "grep", "glob", "ls")


def call_entry(call: ToolCall, answer: ToolAnswered | None) -> Entry:
    arguments = parsed_arguments(call)
    verb, key = _WORDS.get(call.name, (call.name.replace("__", ": "), next(iter(arguments), "")))
    subject = _text(arguments.get(key, "." * (call.name == "ls")))
    subject += f" to {_text(arguments.get('new_path', ''))}" * (call.name == "move_file")
    what = one_line(verb, MUTED) + " " + one_line(subject)
    size, change = _change(call.name, arguments)
    if answer is None:
        return entries.step("○", MUTED, what, size, change)
    said = answer.output.strip()
    inside = entries.stacked(*filter(None, [change, entries.literal(said, MUTED)]))
    if not answer.ok:
        why = said.partition("\n")[0].removesuffix(" Find another way.")  # that is for the model
        return entries.step("✗", BAD, what, why, inside)
    result, went_well = (size, True) if change else _result(call.name, said)
    return entries.step(*(("✓", GOOD) if went_well else ("✗", BAD)), what, result, inside)


def _text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _result(name: str, said: str) -> tuple[str, bool]:
    every = said.split("\n")
    if name == "bash":
        ending = next((x.strip("[]") for x in reversed(every) if x.startswith("[")), "")
        return ending.partition(";")[0], ending.startswith("exit 0")
    if name == "run_tests":
        return every[0], "failed" not in every[0]
    return counted(len(every), "line") if name in _COUNTS_LINES and every[1:] else every[0], True


def _change(name: str, arguments: dict[str, Any]) -> tuple[str, Entry | None]:
    """An edit has no line numbers until it is part of a patch."""
    if name not in _NEW_TEXT:
        return "", None
    old, new = (_text(arguments.get(key)).splitlines() for key in ("old_string", _NEW_TEXT[name]))
    rows = [*difflib.unified_diff(old, new, n=len(old), lineterm="")][3:]
    marks, styles = [row[0] for row in rows], {"+": GOOD, "-": BAD}
    body = lines(*(plain(f"{row[0]} {row[1:]}", styles.get(row[0], MUTED)) for row in rows))
    size = f"+{marks.count('+')} -{marks.count('-')}" if old else counted(len(new), "line")
    return size, entries.paragraph(body)

"""Whether a suspect is the true place."""

from collections.abc import Iterable

from bench.real_bugs import rule
from bench.real_bugs.tasks import Task
from spine_tui.events.artifacts import Target
from spine_tui.languages.symbols import find_symbols


def rank_of(suspects: Iterable[Target], task: Task, buggy: bytes) -> int | None:
    """From 1: the first that holds a line which has to change. No whole file or class counts."""
    changed = _changed_lines(task, buggy)
    functions = [each for each in find_symbols(task.path, buggy) if each.kind != "class"]
    for rank, target in enumerate(suspects, 1):
        spans = [(target.start_line, target.end_line)]
        if target.symbol:
            spans = [(f.start_line, f.end_line) for f in functions if f.name == target.symbol]
        if target.path == task.path and any(a <= n <= b for a, b in spans for n in changed):
            return rank
    return None


def _changed_lines(task: Task, buggy: bytes) -> set[int]:
    """An insertion stands for the lines on both sides of it."""
    found, lines = set[int](), buggy.splitlines()
    for hunk in rule.hunks_between(buggy, task.fixed()):
        above = max((n for n in range(1, hunk.start + 1) if lines[n - 1].strip()), default=1)
        written = [hunk.start + n for n, line in enumerate(hunk.old, 1) if line.strip()]
        found.update(written or [above, hunk.start + 1])
    return {n for n in found if any(first <= n <= last for first, last in task.places)}

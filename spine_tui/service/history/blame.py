"""Finds the recorded change that wrote a line of a file."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.work import Work
from spine_tui.policy.canonical import canonical_json
from spine_tui.service.history.diffs import parse_diff
from spine_tui.workspace.diff import LineMatcher, unified_diff
from spine_tui.workspace.files import FileError, fingerprint, read_file
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.project import Project

_PLACE = re.compile(r"(.+?)(?::|#L)([0-9]{1,9})(?::[0-9]+)?:?")
_EDITED_SINCE = "The file was edited after this change, so the line may be that later edit's."
_NO_COPY = "This is the last change to the file. No copy of it remains to show which lines it made."
Found = tuple[ev.FileChanged, str]  # with any doubt about it


async def blame(log: Log, project: Project | None, place: str) -> tuple[ev.FileChanged, str, str]:
    """The change, the place as it was understood, and any doubt about the match."""
    numbered = _PLACE.fullmatch(place.strip())
    typed, number = numbered.groups() if numbered else (place.strip(), "")
    path = _relative(typed, project)
    works = [work async for work in _works_that_changed(log, path)]
    if not works:
        raise SpineError(
            f"No recorded change to {path} is in place. Give a path, path:line, or a number or "
            "an id from `spine-tui ledger list`."
        )
    if not number:
        return works[0].changes[path][-1], path, ""
    line, subject = int(number), f"{path}:{number}"
    if project is None:
        found = _through_diffs(works, path, line)
    else:
        content = read_file(project.root / path) or b""
        lines = split_lines(content)
        if not 1 <= line <= len(lines):
            raise SpineError(f"{path} has {len(lines)} lines now, so there is no line {line}.")
        subject += "  " + lines[line - 1].strip()[:200]
        found = _through_copies(works, project, path, content, line)
    if found is None:
        raise SpineError(
            f"No recorded work wrote line {line} of {path}. Other lines of it were changed by "
            f"work {', '.join(work.id for work in works[:5])}: ask about the path alone."
        )
    return found[0], subject, found[1]


def _relative(typed: str, project: Project | None) -> str:
    """As the ledger names it. A typed path counts from the working folder, else from the root."""
    typed = typed.replace("\0", "")
    if project:
        for base in (Path(), project.root):
            full = Path(os.path.realpath(base / typed))
            if os.path.lexists(full) and full.is_relative_to(project.root):
                return full.relative_to(project.root).as_posix()
    return os.path.normpath(typed.replace("\\", "/"))


async def _works_that_changed(log: Log, path: str) -> AsyncIterator[Work]:
    """Newest first, and only those whose change was neither rolled back nor undone."""
    needle = f'"path":{canonical_json(path)}'
    changes = await log.ledger.nodes(types=[ev.FileChanged.node_type], containing=needle)
    for work_id in dict.fromkeys(str(node.payload.get("work_id")) for _, node in changes[::-1]):
        work = (await log.open(work_id)).work
        if any(change.by != "check" for change in work.changes.get(path, ())):
            yield work


def _through_copies(
    works: list[Work], project: Project, path: str, content: bytes, line: int
) -> Found | None:
    """Carries the line back through each version of the file, until one lacks it."""

    def version(name: str | None) -> bytes | None:
        if name is None or name == fingerprint(content):
            return b"" if name is None else content
        with suppress(FileError):
            return project.snapshots.load(name, path)
        return None

    for work in works:
        trail = work.changes[path]
        change = [change for change in trail if change.by != "check"][-1]
        before, after = version(trail[0].before), version(change.after)
        if before is None:
            return change, _NO_COPY
        written = line if after is None else _same_line(after, content, line)
        if written is None:
            return None  # someone wrote it later, outside the ledger
        earlier = _same_line(before, content if after is None else after, written)
        if earlier is None:
            return change, _EDITED_SINCE if after is None else ""
        content, line = before, earlier
    return None


def _through_diffs(works: list[Work], path: str, line: int) -> Found | None:
    """With no files at hand, a line number is one of the last recorded version."""
    for work in works:
        change = work.changes[path][-1]
        if not work.best or all(file.after != change.after for file in work.best.files):
            return change, _NO_COPY
        earlier = _line_before(work.best.diff, path, line)
        if earlier is None:
            return change, ""
        line = earlier
    return None


def _same_line(old: bytes, new: bytes, line: int) -> int | None:
    """The number that a line of `new` has in `old`, if it is there."""
    matcher = LineMatcher(split_lines(old), split_lines(new))
    for at_old, at_new, size in matcher.get_matching_blocks():
        if at_new < line <= at_new + size:
            return at_old + line - at_new
    return None


def _line_before(diff: str, path: str, line: int) -> int | None:
    """The number that a line had before the diff. None if the diff adds it."""
    [ours] = parse_diff(unified_diff(path, None, b"\n"))  # named as a diff names it
    rows = (row for file in parse_diff(diff) if file.path == ours.path for row in file.rows)
    shift = 0
    for row in rows:
        if row.mark == "+" and row.new == line:
            return None
        if row.new <= line:
            shift += (row.mark == "-") - (row.mark == "+")
    return line + shift

"""The waiting patch, hunk by hunk."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from spine_tui.errors import SpineError
from spine_tui.events.recorded import FileVersions
from spine_tui.events.steps import HunksChosen
from spine_tui.events.work import Work
from spine_tui.workspace.diff import unified_diff
from spine_tui.workspace.hunks import hunk_lines, with_hunks
from spine_tui.workspace.snapshots import Snapshots


@dataclass(frozen=True)
class Hunk:
    number: int
    path: str
    line: int
    diff: str
    kept: bool


def hunks_of(work: Work, snapshots: Snapshots) -> list[Hunk]:
    """With those that were dropped, so that they can be taken up again."""
    found: list[Hunk] = []
    for file, before, after in _files(work, snapshots):
        for index, line in enumerate(hunk_lines(before, after)):
            diff = unified_diff(file.path, before, with_hunks(before, after, [index]))
            found.append(Hunk(len(found), file.path, line, diff, len(found) not in work.dropped))
    return found


def hunks_chosen(work: Work, snapshots: Snapshots, dropped: Collection[int]) -> HunksChosen:
    files, diff, first = [], "", 0
    for file, before, after in _files(work, snapshots):
        count = len(hunk_lines(before, after))
        new = with_hunks(before, after, [n for n in range(count) if first + n not in dropped])
        first += count
        if new != before:
            files.append(
                file.model_copy(update={"after": None if new is None else snapshots.save(new)})
            )
            diff += unified_diff(file.path, before, new)
    if not files:
        raise SpineError("That would leave no change. Reject the work instead.")
    return HunksChosen(dropped=tuple(sorted(dropped)), files=tuple(files), diff=diff)


def _files(
    work: Work, snapshots: Snapshots
) -> Iterator[tuple[FileVersions, bytes | None, bytes | None]]:
    whole = work.whole or work.best
    if not (whole and work.gate and work.gate.kind in ("keep", "review")):
        raise SpineError(f"Work {work.id} has no change waiting for review.")
    for file in whole.files:
        before, after = (
            snapshots.load(n, file.path) if n else None for n in (file.before, file.after)
        )
        yield file, before, after

"""The waiting patch, hunk by hunk."""

from collections.abc import Collection
from dataclasses import dataclass

from spine_tui.errors import SpineError
from spine_tui.events.steps import HunksChosen
from spine_tui.events.work import Work
from spine_tui.workspace.hunks import hunk_lines, with_hunks
from spine_tui.workspace.patch import Patch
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
    for path, change in _waiting(work, snapshots).items():
        for index, line in enumerate(hunk_lines(change)):
            diff = Patch({path: with_hunks(change, [index])}).diff
            found.append(Hunk(len(found), path, line, diff, len(found) not in work.dropped))
    return found


def hunks_chosen(work: Work, snapshots: Snapshots, dropped: Collection[int]) -> HunksChosen:
    changes, first = {}, 0
    for path, change in _waiting(work, snapshots).items():
        count = len(hunk_lines(change))
        changes[path] = with_hunks(change, [n for n in range(count) if first + n not in dropped])
        first += count
    if not (patch := Patch(changes)).files:
        raise SpineError("That would leave no change. Reject the work instead.")
    return HunksChosen(dropped=tuple(sorted(dropped)), files=patch.save(snapshots), diff=patch.diff)


def _waiting(work: Work, snapshots: Snapshots) -> Patch:
    whole = work.whole or work.best
    if not (whole and work.gate and work.gate.kind in ("keep", "review")):
        raise SpineError(f"Work {work.id} has no change waiting for review.")
    return Patch.load(whole.files, snapshots)

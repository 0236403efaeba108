"""Rollback, undo and redo. None of them writes over a version that someone else made."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.events import recorded as ev
from spine_tui.tools.access import ConflictError
from spine_tui.tools.files import Author, FileTools
from spine_tui.workspace.files import (
    Entry,
    FileError,
    digest_of,
    draft_path,
    is_half_written,
    read_entry,
    require_writable,
)
from spine_tui.workspace.patch import Change, Patch


class UndoConflictError(ConflictError):
    def __init__(self, action: str, paths: Sequence[str], diff: str) -> None:
        super().__init__(
            f"{', '.join(paths)} changed after this work, so nothing was touched. "
            f"`spine-tui {action} --force` goes ahead, and keeps a copy of what it replaces.",
            diff,  # what forcing would do
        )


@dataclass(frozen=True)
class _Move:
    """One file's way back."""

    origin: ev.FileChanged  # its `before` is where the file returns to
    current: Entry | None
    foreign: bool  # the current version is not one that this work wrote
    mode: int | None  # to return to

    @property
    def path(self) -> str:
        return self.origin.path

    @property
    def needed(self) -> bool:
        other_mode = self.current and self.current.mode != self.mode
        return digest_of(self.current) != self.origin.before or bool(other_mode)


async def roll_back(files: FileTools) -> ev.FilesRestored:
    """Take back the work's own edits, leaving any file that has been edited since."""
    ours, left = [], []
    for path, trail in files.journal.work.edits.items():
        try:
            move = _move(files, trail)
            _way_back(files, [move])
        except FileError:  # a lost copy of one file must not hold up the rest, or other work
            await files.journal.record(ev.Noted(text=f"{path} cannot be restored, so it stays."))
            continue
        if move.foreign:
            left.append(path)
        else:
            ours.append(move)
    return await uninterrupted(_carry_out(files, "rollback", ours, left))


async def undo(files: FileTools, *, force: bool) -> ev.FilesRestored:
    moves, left = [], [*files.journal.work.uncovered]
    for path, trail in files.journal.work.changes.items():
        certain = trail if force else _certainly_ours(trail)
        move = _move(files, certain or trail, doubted=not certain)
        only_checks = all(change.by == "check" for change in trail)
        if move.foreign and only_checks and not force:
            left.append(path)
        else:
            moves.append(move)
    _refuse_conflicts(files, "undo", moves, force)
    return await uninterrupted(_carry_out(files, "undo", moves, left))


async def redo(files: FileTools, *, force: bool) -> ev.FilesRestored:
    moves = [_move(files, [change]) for change in files.journal.work.taken_back.values()]
    _refuse_conflicts(files, "redo", moves, force)
    return await uninterrupted(_carry_out(files, "redo", moves, []))


def _certainly_ours(trail: list[ev.FileChanged]) -> list[ev.FileChanged]:
    """A file that changed while the checks ran may be one that the user saved in an editor.

    It counts as the checks' doing only if a later run wrote the same bytes again, or if it was
    deleted, since bringing it back overwrites nothing.
    """
    if any(change.by == "check" and change.before == change.after for change in trail):
        return trail
    doubts = [i for i, change in enumerate(trail) if change.by == "check" and change.after]
    return trail[doubts[-1] + 1 :] if doubts else trail


def _move(files: FileTools, trail: list[ev.FileChanged], *, doubted: bool = False) -> _Move:
    origin, root = trail[0], files.project.root
    current = read_entry(root, origin.path)
    known = {origin.before, *(change.after for change in trail if not doubted)}
    foreign = digest_of(current) not in known and not is_half_written(root / origin.path)
    # If the work did not change the mode, a new one is the user's.
    sets_mode = any(c.by in ("command", "undo") or c.after_mode is not None for c in trail)
    keeps_mode = current and not (sets_mode or current.kind)
    return _Move(origin, current, foreign, current.mode if current and keeps_mode else origin.mode)


def _way_back(files: FileTools, moves: list[_Move]) -> Patch:
    def saved(move: _Move) -> Entry | None:
        name = move.origin.before
        return Entry(files.project.snapshots.load(name, move.path), move.mode) if name else None

    return Patch({move.path: Change(move.current, saved(move)) for move in moves if move.needed})


def _refuse_conflicts(files: FileTools, action: str, moves: list[_Move], force: bool) -> None:
    conflicts = [move for move in moves if move.foreign]
    if conflicts and not force:
        diff = _way_back(files, conflicts).diff
        raise UndoConflictError(action, [move.path for move in conflicts], diff)


async def _carry_out(
    files: FileTools,
    action: Literal["rollback", "undo", "redo"],
    moves: list[_Move],
    left: list[str],
) -> ev.FilesRestored:
    root = files.project.root
    # Whatever could stop this halfway is tried before the first write.
    patch = _way_back(files, moves)
    for path in patch:
        require_writable(root / path)
    by: Author | None = None if action == "rollback" else "undo" if action == "undo" else "edit"
    for path, change in patch.items():
        await files.put("revert_changes", path, change, by)
    for move in moves:
        _tidy(root, move.origin)
    paths = tuple(move.path for move in moves)
    return await files.journal.record(ev.FilesRestored(by=action, paths=paths, left=tuple(left)))


def _tidy(root: Path, origin: ev.FileChanged) -> None:
    """Clear a draft that a crash left, and the folders that were made for a new file."""
    path = (root / origin.path).parent.resolve() / Path(origin.path).name
    with suppress(OSError):
        if path.is_relative_to(root):
            draft_path(path).unlink(missing_ok=True)
        for folder in path.parents if origin.new_folder else ():
            if folder.is_relative_to(root) and folder.is_relative_to(root / str(origin.new_folder)):
                folder.rmdir()

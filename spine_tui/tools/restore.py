"""Rollback, undo and redo. None of them writes over a version that someone else made."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.events import recorded as ev
from spine_tui.tools.access import ConflictError
from spine_tui.tools.files import FileTools
from spine_tui.workspace.diff import unified_diff
from spine_tui.workspace.files import (
    draft_path,
    file_mode,
    fingerprint,
    read_file,
    require_writable,
)


class UndoConflictError(ConflictError):
    def __init__(self, action: str, paths: Sequence[str], diff: str) -> None:
        super().__init__(
            f"{', '.join(paths)} changed after this work, so nothing was touched. "
            f"`spine-tui {action} --force` goes ahead anyway, and keeps a copy of what it replaces."
        )
        self.diff = diff  # what forcing would do


@dataclass(frozen=True)
class _Move:
    """One file's way back."""

    origin: ev.FileChanged  # its `before` is where the file returns to
    current: bytes | None
    foreign: bool  # the current version is not one that this work wrote
    mode: int | None  # to be set; None keeps the file's own

    @property
    def path(self) -> str:
        return self.origin.path

    @property
    def needed(self) -> bool:
        return fingerprint(self.current) != self.origin.before or self.mode is not None


async def roll_back(files: FileTools) -> ev.FilesRestored:
    """Take back the work's own edits, leaving any file that has been edited since."""
    moves = [_move(files, trail) for trail in files.journal.work.edits.values()]
    left = [move.path for move in moves if move.foreign]
    ours = [move for move in moves if not move.foreign]
    return await uninterrupted(_carry_out(files, "rollback", ours, left))


async def undo(files: FileTools, *, force: bool) -> ev.FilesRestored:
    moves, left = [], []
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
    origin = trail[0]
    path = files.project.root / origin.path
    current = read_file(path)
    known = {origin.before, *(change.after for change in trail if not doubted)}
    # An edit never changes a mode, so a new one after an edit is the user's.
    sets_mode = current is None or any(change.by in ("command", "undo") for change in trail)
    mode = origin.mode if sets_mode and origin.mode != file_mode(path) else None
    return _Move(origin, current, fingerprint(current) not in known, mode)


def _saved(files: FileTools, move: _Move) -> bytes | None:
    name = move.origin.before
    return None if name is None else files.project.snapshots.load(name, move.path)


def _refuse_conflicts(files: FileTools, action: str, moves: list[_Move], force: bool) -> None:
    conflicts = [move for move in moves if move.foreign]
    if conflicts and not force:
        diff = "".join(unified_diff(m.path, m.current, _saved(files, m)) for m in conflicts)
        raise UndoConflictError(action, [move.path for move in conflicts], diff)


async def _carry_out(
    files: FileTools,
    action: Literal["rollback", "undo", "redo"],
    moves: list[_Move],
    left: list[str],
) -> ev.FilesRestored:
    root = files.project.root
    # Whatever could stop this halfway is tried before the first write.
    contents = {move.path: _saved(files, move) for move in moves if move.needed}
    for path in contents:
        require_writable(root / path)
    by: Literal["edit", "undo"] | None = (
        None if action == "rollback" else "undo" if action == "undo" else "edit"
    )
    # Deletions first: a file may stand where a folder has to return.
    for move in sorted(moves, key=lambda move: move.origin.before is not None):
        if move.needed:
            expected = fingerprint(move.current)
            await files.put_back(move.path, contents[move.path], expected, move.mode, by)
        _tidy(root, move.origin)
    paths = tuple(move.path for move in moves)
    return await files.journal.record(ev.FilesRestored(by=action, paths=paths, left=tuple(left)))


def _tidy(root: Path, origin: ev.FileChanged) -> None:
    """Clear a draft that a crash left, and the folders that were made for a new file."""
    path = (root / origin.path).resolve()
    with suppress(OSError):
        if path.is_relative_to(root):
            draft_path(path).unlink(missing_ok=True)
        for folder in path.parents if origin.new_folder else ():
            if folder.is_relative_to(root) and folder.is_relative_to(root / str(origin.new_folder)):
                folder.rmdir()

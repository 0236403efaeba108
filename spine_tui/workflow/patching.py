"""Edits that need no model: the same receipts and the same undo, but no checks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from spine_tui.editing.search_replace import Edit, EditError, search_replace
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.tools.files import FileTools
from spine_tui.workflow.engine import halt
from spine_tui.workspace.files import fingerprint
from spine_tui.workspace.patch import Change, Patch


@asynccontextmanager
async def plain_work(files: FileTools, task: str, done: str) -> AsyncIterator[None]:
    """Records what is written inside as one piece of work, and rolls it back on an error."""
    record, origin = files.journal.record, files.project.origin
    await record(ev.WorkStarted(task=task, work_type=WorkType.PATCH))
    await record(ev.RunStarted(model=None, posture=files.access.posture, origin=origin))
    try:
        yield
    except SpineError as error:
        await halt(files, ev.StatusChanged(status=Status.FAILED, reason=str(error)))
        raise
    reason = done if files.journal.work.edits else "Already applied."
    await record(ev.StatusChanged(status=Status.APPROVED, reason=reason))


async def apply_patch(
    files: FileTools, log: Log, path: str, search: str, replace: str
) -> tuple[Edit, str]:
    request = fingerprint(repr((path, search, replace)).encode())
    task = f"patch {path} ({request and request[:12]})"
    async with plain_work(files, task, "Applied as given; no check was run."):
        before = await files.read(path)
        if before is None and search:
            raise EditError(f"There is no file {path}. Check the path.")
        if before and before.kind:
            raise EditError(f"{path} is a folder or a link, not a file.")
        old = before.content if before else b""
        if before and await _just_made(log, task, old):
            edit = Edit(old, tier=1, already_applied=True)
        else:
            edit = await asyncio.to_thread(search_replace, path, old, search, replace)
        patch = Patch({} if edit.already_applied else {path: Change.to(before, edit.after)})
        await files.land(patch)
    return edit, patch.diff


async def _just_made(log: Log, task: str, content: bytes) -> bool:
    """The text alone cannot show that a deletion was made, but the ledger can."""
    for change in await log.events(kinds=[ev.FileChanged], last=1):
        if isinstance(change, ev.FileChanged) and change.after == fingerprint(content):
            return change.by == "edit" and (await log.open(change.work_id)).work.task == task
    return False

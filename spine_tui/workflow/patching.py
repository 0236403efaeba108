"""The user's own search and replace: no model, but the same receipts and the same undo."""

import asyncio

from spine_tui.editing.search_replace import Edit, EditError, search_replace
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.tools.files import FileTools
from spine_tui.workflow.engine import halt
from spine_tui.workspace.diff import unified_diff
from spine_tui.workspace.files import fingerprint


async def apply_patch(
    files: FileTools, log: Log, path: str, search: str, replace: str
) -> tuple[Edit, str]:
    journal = files.journal
    request = fingerprint(repr((path, search, replace)).encode())
    task = f"patch {path} ({request and request[:12]})"
    await journal.record(ev.WorkStarted(task=task, work_type=WorkType.PATCH))
    await journal.record(
        ev.RunStarted(model=None, posture=files.access.posture, origin=files.project.origin)
    )
    try:
        before = await files.read(path)
        if before is None and search:
            raise EditError(f"There is no file {path}. Check the path.")
        if before is not None and await _just_made(log, task, before):
            edit = Edit(before, tier=1, already_applied=True)
        else:
            edit = await asyncio.to_thread(search_replace, path, before or b"", search, replace)
        if not edit.already_applied:
            await files.write(path, edit.after, fingerprint(before))
    except SpineError as error:
        await halt(files, ev.StatusChanged(status=Status.FAILED, reason=str(error)))
        raise
    reason = "Already applied." if edit.already_applied else "Applied as given; no check was run."
    await journal.record(ev.StatusChanged(status=Status.APPROVED, reason=reason))
    return edit, unified_diff(path, before, edit.after)


async def _just_made(log: Log, task: str, content: bytes) -> bool:
    """The text alone cannot show that a deletion was made, but the ledger can."""
    for change in await log.events(kinds=[ev.FileChanged], last=1):
        if isinstance(change, ev.FileChanged) and change.after == fingerprint(content):
            return change.by == "edit" and (await log.open(change.work_id)).work.task == task
    return False

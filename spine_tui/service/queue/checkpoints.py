"""Named snapshots of the checkout's files. Rolling back is ordinary work, and so can be undone."""

import asyncio
import secrets
from collections.abc import Sequence
from itertools import islice
from typing import Any

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.nodes import now
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.service.queue.queue import NoSuchItemError, Queue
from spine_tui.service.tasks.locks import Locks
from spine_tui.workflow.engine import halt
from spine_tui.workspace import watch
from spine_tui.workspace.files import fingerprint, read_file
from spine_tui.workspace.listing import project_files

_KEPT = 50


class Checkpoints:
    def __init__(self, queue: Queue) -> None:
        self._session = queue.session
        self._project = queue.session.project
        self._records = queue.records("checkpoint")

    async def listing(self) -> list[dict[str, Any]]:
        return [_described(checkpoint) for checkpoint in await self._records.newest()]

    async def create(self, label: str) -> dict[str, Any]:
        async with Locks(self._session).in_checkout():
            files = await asyncio.to_thread(self._save)
        checkpoint = {"checkpointId": secrets.token_hex(6), "label": label, "createdAt": now()}
        await self._records.put(checkpoint["checkpointId"], checkpoint | {"files": files})
        await self._records.keep_newest(_KEPT)
        return _described(checkpoint | {"files": files})

    async def roll_back(
        self, checkpoint_id: str, paths: Sequence[str] | None, *, dry_run: bool
    ) -> list[str]:
        """Gives the files that differ. Those made since are left alone."""
        checkpoint, locks = await self._records.get(checkpoint_id), Locks(self._session)
        if checkpoint is None:
            raise NoSuchItemError("There is no such checkpoint.")
        saved: dict[str, str] = checkpoint["files"]
        if unknown := set(paths or ()) - saved.keys():
            raise NoSuchItemError(f"The checkpoint does not hold {min(unknown)[:200]}.")
        async with locks.in_checkout() as log:
            differing = await asyncio.to_thread(self._differing, saved, paths)
            if dry_run or not differing:
                return [*differing]
            contents = {path: self._project.snapshots.load(saved[path], path) for path in differing}
            files = locks.files(journal := log.new())
            await journal.record(
                ev.WorkStarted(task=f"roll back to {checkpoint_id}", work_type=WorkType.PATCH)
            )
            await journal.record(
                ev.RunStarted(model=None, posture=files.access.posture, origin=self._project.origin)
            )
            try:
                for path, content in contents.items():
                    await files.write(path, content, differing[path])
            except SpineError as error:
                await halt(files, ev.StatusChanged(status=Status.FAILED, reason=str(error)))
                raise
            await journal.record(ev.StatusChanged(status=Status.APPROVED, reason="Rolled back."))
            return [*differing]

    def _differing(
        self, saved: dict[str, str], paths: Sequence[str] | None
    ) -> dict[str, str | None]:
        current = {
            p: fingerprint(read_file(self._project.root / p))
            for p in (saved if paths is None else paths)
        }
        return {path: name for path, name in current.items() if name != saved[path]}

    def _save(self) -> dict[str, str]:
        root = self._project.root
        sizes = {
            p: (root / p).stat().st_size for p in islice(project_files(root), watch.MAX_FILES + 1)
        }
        if len(sizes) > watch.MAX_FILES or sum(sizes.values()) > watch.MAX_TOTAL_BYTES:
            limit = f"{watch.MAX_FILES:,} files or {watch.MAX_TOTAL_BYTES >> 20} MB"
            raise SpineError(f"The project is over a checkpoint's limit of {limit}.")
        return {path: self._project.snapshots.save(read_file(root / path) or b"") for path in sizes}


def _described(checkpoint: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in checkpoint.items() if key != "files"} | {
        "fileCount": len(checkpoint["files"])
    }

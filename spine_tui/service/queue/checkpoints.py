"""Named snapshots of the checkout's files. Rolling back is ordinary work, and so can be undone."""

import asyncio
import secrets
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from spine_tui.errors import SpineError
from spine_tui.events.nodes import now
from spine_tui.service.queue.queue import NoSuchItemError, Queue
from spine_tui.service.tasks.locks import Locks
from spine_tui.workflow.patching import plain_work
from spine_tui.workspace.files import digest_of, read_entry, read_file
from spine_tui.workspace.listing import project_files
from spine_tui.workspace.patch import Change, Patch

_KEPT = 50
_MAX_FILES, _MAX_BYTES = 20_000, 128 * 2**20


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
            patch = await asyncio.to_thread(self._way_back, saved, paths)
            if patch and not dry_run:
                files = locks.files(log.new())
                async with plain_work(files, f"roll back to {checkpoint_id}", "Rolled back."):
                    await files.land(patch)
            return patch.files

    def _way_back(self, saved: dict[str, str], paths: Iterable[str] | None) -> Patch:
        changes = {}
        for path in saved if paths is None else paths:
            if digest_of(entry := read_entry(self._project.root, path)) != saved[path]:
                changes[path] = Change.to(entry, self._project.snapshots.load(saved[path], path))
        return Patch(changes)

    def _save(self) -> dict[str, str]:
        root = self._project.root
        sizes = {p: (root / p).stat().st_size for p in islice(project_files(root), _MAX_FILES + 1)}
        if len(sizes) > _MAX_FILES or sum(sizes.values()) > _MAX_BYTES:
            limit = f"{_MAX_FILES:,} files or {_MAX_BYTES >> 20} MB"
            raise SpineError(f"The project is over a checkpoint's limit of {limit}.")
        return {path: self._project.snapshots.save(read_file(root / path) or b"") for path in sizes}


def _described(checkpoint: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in checkpoint.items() if key != "files"} | {
        "fileCount": len(checkpoint["files"])
    }

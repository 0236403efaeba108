"""Where candidates are tried: a working copy, or failing that the checkout itself."""

import asyncio
import math
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from spine_tui.cancellation import uninterrupted
from spine_tui.events import recorded as ev
from spine_tui.process.sandbox import Sandbox
from spine_tui.tools.access import ConflictError, DeniedError
from spine_tui.tools.files import Author, FileTools
from spine_tui.tools.restore import roll_back
from spine_tui.workspace import borrowing, changes
from spine_tui.workspace.changes import Changes
from spine_tui.workspace.files import MAX_FILE_BYTES, Entry, digest_of, read_entry, write_atomically
from spine_tui.workspace.mirror import Mirror
from spine_tui.workspace.patch import FileVersions, Patch
from spine_tui.workspace.scan import CopyError

T = TypeVar("T")
_HEARTBEAT_SECONDS = 0.25
_MAX_NAMED = 10
_MAX_IGNORED = 200  # more changes to ignored files than this are a build


@dataclass
class Watch:
    problem: str | None = None  # why the command cannot be undone
    changes: Changes = field(default_factory=Changes)  # filled in once it has ended


class Tree(ABC):
    def __init__(self, files: FileTools, mirror: Mirror | None = None) -> None:
        self.files = files
        self.mirror = mirror or Mirror(files.project.root)
        self.lock = asyncio.Lock()  # held while a patch is in place
        self._originals: dict[str, Entry | None] = {}

    async def read(self, path: str) -> Entry | None:
        """The user's version, as this run first saw it."""
        if path not in self._originals:
            async with self.lock:
                self._originals[path] = await self.files.read(path)
        return self._originals[path]

    def known(self, path: str) -> Entry | None:
        return self._originals[path]

    def forget(self, paths: Sequence[str]) -> None:
        for path in paths:
            self._originals.pop(path, None)

    def outdated(self, versions: Sequence[FileVersions]) -> list[str]:
        """The files of a recorded patch that the user has changed since."""
        root = self.files.project.root
        return [f.path for f in versions if digest_of(read_entry(root, f.path)) != f.before]

    async def load(self, versions: Sequence[FileVersions]) -> Patch:
        async with self.lock:
            project = self.files.project
            now = {file.path: read_entry(project.root, file.path) for file in versions}
            if outdated := [f.path for f in versions if digest_of(now[f.path]) != f.before]:
                raise ConflictError(
                    f"{', '.join(outdated)} was edited meanwhile, so it was left as it is. "
                    "A rework goes on from your version, and needs no reason."
                )
            for entry in filter(None, now.values()):
                project.snapshots.save(entry.content)  # not every release saved a draft's base
        return Patch.load(versions, project.snapshots)

    @asynccontextmanager
    async def holding(self, patch: Patch, *, fresh: bool = False) -> AsyncIterator[None]:
        """`fresh` first takes in what the user has saved."""
        async with self.lock:
            try:
                await self._write(patch, fresh)
                yield
            finally:
                await self._reset()

    @abstractmethod
    def site(self, sandbox: Sandbox | None, *, is_check: bool) -> tuple[Path, Sandbox | None]:
        """The folder in which a command runs, and its sandbox."""

    @abstractmethod
    def watching(
        self, by: Author, *, must_undo: bool = False
    ) -> AbstractAsyncContextManager[Watch]:
        """Around a command."""

    @abstractmethod
    async def _write(self, patch: Patch, fresh: bool) -> None: ...

    @abstractmethod
    async def _reset(self) -> None: ...


class Copy(Tree):
    """Nothing done here reaches the checkout. It is only a cache: the patch is the truth."""

    _held = Patch()

    async def sync(self) -> None:
        """Takes in what the user has saved. The first one also clears out earlier work."""
        async with self.lock:
            await _in_thread(lambda: self._sync(Patch()))

    def _sync(self, patch: Patch) -> None:
        is_first = not self.mirror.is_leased
        self.mirror.sync(keep_ignored=not is_first, patch=patch)
        if is_first:
            self.mirror.copy_builds()

    def site(self, sandbox: Sandbox | None, *, is_check: bool) -> tuple[Path, Sandbox | None]:
        return borrowing.in_copy(self.mirror, sandbox)

    @asynccontextmanager
    async def watching(self, by: Author, *, must_undo: bool = False) -> AsyncIterator[Watch]:
        yield (watch := Watch())
        watch.changes = await _in_thread(
            lambda: changes.in_copy(self.mirror, self._held, by_a_check=by == "check")
        )

    async def _write(self, patch: Patch, fresh: bool) -> None:
        self._held = patch
        await _in_thread(lambda: self._sync(patch) if fresh else self.mirror.put(patch))

    async def _reset(self) -> None:
        """The next write does that."""


class InPlace(Tree):
    """The checkout. A patch is rolled back, and a copy holds whatever a command may overwrite."""

    def site(self, sandbox: Sandbox | None, *, is_check: bool) -> tuple[Path, Sandbox | None]:
        # What undo cannot bring back stays read-only. Checks keep what they have been seen to need.
        if not is_check:
            spared = borrowing.large(self.mirror, over=MAX_FILE_BYTES)
        else:
            spared = () if self.files.journal.work.in_place else borrowing.large(self.mirror)
        return borrowing.in_checkout(self.mirror, sandbox, spared)

    async def obstacle_to_undo(self) -> str | None:
        return await _problem_of(self.mirror.survey)

    @asynccontextmanager
    async def watching(self, by: Author, *, must_undo: bool = False) -> AsyncIterator[Watch]:
        watch, keeps_lease = Watch(), self.mirror.is_leased
        heartbeat = asyncio.create_task(self._keep_touching())

        async def finish() -> None:
            if watch.problem:
                watch.changes.uncovered.append(f"what this changed, as {watch.problem}")
            else:
                watch.changes = await asyncio.to_thread(self._changes)
            await self._record(watch.changes, by)

        try:
            watch.problem = await _problem_of(self.mirror.sync)
            if watch.problem and must_undo:
                raise not_undoable(watch.problem)
            if not watch.problem and by != "check":
                write_atomically(self._marker, self.mirror.name.encode())
            try:
                with changes.without_by_products(self.mirror) if by == "check" else nullcontext():
                    yield watch
            finally:
                await uninterrupted(finish())
        finally:
            heartbeat.cancel()
            if not keeps_lease:
                self.mirror.release()

    @property
    def was_interrupted(self) -> bool:
        return self._marker.exists() or self._archive.exists()

    async def record_interrupted(self) -> None:
        """Record what a command had changed when we were killed, so that it can be undone."""
        marker = self._marker if self._marker.exists() else self._archive
        last_alive = marker.stat().st_mtime + 3 * _HEARTBEAT_SECONDS
        found = Changes(uncovered=["what the interrupted command did"])
        if marker == self._archive:
            found = await _in_thread(lambda: changes.since_archive(self.mirror.source, marker))
        with suppress(OSError):  # the cache may have been cleared
            if marker == self._marker and self.mirror.name == marker.read_text(errors="replace"):
                found = await _in_thread(self._changes)
        self.mirror.release()
        await self._record(found, "command", last_alive)

    @property
    def _marker(self) -> Path:
        return self.files.project.state / f"before-{self.files.journal.work.id}"

    @property
    def _archive(self) -> Path:
        return self._marker.with_suffix(".zip")

    def _changes(self) -> Changes:
        try:
            return changes.in_checkout(self.mirror)
        except CopyError as error:
            return Changes(uncovered=[f"what this changed, as {error.reason}"])

    async def _keep_touching(self) -> None:
        """The file's time then says until when changes may be the command's."""
        while True:
            with suppress(OSError):
                os.utime(self._marker)
            await asyncio.sleep(_HEARTBEAT_SECONDS)

    async def _record(self, found: Changes, by: Author, until: float = math.inf) -> None:
        root, journal = self.files.project.root, self.files.journal
        is_build = len(found.ignored) > _MAX_IGNORED
        for path, change in found.found.items():
            earlier = journal.work.changes.get(path, [])[-1:]
            # Writing the same bytes again is worth a row once: it shows whose file this is.
            again = any(c.by == "check" and c.before != c.after for c in earlier)
            by_product = path in found.ignored and not change.before and (is_build or by == "check")
            if not by_product and (change.before != change.after or again):
                # A later change may be the user's, and undo doubts what it finds as a check's.
                late = until < math.inf and change.after and (root / path).lstat().st_ctime > until
                await self.files.record(path, change, "check" if late else by)
        if found.uncovered and by != "check":
            names = tuple(found.uncovered[:_MAX_NAMED])
            text = f"Undo cannot cover {', '.join(names)}."
            await journal.record(ev.Noted(text=text, uncovered=names))
        self._marker.unlink(missing_ok=True)
        self._archive.unlink(missing_ok=True)

    async def _write(self, patch: Patch, fresh: bool) -> None:
        await self.files.land(patch)

    async def _reset(self) -> None:
        if self.files.journal.work.edits and (left := (await roll_back(self.files)).left):
            raise edited_while_checking(left)


def edited_while_checking(paths: Sequence[str]) -> ConflictError:
    return ConflictError(
        f"{', '.join(paths)} was edited while a patch was being checked, so it was left as it is "
        "and may still hold that patch. `spine-tui undo` shows how it differs."
    )


def not_undoable(why: str) -> DeniedError:
    return DeniedError(f"That could not be undone, as {why}. Use the edit tools.")


async def _problem_of(job: Callable[[], object]) -> str | None:
    try:
        await _in_thread(job)
    except CopyError as error:
        return error.reason
    return None


async def _in_thread(job: Callable[[], T]) -> T:
    return await uninterrupted(asyncio.to_thread(job))

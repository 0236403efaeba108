"""Edits that exist only in memory, and are put into the files for just as long as a run needs."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager

from spine_tui.events.recorded import FileVersions
from spine_tui.tools.access import ConflictError
from spine_tui.tools.files import FileTools
from spine_tui.tools.restore import roll_back
from spine_tui.workspace.diff import unified_diff
from spine_tui.workspace.files import fingerprint, read_file

Files = Mapping[str, bytes | None]  # None: no such file


class Ground:
    """The user's files as they were, and the one lock on trying anything in them."""

    def __init__(self, files: FileTools) -> None:
        self._files = files
        self._snapshots = files.project.snapshots
        self._originals: dict[str, bytes | None] = {}
        self.lock = asyncio.Lock()

    async def original(self, path: str) -> bytes | None:
        if path not in self._originals:
            async with self.lock:
                await self.note(path)
        return self._originals[path]

    async def note(self, path: str) -> None:
        """For the holder of the lock, while nothing is in place."""
        if path not in self._originals:
            self._originals[path] = await self._files.read(path)

    def known(self, path: str) -> bytes | None:
        return self._originals[path]

    def forget(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._originals.pop(path, None)

    def differing(self, files: Files) -> dict[str, bytes | None]:
        return {path: new for path, new in files.items() if new != self._originals[path]}

    @asynccontextmanager
    async def in_place(self, files: Files) -> AsyncIterator[None]:
        """For the holder of the lock."""
        tools = self._files
        try:
            for path, content in self.differing(files).items():
                await tools.write(path, content, fingerprint(self._originals[path]))
            yield
        finally:
            left = (await roll_back(tools)).left if tools.journal.work.edits else ()
        if left:
            raise edited_while_checking(left)

    def edits_in_place(self) -> dict[str, bytes | None]:
        """What the files hold now, with whatever a command has just added."""
        found = {}
        for path, trail in self._files.journal.work.edits.items():
            if path not in self._originals:
                name = trail[0].before
                self._originals[path] = self._snapshots.load(name, path) if name else None
            found[path] = read_file(self._files.project.root / path)
        return found

    def diff(self, files: Files) -> str:
        changed = self.differing(files).items()
        return "".join(unified_diff(path, self._originals[path], new) for path, new in changed)

    def save(self, files: Files) -> tuple[FileVersions, ...]:
        return tuple(
            FileVersions(
                path=path,
                before=fingerprint(self._originals[path]),
                after=None if new is None else self._snapshots.save(new),
            )
            for path, new in self.differing(files).items()
        )

    async def load(self, versions: Sequence[FileVersions]) -> dict[str, bytes | None]:
        for file in versions:
            if fingerprint(await self.original(file.path)) != file.before:
                raise ConflictError(
                    f"{file.path} was edited since this work read it, so it was left as it is. "
                    f"`spine-tui restart {self._files.journal.work.id}` begins again."
                )
        load = self._snapshots.load
        return {file.path: load(file.after, file.path) if file.after else None for file in versions}


def edited_while_checking(paths: Sequence[str]) -> ConflictError:
    return ConflictError(
        f"{', '.join(paths)} was edited while a candidate was being checked, so it was left as it "
        "is and may still hold that candidate. `spine-tui undo` shows how it differs."
    )

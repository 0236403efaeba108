"""Reading and writing the project's files, through the door."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.events import recorded as ev
from spine_tui.events.log import Journal
from spine_tui.languages.sources import MAX_FILES, Sources
from spine_tui.policy.effects import Posture
from spine_tui.policy.permissions import rule_on_file
from spine_tui.tools.access import Access, ConflictError
from spine_tui.tools.effects import Call, perform
from spine_tui.workspace.files import (
    file_mode,
    fingerprint,
    read_file,
    require_writable,
    write_atomically,
)
from spine_tui.workspace.listing import project_files
from spine_tui.workspace.project import Project

_READING = ("read_file", "grep", "glob", "ls", "recall")


@dataclass
class FileTools:
    project: Project
    journal: Journal
    access: Access

    async def survey(self) -> Sources:
        """One receipt covers reading around the project to find what a task is about."""
        async with perform(self.journal, self._call("read_file", ".")):
            root = self.project.root
            return Sources(root, lambda: list(islice(project_files(root), MAX_FILES)))

    async def read(self, path: str) -> bytes | None:
        async with perform(self.journal, self._call("read_file", path)) as outcome:
            content = read_file(self.project.root / path)
            outcome.summary = "no such file" if content is None else f"{len(content)} bytes"
            return content

    @asynccontextmanager
    async def drafting(self, tool: str, path: str) -> AsyncIterator[None]:
        """A model's call on its draft is ruled on as if it acted on the file."""
        async with perform(self.journal, self._call(tool, path)) as outcome:
            outcome.summary = "done" if tool in _READING else "changed in the draft"
            yield

    async def write(self, path: str, content: bytes | None, expected: str | None) -> None:
        """Writes only over the version whose hash is `expected` (None: no file)."""
        tool = "write_file" if expected is None else "edit_file"
        call = self._call(tool, path, after=fingerprint(content))
        await uninterrupted(self._put(call, content, expected, "edit", None))

    async def put_back(
        self,
        path: str,
        content: bytes | None,
        expected: str | None,
        mode: int | None,
        by: Literal["edit", "undo"] | None,
    ) -> None:
        """For rollback, undo and redo, which no posture may block."""
        call = self._call("revert_changes", path, after=fingerprint(content))
        await uninterrupted(self._put(call, content, expected, by, mode))

    def _call(self, tool: str, path: str, **arguments: str | None) -> Call:
        posture = Posture.INTERACTIVE if tool == "revert_changes" else self.access.posture
        write = tool not in _READING
        ruling = rule_on_file(path, root=self.project.root, write=write, posture=posture)
        return Call(tool, {"path": path, **arguments}, path, posture, ruling)

    async def _put(
        self,
        call: Call,
        content: bytes | None,
        expected: str | None,
        by: Literal["edit", "undo"] | None,
        mode: int | None,
    ) -> None:
        async with perform(self.journal, call) as outcome:
            # Through a link, the file that it points to is the one written and recorded.
            target = Path(os.path.realpath(self.project.root / call.subject))
            path = target.relative_to(self.project.root).as_posix()
            before = self._require_version(target, path, expected)
            require_writable(target)
            if by:
                await self.journal.record(
                    ev.FileChanged(
                        path=path,
                        before=None if before is None else self.project.snapshots.save(before),
                        after=fingerprint(content),
                        by=by,
                        mode=file_mode(target),
                        new_folder=self._first_missing_folder(path),
                    )
                )
                self._require_version(target, path, expected)  # recording took a moment
            if content is None:
                target.unlink()
            else:
                write_atomically(target, content, mode)
            outcome.summary = "deleted" if content is None else f"wrote {len(content)} bytes"

    def _require_version(self, target: Path, path: str, expected: str | None) -> bytes | None:
        content = read_file(target)
        if fingerprint(content) != expected:
            raise ConflictError(f"{path} was edited meanwhile, so it was left as it is.")
        return content

    def _first_missing_folder(self, path: str) -> str | None:
        folders = reversed(Path(path).parents)
        return next((f.as_posix() for f in folders if not (self.project.root / f).exists()), None)

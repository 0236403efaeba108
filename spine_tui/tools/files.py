"""Reads and writes of the checkout's files, each with its ruling and its receipt."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.editing.search_replace import EditError
from spine_tui.events import recorded as ev
from spine_tui.events.log import Journal
from spine_tui.languages.sources import Sources
from spine_tui.policy.denied_paths import DeniedPaths
from spine_tui.policy.effects import Posture
from spine_tui.policy.permissions import rule_on_file
from spine_tui.policy.rules import Rules
from spine_tui.tools.access import Access, ConflictError, DeniedError
from spine_tui.tools.effects import Call, perform
from spine_tui.tools.stopwatch import Stopwatch
from spine_tui.tools.unmasking import objection_to_masks
from spine_tui.workspace.files import (
    Entry,
    digest_of,
    is_alike,
    read_entry,
    require_writable,
    write_entry,
)
from spine_tui.workspace.patch import Change, Patch
from spine_tui.workspace.project import Project
from spine_tui.workspace.scan import stamp_of

_READING = ("read_file", "grep", "glob", "ls", "recall")
Author = Literal["edit", "command", "check", "undo"]


@dataclass
class FileTools:
    project: Project
    journal: Journal
    access: Access
    testing: Stopwatch = field(default_factory=Stopwatch)

    async def survey(self) -> Sources:
        """One receipt covers reading around the project to find what a task is about."""
        async with perform(self.journal, self._call("read_file", ".")):
            return Sources.of(self.project.root, self.access.rules.unreadable)

    async def read(self, path: str) -> Entry | None:
        async with perform(self.journal, self._call("read_file", path)) as outcome:
            entry = read_entry(self.project.root, path)
            outcome.summary = f"{len(entry.content)} bytes" if entry else "no such file"
            return entry

    @asynccontextmanager
    async def drafting(self, tool: str, path: str) -> AsyncIterator[None]:
        """A model's call on its draft is ruled on as if it acted on the file."""
        async with perform(self.journal, self._call(tool, path)) as outcome:
            outcome.summary = "done" if tool in _READING else "changed in the draft"
            yield

    def objection(self, path: str) -> str | None:
        """To changing this path, from a deny rule."""
        rules = self.access.rules
        rule = DeniedPaths(self.project.root, rules.unreadable + rules.unwritable).rule_for(path)
        return rule and f"{path} may not be changed: a deny rule covers `{rule}`."

    async def land(self, patch: Patch) -> None:
        """Writes only over the versions that the patch was made from, and looks at all first."""
        root = self.project.root
        due = {}
        for path, (before, after) in patch.items():
            if objection := self.objection(path):
                raise DeniedError(objection)
            current = read_entry(root, path)
            if not is_alike(current, before):
                raise _edited_meanwhile(path)
            if objection := objection_to_masks(self.journal, path, patch[path]):
                raise EditError(objection)
            # Unless the patch sets the mode, the file keeps whichever it has now.
            keeps_mode = before and after and current and before.mode == after.mode
            after = replace(after, mode=current.mode) if after and current and keeps_mode else after
            require_writable(root / path)
            due[path] = Change(current, after)
        for path, change in due.items():
            tool = "edit_file" if change.before else "write_file"
            await uninterrupted(self.put(tool, path, change, "edit"))

    async def record(self, path: str, change: Change, by: Author) -> None:
        """With a copy of what was there, so that it can be undone."""
        before, after = change
        mode, after_mode = (entry.mode if entry else None for entry in change)
        folders = (f.as_posix() for f in reversed(Path(path).parents) if after)
        await self.journal.record(
            ev.FileChanged(
                path=path,
                before=self.project.snapshots.save(before.content) if before else None,
                after=digest_of(after),
                by=by,
                mode=mode,
                after_mode=None if after_mode == mode else after_mode,
                new_folder=next((f for f in folders if not (self.project.root / f).exists()), None),
            )
        )

    def _call(self, tool: str, path: str, **arguments: str | None) -> Call:
        posture, rules = self.access.posture, self.access.rules
        if tool == "revert_changes":  # nothing may block a rollback, an undo or a redo
            posture, rules = Posture.INTERACTIVE, Rules()
        root, write = self.project.root, tool not in _READING
        # A link is itself replaced, wherever it leads.
        ruled = str(Path(path).parent) if arguments and os.path.islink(root / path) else path  # noqa: PTH114
        ruling = rule_on_file(ruled, root=root, write=write, posture=posture, rules=rules)
        return Call(tool, {"path": path, **arguments}, path, posture, ruling)

    async def put(self, tool: str, path: str, change: Change, by: Author | None) -> None:
        root, (before, after) = self.project.root, change
        file = root / path
        if before and before.is_folder and not after and any(file.iterdir()):
            return  # what is left in it is not ours
        async with perform(self.journal, self._call(tool, path, after=digest_of(after))) as outcome:
            stamp = stamp_of(str(file))
            if not is_alike(read_entry(root, path), before) or bool(stamp) != bool(before):
                raise _edited_meanwhile(path)

            def confirm() -> None:
                if stamp_of(str(file)) != stamp:
                    raise _edited_meanwhile(path)

            require_writable(file)
            if by:
                await self.record(path, change, by)
            write_entry(file, after, confirm)
            outcome.summary = f"wrote {len(after.content)} bytes" if after else "deleted"


def _edited_meanwhile(path: str) -> ConflictError:
    return ConflictError(f"{path} was edited meanwhile, so it was left as it is.")

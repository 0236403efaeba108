"""What the project's language servers say of a draft: its new errors, and a definition's uses."""

import asyncio
import re
import shlex
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeVar

from spine_tui.editing.renaming import renamed, uses_of
from spine_tui.events.live import Notice, Waiting
from spine_tui.languages.sources import MAX_FILE_BYTES, Sources
from spine_tui.lsp.pool import LateError, NoAnswerError, Pool, Running
from spine_tui.lsp.positions import offset_at, position_at
from spine_tui.lsp.servers import Server, server_for
from spine_tui.masking.cutting import head
from spine_tui.policy.effects import Disposition
from spine_tui.policy.permissions import rule_on_check
from spine_tui.tools.effects import Call, perform
from spine_tui.tools.files import FileTools
from spine_tui.workspace.patch import Patch
from spine_tui.workspace.project import home_of

if TYPE_CHECKING:
    from spine_tui.lsp.client import Client, Error

T = TypeVar("T")
Uses = dict[str, set[int]]  # by path, the byte at which each begins
_MAX_EDITED, _MAX_DEPENDENTS, _MAX_OPEN = 20, 8, 100  # files
_MAX_ERRORS, _CHARACTERS = 8, 300
_NAMED_BY_FOLDER = ("__init__", "index", "mod")


@dataclass
class Analyser:
    files: FileTools
    pool: Pool

    async def new_errors(self, sources: Sources, before: Patch, after: Patch) -> str:
        """For the model. Empty when there is none, or no server to ask."""
        changed = after.since(before).files
        errors: list[Error] = []
        for server in dict.fromkeys(filter(None, map(server_for, changed))):
            if not await self._running(server):
                continue
            edited, seen = _of(server, changed)[:_MAX_EDITED], sources.with_patch(after)
            # Apart, so that a slow look at the others does not lose the edited files' own.
            for paths in (edited, await asyncio.to_thread(_dependents, server, seen, edited)):
                question = partial(_brought_in, server, sources, before, after, paths)
                if paths:
                    errors += await self._ask(server, sources, question) or []
        found = (
            f"{e.path}:{e.line}: {head(' '.join(e.message.split()), _CHARACTERS)}" for e in errors
        )
        lines = [*dict.fromkeys(found)]
        lines[_MAX_ERRORS:] = [f"and {len(lines) - _MAX_ERRORS} more"] * (len(lines) > _MAX_ERRORS)
        return "\n".join(["New errors from the language server:", *lines]) if lines else ""

    async def uses(
        self, sources: Sources, path: str, symbol: str, draft: Patch | None = None
    ) -> Uses:
        """The server's, and those guesses from the syntax that it cannot place elsewhere."""
        seen = sources.with_patch(draft) if draft else sources
        guessed = await asyncio.to_thread(uses_of, seen, path, symbol)
        name, server = symbol.rpartition(".")[2].encode(), server_for(path)
        defined = next((each for each in seen.symbols(path) if each.name == symbol), None)
        start = defined.definition.start_byte if defined else 0
        own = min((at for at in guessed.get(path, ()) if at >= start), default=None)
        if not (server and defined) or own is None:
            return guessed

        async def corrected(client: "Client") -> Uses:
            from spine_tui.lsp.client import Place

            # With no project file, a server knows only what is open.
            naming = (p for p in _of(server, seen.paths) if name in seen.content(p))
            shown = [path, *_of(server, draft.files if draft else ()), *naming][:_MAX_OPEN]
            await client.show(_contents(seen, shown))
            found: Uses = {path: {own}}
            place = Place(path, *position_at(seen.content(path), own))
            for other, line, column in await client.references(place):
                at = offset_at(content := seen.content(other), line, column)
                if content.startswith(name, at):
                    found.setdefault(other, set()).add(at)
            for other, starts in guessed.items():
                for at in starts - found.get(other, set()):
                    place = Place(other, *position_at(seen.content(other), at))
                    if other not in shown or not await client.has_definition(place):
                        found.setdefault(other, set()).add(at)
            return found

        return await self._ask(server, sources, corrected) or guessed

    async def renamed(self, sources: Sources, path: str, symbol: str, new: str) -> dict[str, bytes]:
        uses = await self.uses(sources, path, symbol)
        return renamed(sources, uses, symbol.rpartition(".")[2], new)

    async def _ask(
        self, server: Server, sources: Sources, question: Callable[["Client"], Awaitable[T]]
    ) -> T | None:
        running = await self._running(server)
        if not (running and running.is_idle and self._call(running.command)):
            return None
        self.files.journal.emit(Waiting(stage="running", subject=Path(running.command[0]).name))
        try:
            return await running.ask(_of(server, sources.paths), question)
        except NoAnswerError as error:
            self._go_on_without(running, error)
            return None

    async def _running(self, server: Server) -> Running | None:
        root, access, pool = self.files.project.root, self.files.access, self.pool
        if not (pool.enabled and (backend := access.confinement.backend)):
            return None
        async with pool.starting:
            if known := pool.running.get((root, server)):
                return known
            await pool.drop_finished()
            for command in server.installed(home_of(root)):
                if not (call := self._call(command)):
                    continue
                running = pool.running[root, server] = Running(server, root)
                try:
                    async with perform(self.files.journal, call) as outcome:
                        await running.start(command, backend, access.key_variables)
                        outcome.summary = "the language server started"
                except LateError as error:
                    self._go_on_without(running, error)
                except (NoAnswerError, OSError):  # often a shim for one that is not installed
                    await running.close()
                    continue
                break
            return pool.running.get((root, server))

    def _call(self, words: Iterable[str]) -> Call | None:
        """A server runs the project's code, so it may only where the checks may. It never asks."""
        access, command = self.files.access, shlex.join(words)
        granted = any(permission.is_check for permission, _ in self.files.journal.work.grants)
        ruling = rule_on_check(
            command,
            root=self.files.project.root,
            posture=access.posture,
            rules=access.rules,
            approved=granted or bool(access.approvals.current().checks),
        )
        if ruling.disposition is not Disposition.ALLOW:
            return None
        arguments = {"command": command}
        return Call("run_checks", arguments, command, access.posture, ruling, confined=True)

    def _go_on_without(self, running: Running, error: Exception) -> None:
        text = (
            f"Going on without {Path(running.command[0]).name} for now: {str(error).rstrip('.')}."
        )
        self.files.journal.emit(Notice(text=text))


async def _brought_in(
    server: Server,
    sources: Sources,
    before: Patch,
    after: Patch,
    paths: list[str],
    client: "Client",
) -> list["Error"]:
    shown = [*_of(server, [*before.files, *after.files]), *paths]
    now = await _errors(client, sources.with_patch(after), shown, paths)
    # A server looks for a module on the disk, where one that the draft adds is not.
    added = [_module(path) for path in after.files if after[path].before is None]
    now = [error for error in now if not any(_is_missing(name, error) for name in added)]
    faulty = [*dict.fromkeys(error.path for error in now)]
    return now and _beyond(await _errors(client, sources.with_patch(before), shown, faulty), now)


def _of(server: Server, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if server_for(path) is server]


def _module(path: str) -> str:
    place = PurePosixPath(path)
    return place.parent.name or place.stem if place.stem in _NAMED_BY_FOLDER else place.stem


def _dependents(server: Server, sources: Sources, edited: list[str]) -> list[str]:
    """Those that name an edited module first, and then its neighbours."""
    folders = {PurePosixPath(path).parent for path in edited}
    names = {
        *map(_module, edited),
        *(f.name for f in folders if f.name and server.language == "Go"),
    }
    naming = re.compile(rb"\b(?:%s)\b" % "|".join(map(re.escape, names)).encode(errors="replace"))
    others = [path for path in _of(server, sources.paths) if path not in edited]
    near = [path for path in others if PurePosixPath(path).parent in folders]
    users = [path for path in (*near, *others) if naming.search(sources.content(path))]
    return [*dict.fromkeys([*users, *near])][:_MAX_DEPENDENTS]


def _is_missing(module: str, error: "Error") -> bool:
    is_about_import = re.search(r"(?i)\b(import|module|package)\b", error.message)
    return bool(is_about_import and re.search(rf"\b{re.escape(module)}\b", error.message))


def _contents(sources: Sources, paths: Iterable[str]) -> Mapping[str, bytes]:
    """A file that is gone is shown as empty."""
    contents = {path: sources.content(path) for path in paths}
    return {path: content for path, content in contents.items() if len(content) <= MAX_FILE_BYTES}


async def _errors(
    client: "Client", sources: Sources, shown: list[str], paths: list[str]
) -> list["Error"]:
    await client.show(contents := _contents(sources, shown))
    asked = (path for path in paths if path in contents and path in sources.paths)
    return [error for path in asked for error in await client.errors(path)]


def _beyond(old: list["Error"], new: list["Error"]) -> list["Error"]:
    """An edit moves the lines of old errors, so they are known by their words."""
    spare = Counter((e.path, e.message) for e in new) - Counter((e.path, e.message) for e in old)
    found = []
    for error in sorted(new, key=old.__contains__):
        if spare[error.path, error.message] > 0:
            spare[error.path, error.message] -= 1
            found.append(error)
    return found

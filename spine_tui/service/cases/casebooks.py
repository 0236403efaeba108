"""Saving a case or a task as one file, and opening or continuing such a file."""

import os
import re
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from spine_tui.cancellation import uninterrupted
from spine_tui.diagnosis.case import Case
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.cases import CaseOpened
from spine_tui.events.knowledge import KNOWLEDGE
from spine_tui.events.live import Listener
from spine_tui.events.log import Journal, Log
from spine_tui.ledger.envelope import Entry
from spine_tui.ledger.store import MAX_CASEBOOK_BYTES, Ledger
from spine_tui.masking.secrets import Secrets
from spine_tui.private import FILE_MODE
from spine_tui.service.cases import casebook_folder as shelf
from spine_tui.service.cases.importing import import_work
from spine_tui.service.history.history import History

LISTED = 50


@dataclass(frozen=True)
class Casebook:
    path: Path
    history: History  # read-only
    work_ids: tuple[str, ...]  # the most recently active last; a saved case has just one

    @property
    def work_id(self) -> str:
        return self.work_ids[-1]

    async def events(self) -> list[ev.Recorded]:
        return await self.history.log.events(work_id=self.work_id)


@dataclass(frozen=True)
class Saved:
    name: str
    path: Path
    saved_at: str
    title: str = ""
    latest: str = ""  # the last thing that happened in it
    problem: str | None = None  # why it cannot be opened
    case_id: str = ""  # empty for a task
    status: str = ""  # of a case: open, confirmed or unresolved

    @property
    def is_solved(self) -> bool:
        return self.status == "confirmed"


async def save(log: Log, work_id: str, name: str | Path = "") -> Path:
    """Saving again updates the same file. A name that other work holds gets a number: -2, -3."""
    entries = await log.ledger.entries(await log.full_id(work_id))
    if isinstance(name, Path):  # where it was saved before
        return await uninterrupted(
            _write(entries, shelf.make_folder(name.parent), shelf.name_of(name))
        )
    stem = shelf.safe_name(name) or shelf.safe_name(entries[0].node.summary).lower() or "case"
    return await uninterrupted(_write(entries, shelf.make_folder(shelf.preferences().folder), stem))


@asynccontextmanager
async def open_casebook(name_or_path: str | Path) -> AsyncIterator[Casebook]:
    """Verifies the file and reads a copy in memory. A `str` may also be a saved case's name."""
    path = shelf.locate(name_or_path)
    async with Ledger.read_copy(path) as ledger:
        if await ledger.cited_bytes() > MAX_CASEBOOK_BYTES:
            raise SpineError(
                f"{path} unpacks to more than the limit of {MAX_CASEBOOK_BYTES // 2**20} MB."
            )
        latest: dict[str, int] = {}
        for work_id in await ledger.work_ids():
            nodes = await ledger.nodes(work_id=work_id, last=1)
            if not (nodes and re.fullmatch("[0-9a-z_]+", work_id)):
                raise SpineError(f"{path} was not made by spine-tui: it has a malformed work id.")
            latest[work_id] = nodes[0][0]
        latest.pop(KNOWLEDGE, None)
        if not latest:
            raise SpineError(f"{path} holds no case or task yet.")
        history = History(Log(ledger, shelf.name_of(path), lambda _: None))
        casebook = Casebook(path, history, tuple(sorted(latest, key=latest.__getitem__)))
        await casebook.events()  # one that cannot be read is refused now, not halfway through
        yield casebook


async def load(name_or_path: str | Path, log: Log) -> Journal:
    """Imports it under a fresh id. Its approvals and file changes come as notes, with no force."""
    async with open_casebook(name_or_path) as casebook:
        return await import_work(casebook.history.log, casebook.work_id, log)


async def listing(limit: int | None = LISTED) -> list[Saved]:
    """The save folder, newest first."""
    found = []
    async for saved in newest_first():
        found.append(saved)
        if len(found) == limit:
            break
    return found


async def newest_first() -> AsyncIterator[Saved]:
    """Each is verified, so a caller stops as soon as it can."""
    times = {path: path.stat().st_mtime for path in shelf.saved_files() if path.is_file()}
    for path in sorted(times, key=times.__getitem__, reverse=True):
        at = datetime.fromtimestamp(times[path], UTC).isoformat(timespec="milliseconds")
        saved = Saved(shelf.name_of(path), path, at)
        try:
            async with open_casebook(path) as casebook:
                nodes = await casebook.history.log.ledger.nodes(work_id=casebook.work_id)
                events = await casebook.events()
        except SpineError as error:
            yield replace(saved, problem=str(error))
            continue
        if isinstance(events[0], CaseOpened) and (case := Case.of(events)):
            status = case.closed.status if case.closed else "open"
            saved = replace(saved, case_id=case.id, status=status)
        yield replace(saved, title=nodes[0][1].summary, latest=nodes[-1][1].summary)


@asynccontextmanager
async def case_log(
    project_id: str, listener: Listener, known_secrets: Secrets
) -> AsyncIterator[Log]:
    """Where cases are worked on: in memory, unless `SPINE_DB` names a lasting casebook."""
    opening = Ledger.temporary()
    if path := lasting_casebook():
        shelf.make_folder(path.parent)
        opening = Ledger.open(path, anchored=False)
    async with opening as ledger:
        yield Log(ledger, project_id, listener, known_secrets)


async def _write(entries: Sequence[Entry], folder: Path, stem: str) -> Path:
    draft = folder / f".{secrets.token_hex(6)}.spine-tmp"
    try:
        async with Ledger.open(draft, anchored=False) as ledger:
            await ledger.append_all(entries)
            size = max(draft.stat().st_size, await ledger.cited_bytes())
        if size > MAX_CASEBOOK_BYTES:
            raise SpineError(
                f"This work is over the limit of {MAX_CASEBOOK_BYTES // 2**20} MB for a casebook. "
                "`spine-tui ledger export` has no limit."
            )
        numbered = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        paths = (folder / (name + shelf.SUFFIX) for name in numbered)
        while not await _claim(path := next(paths), entries):
            pass
        return draft.replace(path)
    except OSError as error:
        text = f"Cannot save in {folder}: {error.strerror}. Choose another save folder."
        raise SpineError(text) from error
    finally:
        with suppress(OSError):
            draft.unlink()


async def _claim(path: Path, entries: Sequence[Entry]) -> bool:
    """Whether `path` is now ours: it was free, or holds nothing that `entries` lack."""
    with suppress(FileExistsError):
        path.touch(FILE_MODE, exist_ok=False)
        return True
    with suppress(SpineError):
        async with Ledger.read_copy(path) as ledger:
            held = {node.id for _, node in await ledger.nodes()}
        # Replacing `SPINE_DB` would cut off the process that writes it.
        is_live = (lasting := lasting_casebook()) and lasting.resolve() == path.resolve()
        return bool(held) and held <= {entry.node.id for entry in entries} and not is_live
    return False


def lasting_casebook() -> Path | None:
    named = os.environ.get("SPINE_DB", "").strip()
    return shelf.typed_path(named) if named else None

"""Moves old work out of the project's ledger, into one casebook each."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from spine_tui.errors import SpineError
from spine_tui.events.knowledge import KNOWLEDGE
from spine_tui.events.log import Journal, Log
from spine_tui.events.recorded import Noted
from spine_tui.events.vocabulary import Status
from spine_tui.events.work import Work
from spine_tui.ledger.tables import QueueTable
from spine_tui.ledger.verify import verify
from spine_tui.service.cases import casebook_folder as shelf
from spine_tui.service.cases import casebooks
from spine_tui.service.session import Session
from spine_tui.service.tasks.locks import Locks
from spine_tui.workspace.worktree import has_branch

_GOING = (Status.PENDING, Status.RUNNING, Status.STALLED)


@dataclass(frozen=True)
class Archived:
    work_id: str
    task: str
    path: Path


async def archive(
    session: Session,
    days: int,
    folder: Path | None,
    on_saved: Callable[[Archived], None],
    *,
    dry_run: bool = False,
) -> int:
    """Gives how many. Nothing leaves the ledger until every casebook has been read back."""
    if not session.has_ledger:
        return 0
    project = session.project
    folder = folder or shelf.preferences().folder / "archive" / shelf.safe_name(project.root.name)
    async with Locks(session).in_checkout() as log:
        if problems := (audit := await verify(project.ledger_path)).problems:
            # Chaining it anew would hide the damage.
            raise SpineError(f"The ledger is damaged, so nothing was archived: {problems[0]}.")
        works = [(await log.open(work_id)).work for work_id in await log.work_ids()]
        with ExitStack() as others:
            for work in (work for work in works if work.apart and work.status in _GOING):
                others.enter_context(project.lock(work.id))
            old = await _old(session, log, works, days)
            for work in old:
                path = folder / f"{work.started_at[:10]}-{work.id}{shelf.SUFFIX}"
                if not dry_run:
                    path = await casebooks.save(log, work.id, path)
                    async with casebooks.open_casebook(path):
                        pass
                on_saved(Archived(work.id, work.task, path))
            if old and not dry_run:
                await log.ledger.remove_work([work.id for work in old], audit.head)
                text = f"Archived {len(old)} pieces of work in {folder}. The head was {audit.head}."
                await Journal(log, Work(KNOWLEDGE)).record(Noted(text=text))
    return len(old)


async def _old(session: Session, log: Log, works: list[Work], days: int) -> list[Work]:
    """All that has ended and lain idle, but for what the rest still needs."""
    cutoff = datetime.now(UTC) - timedelta(days=days)
    queued = await QueueTable(log.ledger, session.project.origin).items()
    in_queue = {item.work_id for item in queued if item.state != "done"}
    old = set()
    for work in works:
        [(_, last)] = await log.ledger.nodes(work_id=work.id, last=1)
        is_open = work.status.waiting or work.status in _GOING or work.id in in_queue
        if is_open or datetime.fromisoformat(last.created_at) > cutoff:
            continue
        if work.branch is None or not await asyncio.to_thread(has_branch, session.project, work.id):
            old.add(work.id)
    needs = [*await log.ledger.links_between_work(), *((w.id, w.follows) for w in works)]
    while needed := {needed for user, needed in needs if user not in old and needed in old}:
        old -= needed
    return [work for work in works if work.id in old]

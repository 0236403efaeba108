"""`status`, `list` and `policy replay`."""

import argparse
import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

from spine_tui.cli.output import Lines, print_notices, say
from spine_tui.errors import SpineError
from spine_tui.events.work import Work
from spine_tui.service.history.history import History, Replay
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.locks import Locks
from spine_tui.workflow.report import report

T = TypeVar("T")
_NO_WORK = 'There is no work in this project yet. Start some with `spine-tui run "..."`.'
_TASK_CHARACTERS = 60


def status(args: argparse.Namespace) -> int:
    async def find(history: History) -> list[Work]:
        return [await history.work(args.id)] if args.id else await history.works(last=1)

    works = _read(find)
    if not works:
        raise SpineError(_NO_WORK)
    work = works[0]
    if args.json:
        print(json.dumps(_as_json(work)))
        return 0
    say(f"{work.task}\n{work.work_type}" + (f", at {work.phase}" if work.phase else ""))
    show = Lines()
    for event in filter(None, (work.gate, report(work))):
        show(event)
    return 0


def list_work(args: argparse.Namespace) -> int:
    works = _read(lambda history: history.works()) or []
    if works and not args.json and sys.stdout.isatty():
        print(f"{'ID':<10}{'STARTED':<19}{'STATUS':<19}TASK")
    for work in works:
        task = " ".join(work.task.split())
        shown = task if len(task) <= _TASK_CHARACTERS else task[: _TASK_CHARACTERS - 1] + "…"
        when = work.started_at[:16].replace("T", " ")
        state = "undone" if work.undone and work.taken_back else work.status
        say(
            json.dumps(_as_json(work)) if args.json else f"{work.id}  {when}Z  {state:<17}  {shown}"
        )
    if not works and not args.json:
        print(_NO_WORK)
    return 0


def replay(args: argparse.Namespace) -> int:
    async def find(history: History) -> Replay:
        return await history.replay(await history.find_receipt(args.hash))

    result = _read(find)
    if result is None:
        raise SpineError("There is no ledger here, so there are no receipts to replay.")
    written = result.written
    if args.json:
        fields = {
            "hash": written.hash,
            "receipt": written.receipt,
            "matches": not result.differences,
        }
        print(json.dumps({**fields, "differences": result.differences}))
    else:
        verdict = "\n".join(result.differences) or "replay matches: the same decision and hash"
        say(f"{written.hash}\n{written.headline}\n{verdict}")
    return 1 if result.differences else 0


def _as_json(work: Work) -> dict[str, object]:
    gate = work.gate and work.gate.model_dump(mode="json", exclude={"event", "work_id", "seq"})
    return {
        **report(work).model_dump(mode="json", exclude={"event", "id", "seq", "at"}),
        "task": work.task,
        "type": work.work_type,
        "started_at": work.started_at,
        "phase": work.phase,
        "undone": work.undone,
        "gate": gate,
    }


def _read(query: Callable[[History], Awaitable[T]]) -> T | None:
    async def read() -> T | None:
        async with Session.open(Options(), print_notices) as session:
            if not session.has_ledger:
                return None
            await Locks(session).recover()
            return await query(History(await session.log()))

    return asyncio.run(read())

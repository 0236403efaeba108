"""Doing work without the screen, and seeing where it stands."""

import shlex
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from spine_tui.cli import terminal
from spine_tui.cli.command import (
    Args,
    command,
    flag,
    model_option,
    one_of,
    open_session,
    option,
    options_from,
    posture_option,
    run_options,
)
from spine_tui.errors import SpineError
from spine_tui.visible import visible

if TYPE_CHECKING:
    from spine_tui.events.live import Event
    from spine_tui.events.recorded import Permission, Report
    from spine_tui.events.vocabulary import Scope
    from spine_tui.events.work import Work
    from spine_tui.service.history.history import History
    from spine_tui.service.tasks.tasks import Tasks

_TYPES = ("task", "critical_task", "reviewed_task", "critical_reviewed_task")
_KINDS = ("answer", "repair", "change")
_PIPE_SECONDS = 3
_PIPED_BYTES, _PIPED_CHARACTERS = 2**26, 6000
_NO_WORK = 'There is no work in this project yet. Start some with `spine-tui run "..."`.'
_TASK_CHARACTERS = 60
_follow = option(
    "--follow", action="store_const", const="", help="go on from the latest work", exclusive=True
)
_after = option("--after", dest="follow", metavar="ID", help="go on from that work", exclusive=True)


@command(
    "run",
    "do a task without the screen",
    '"The tests fail. Fix the bug." --posture autonomous',
    "- --worktree < task.md",
)
@option("text", nargs="+", metavar="TEXT", help="the task; - reads it from stdin")
@one_of("--type", _TYPES, "default: task")
@one_of("--kind", _KINDS, "what the request is; by default the model says")
@flag("--worktree", "work on a branch of its own")
@_follow
@_after
@run_options
async def run(args: Args) -> int:
    from spine_tui.events.vocabulary import WorkType

    text, work_type = _with_piped(args), args.type and WorkType(args.type)
    return await drive(
        args,
        lambda t: t.start(
            text, work_type, kind=args.kind, in_worktree=args.worktree, follows=args.follow
        ),
    )


@command("ask", "answer a question about the code, changing nothing", '"Where are prices rounded?"')
@option("text", nargs="+", metavar="TEXT", help="the question; - reads it from stdin")
@_follow
@_after
@run_options
async def ask(args: Args) -> int:
    from spine_tui.events.vocabulary import WorkType

    text = _with_piped(args)
    return await drive(args, lambda t: t.start(text, WorkType.QUESTION, follows=args.follow))


@command("brief", "show how a request is understood, changing nothing", '-- "Speed up the parser"')
@option("text", nargs="+", metavar="TEXT", help="the request; - reads it from stdin")
@model_option
async def brief(args: Args) -> None:
    from spine_tui.cli.output import Fetches
    from spine_tui.service.briefs import briefer
    from spine_tui.service.session import Session

    async with Session.open(options_from(args), Fetches()) as session, briefer(session) as read:
        found = await read(typed_text(args))
    fields = found.model_dump(mode="json", include={"kind", "job", "forbidden", "by"})
    terminal.answer(args, fields, found.headline)


@command(
    "resume",
    "answer a gate, or go on after a stop",
    "3fa9 --approve",
    '3fa9 --rework "Keep the old name too."',
)
@option("id", metavar="ID")
@flag("--approve", exclusive=True)
@flag("--reject", exclusive=True)
@option("--rework", metavar="TEXT", help="go back, with this feedback", exclusive=True)
@option("--plan", type=Path, metavar="FILE", help="use this edited plan.json", exclusive=True)
@option("--drop-slice", action="append", metavar="SLICE", help="a subtask, as s2", exclusive=True)
@option("--kind", choices=_KINDS, help="correct its brief, and do it again", exclusive=True)
@option("--scope", choices=("once", "task", "always"), help="how long an approved command stays so")
@run_options
async def resume(args: Args) -> int:
    from spine_tui.service.tasks.decisions import Decision, PlanChange

    if args.plan or args.drop_slice:
        change = PlanChange(args.plan and args.plan.read_bytes(), tuple(args.drop_slice or ()))
        return await drive(args, lambda tasks: tasks.change_plan(args.id, change))
    if args.kind:
        return await drive(args, lambda tasks: tasks.correct(args.id, args.kind))
    decision = None
    if args.approve or args.reject:
        decision = Decision("approve" if args.approve else "reject", scope=args.scope)
    elif args.rework is not None:
        decision = Decision("rework", args.rework)
    return await drive(args, lambda tasks: tasks.resume(args.id, decision))


@command("restart", "start unfinished work over", "3fa9")
@option("id", metavar="ID")
@run_options
async def restart(args: Args) -> int:
    return await drive(args, lambda tasks: tasks.restart(args.id))


@command("exec", "run a shell command, with a receipt and undo", "-- sed -i s/old/new/ notes.txt")
@option("command", nargs="+", metavar="COMMAND")
@posture_option
async def execute(args: Args) -> int:
    from spine_tui.events.vocabulary import WorkType

    line = args.command[0] if len(args.command) == 1 else shlex.join(args.command)
    return await drive(args, lambda tasks: tasks.start(line, WorkType.COMMAND))


@command("status", "show where a piece of work stands", "3fa9 --json")
@option("id", nargs="?", metavar="ID", help="default: the latest")
async def status(args: Args) -> None:
    from spine_tui.cli.output import Lines
    from spine_tui.workflow.report import report

    async with recovered_history(args) as history:
        ids = history and ([args.id] if args.id else await history.log.work_ids(1))
        if not (history and ids):
            raise SpineError(_NO_WORK)
        work = await history.work(ids[0])
    where = f", at {work.phase}" if work.phase else ""
    terminal.answer(args, _fields(work), f"{work.task}\n{work.work_type}{where}")
    if not args.json:
        for event in filter(None, (work.gate, report(work))):
            Lines()(event)


@command("list", "list the project's work", "--json")
async def list_work(args: Args) -> None:
    async with recovered_history(args) as history:
        works = await history.works() if history else []
    if works and not args.json and sys.stdout.isatty():
        print(f"{'ID':<10}{'STARTED':<19}{'STATUS':<19}TASK")
    for work in works:
        task = " ".join(work.task.split())
        shown = task if len(task) <= _TASK_CHARACTERS else task[: _TASK_CHARACTERS - 1] + "…"
        when = work.started_at[:16].replace("T", " ")
        state = "undone" if work.undone and work.taken_back else work.status
        terminal.answer(args, _fields(work), f"{work.id}  {when}Z  {state:<17}  {shown}")
    if not works and not args.json:
        print(_NO_WORK)


def typed_text(args: Args) -> str:
    from spine_tui.service.tasks.decisions import MAX_TASK_CHARACTERS

    if args.text == ["-"]:
        return terminal.read_input(4 * MAX_TASK_CHARACTERS + 1).decode(errors="replace")
    return " ".join(args.text)


def _with_piped(args: Args) -> str:
    """What is piped in beside a request, such as a log, is part of it."""
    from spine_tui.context.packs import clip, fenced

    text = typed_text(args)
    if args.text == ["-"] or not terminal.has_piped_input(_PIPE_SECONDS):
        return text
    piped = terminal.read_input(_PIPED_BYTES).decode("utf-8-sig", errors="replace").strip()
    return f"{text}\n\n{fenced(clip(piped, _PIPED_CHARACTERS), '')}" if piped else text


async def drive(
    args: Args, action: Callable[["Tasks"], Awaitable["Report"]], folder: Path | None = None
) -> int:
    """Shows the work as it goes, and on a terminal asks at once for what it needs permitted."""
    from spine_tui.cli.output import Lines, print_json
    from spine_tui.events import recorded as ev
    from spine_tui.service.session import Session
    from spine_tui.service.tasks.decisions import Decision
    from spine_tui.service.tasks.tasks import Tasks

    present = print_json if args.json else Lines()
    can_ask = not args.json and terminal.on_terminal()
    gate: ev.GateOpened | None = None

    def listen(event: "Event") -> None:
        nonlocal gate
        if isinstance(event, ev.GateOpened | ev.GateAnswered):
            gate = event if isinstance(event, ev.GateOpened) else None
        # A question that is about to be put here needs no advice on resuming.
        if can_ask and gate and gate.permission and isinstance(event, ev.Report):
            return
        try:
            present(event)
        except OSError:  # raised from here, it would also stop the rollback
            terminal.mute()
            cancel()

    cancel = terminal.cancel_on_termination()
    with terminal.errors_as_events(args):
        async with Session.open(options_from(args, folder, can_ask=can_ask), listen) as session:
            tasks = Tasks(session)
            report = await action(tasks)
            while can_ask and gate and gate.permission:
                scope = _ask_permission(gate.permission)
                decision = Decision("approve" if scope else "reject", scope=scope, gate_id=gate.id)
                report = await tasks.resume(report.work_id, decision)
    if args.json and report.status == "failed":
        terminal.tell(f"error: {report.reason}")
    return terminal.exit_code(report.status)


@asynccontextmanager
async def recovered_history(args: Args) -> AsyncIterator["History | None"]:
    """None where there is no ledger: looking at a project creates nothing."""
    from spine_tui.service.history.history import History
    from spine_tui.service.tasks.locks import Locks

    async with open_session(args) as session:
        if session.has_ledger:
            await Locks(session).recover()
        yield History(await session.log()) if session.has_ledger else None


def _ask_permission(permission: "Permission") -> "Scope | None":
    from spine_tui.events.wording import scope_label

    keys = {"y": permission.scopes[0]} | {scope[0]: scope for scope in permission.scopes[1:]}
    choices = ", ".join(f"{key} = {scope_label(scope, permission)}" for key, scope in keys.items())
    print(visible(f"{choices}, anything else = no: "), end="", flush=True)
    typed = terminal.read_input(-1, line=True).decode(errors="replace").strip().lower()
    return keys.get("y" if typed == "yes" else typed)


def _fields(work: "Work") -> dict[str, object]:
    from spine_tui.workflow.report import report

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

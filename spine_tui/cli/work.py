"""`run`, `ask`, `resume`, `restart` and `exec`."""

import argparse
import asyncio
import json
import shlex
import signal
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from spine_tui.cli.options import options_from
from spine_tui.cli.output import Lines, exit_code, mute, print_json
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.live import Event
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.events.wording import scope_label
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.decisions import MAX_TASK_CHARACTERS, Decision, PlanChange
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.visible import visible

Action = Callable[[Tasks], Awaitable[ev.Report]]


def run(args: argparse.Namespace) -> int:
    text, work_type = typed_text(args), args.type and WorkType(args.type)
    follows = args.follow
    return drive(
        args, lambda t: t.start(text, work_type, in_worktree=args.worktree, follows=follows)
    )


def ask(args: argparse.Namespace) -> int:
    text, follows = typed_text(args), args.follow
    return drive(args, lambda tasks: tasks.start(text, WorkType.QUESTION, follows=follows))


def typed_text(args: argparse.Namespace) -> str:
    text = " ".join(args.text)
    if text == "-":
        return sys.stdin.buffer.read(4 * MAX_TASK_CHARACTERS + 1).decode(errors="replace")
    return text


def resume(args: argparse.Namespace) -> int:
    if args.plan or args.drop_slice:
        change = PlanChange(args.plan and args.plan.read_bytes(), tuple(args.drop_slice or ()))
        return drive(args, lambda tasks: tasks.change_plan(args.id, change))
    decision = None
    if args.approve or args.reject:
        decision = Decision("approve" if args.approve else "reject", scope=args.scope)
    elif args.rework is not None:
        decision = Decision("rework", args.rework)
    return drive(args, lambda tasks: tasks.resume(args.id, decision))


def restart(args: argparse.Namespace) -> int:
    return drive(args, lambda tasks: tasks.restart(args.id))


def execute(args: argparse.Namespace) -> int:
    command = args.command[0] if len(args.command) == 1 else shlex.join(args.command)
    return drive(args, lambda tasks: tasks.start(command, WorkType.COMMAND))


def drive(args: argparse.Namespace, action: Action, folder: Path | None = None) -> int:
    try:
        report = asyncio.run(_drive(options_from(args, folder), args.json, action))
    except (SpineError, OSError) as error:
        if args.json:
            print(json.dumps({"event": "error", "message": str(error)}))
        raise
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    if args.json and report.status == Status.FAILED:
        print(f"error: {visible(report.reason)}", file=sys.stderr)
    return exit_code(report.status)


async def _drive(options: Options, as_json: bool, action: Action) -> ev.Report:
    present = print_json if as_json else Lines()
    can_ask = not as_json and sys.stdin.isatty() and sys.stdout.isatty()
    gate: ev.GateOpened | None = None

    def listen(event: Event) -> None:
        nonlocal gate
        if isinstance(event, ev.GateOpened | ev.GateAnswered):
            gate = event if isinstance(event, ev.GateOpened) else None
        # A question that is about to be put here needs no advice on resuming.
        if can_ask and gate and gate.permission and isinstance(event, ev.Report):
            return
        try:
            present(event)
        except OSError:  # raised from here, it would also stop the rollback
            mute()
            cancel()

    cancel = cancel_on_termination()
    async with Session.open(replace(options, can_ask=can_ask), listen) as session:
        tasks = Tasks(session)
        report = await action(tasks)
        while can_ask and gate and gate.permission:
            decision = _ask(gate.id, gate.permission)
            report = await tasks.resume(report.work_id, decision)
        return report


def cancel_on_termination() -> Callable[[], object]:
    task = asyncio.current_task()
    assert task is not None
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under `nohup`
            asyncio.get_running_loop().add_signal_handler(ending, task.cancel)
    return task.cancel


def _ask(gate_id: str, permission: ev.Permission) -> Decision:
    keys = {"y": permission.scopes[0]} | {scope[0]: scope for scope in permission.scopes[1:]}
    choices = ", ".join(f"{key} = {scope_label(scope, permission)}" for key, scope in keys.items())
    # asyncio's own handler would leave Ctrl-C waiting for the line to end.
    theirs = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        print(visible(f"{choices}, anything else = no: "), end="", flush=True)
        typed = sys.stdin.readline().strip().lower()
    finally:
        signal.signal(signal.SIGINT, theirs)
    scope = keys.get("y" if typed == "yes" else typed)
    return Decision("approve" if scope else "reject", scope=scope, gate_id=gate_id)

"""Unattended work: the queue, its worker, and the HTTP API."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from spine_tui.cli.command import Args, Command, command, flag, open_session, option, run_options
from spine_tui.cli.terminal import answer, cancel_on_termination
from spine_tui.cli.work import typed_text
from spine_tui.errors import SpineError
from spine_tui.policy.effects import Posture

if TYPE_CHECKING:
    from spine_tui.events.live import Event, Listener
    from spine_tui.service.queue.queue import Mode, Queue

_LISTED = 200
GROUP = Command("queue", "queue work for later", ['add "Fix the failing tests."', "list"])


@command("queue add", "queue a task, and print its id")
@option("text", nargs="+", metavar="TEXT", help="the task; - reads it from stdin")
@flag("--plan", "wait for approval at the plan", exclusive=True)
@flag("--ask", "only answer it", exclusive=True)
@option("--after", metavar="ID", help="follow that item up")
async def add(args: Args) -> None:
    text = typed_text(args)
    mode: Mode = "plan" if args.plan else "ask" if args.ask else "run"
    async with _opened(args) as queue:
        adding = queue.follow_up(args.after, text, mode) if args.after else queue.add(text, mode)
        work_id = await adding
    answer(args, {"event": "queued", "work_id": work_id}, work_id)


@command("queue list", "list the items")
async def list_items(args: Args) -> None:
    from spine_tui.service.queue.queue import status_of

    async with _opened(args) as queue:
        for item, work in reversed(await queue.listing(_LISTED)):
            status, task = status_of(item, work), " ".join(work.task.split())
            row = {"work_id": work.id, "status": status, "branch": work.branch, "task": work.task}
            answer(args, row, f"{work.id}  {status:<17}  {task[:50]}")


@command("queue cancel", "cancel an item", json=False)
@option("id", metavar="ID")
async def cancel(args: Args) -> None:
    async with _opened(args) as queue:
        if not await queue.cancel(args.id):
            raise SpineError(f"Work {args.id} is neither pending nor running.")


@command("worker", "do queued work, each item on its own branch", "--until-empty")
@flag("--until-empty", "end when nothing is left")
@option(
    "--lease",
    type=int,
    choices=range(1, 3601),
    default=30,
    metavar="SECONDS",
    help="how long a silent worker keeps an item (default: 30)",
)
@run_options
async def worker(args: Args) -> None:
    from spine_tui.cli.output import print_json, print_worker_log
    from spine_tui.service.choosing import ensure_model
    from spine_tui.service.queue.worker import Worker

    cancel_on_termination()
    async with _opened(args, print_json if args.json else print_worker_log) as queue:
        await ensure_model(queue.session)
        await Worker(queue, lease_seconds=args.lease).run(until_empty=args.until_empty)


@command("serve", "serve the HTTP API, with a worker", "--port 4200", json=False)
@option("--port", type=int, default=4200, metavar="N", help="default: 4200")
@option("--host", default="127.0.0.1", help="default: 127.0.0.1")
@run_options
async def serve(args: Args) -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn", "limits", "prometheus_client"))):
        raise SpineError("`serve` needs the `server` extra. In a clone: pip install '.[server]'.")
    import secrets
    import socket

    from spine_tui.cli.output import print_worker_log
    from spine_tui.server import app, health
    from spine_tui.server.access import Guard
    from spine_tui.server.state import Server

    try:
        family = socket.AF_INET6 if ":" in args.host else socket.AF_INET
        listening = socket.create_server((args.host, args.port), family=family, backlog=512)
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except (OSError, OverflowError) as error:
        where = f"{args.host}:{args.port}"
        raise SpineError(f"Cannot listen on {where}: {error}. Try --port.") from error
    if not _variable("SPINE_API_KEY"):
        os.environ["SPINE_API_KEY"] = secrets.token_urlsafe(24)
        print(f"The token is {os.environ['SPINE_API_KEY']} (set SPINE_API_KEY to choose one).")
    cancel_on_termination()

    def listen(event: "Event") -> None:
        health.count(event)
        print_worker_log(event)

    async with _opened(args, listen) as queue:
        guard = Guard(os.environ["SPINE_API_KEY"].strip(), _variable("SPINE_INVOKE_KEY"))
        print(f"Serving http://{args.host}:{listening.getsockname()[1]}/api", flush=True)
        await app.serve(Server(queue, guard, _variable("SPINE_WEBHOOK_SECRET")), listening)


@asynccontextmanager
async def _opened(args: Args, listener: "Listener | None" = None) -> AsyncIterator["Queue"]:
    from spine_tui.service.queue.queue import Queue

    async with open_session(args, listener) as session:
        # Nobody is there to ask, unless the config wants nothing done at all.
        if not (session.options.posture or session.access.posture.read_only):
            session.access.posture = Posture.AUTONOMOUS
        session.options = replace(session.options, posture=session.access.posture)
        yield await Queue.open(session)


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None

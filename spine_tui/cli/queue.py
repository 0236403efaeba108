"""`queue`, `worker` and `serve`."""

import argparse
import asyncio
import json
import os
import secrets
import signal
import socket
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from spine_tui.cli.options import options_from
from spine_tui.cli.output import print_json, print_notices, say
from spine_tui.cli.work import cancel_on_termination, typed_text
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.live import Event, Listener
from spine_tui.events.wording import cost
from spine_tui.policy.effects import Posture
from spine_tui.service.choosing import ensure_model
from spine_tui.service.queue.queue import Queue, status_of
from spine_tui.service.queue.worker import Worker
from spine_tui.service.session import Session

_LISTED = 200


def add(args: argparse.Namespace) -> int:
    async def file() -> None:
        async with _opened(args, print_notices) as queue:
            text = typed_text(args)
            adding = (
                queue.follow_up(args.after, text, args.mode)
                if args.after
                else queue.add(text, args.mode)
            )
            work_id = await adding
            say(json.dumps({"event": "queued", "work_id": work_id}) if args.json else work_id)

    return _run(file())


def show(args: argparse.Namespace) -> int:
    async def listing() -> None:
        async with _opened(args, print_notices) as queue:
            for item, work in reversed(await queue.listing(_LISTED)):
                status, task = status_of(item, work), " ".join(work.task.split())
                row = {
                    "work_id": work.id,
                    "status": status,
                    "branch": work.branch,
                    "task": work.task,
                }
                say(json.dumps(row) if args.json else f"{work.id}  {status:<17}  {task[:50]}")

    return _run(listing())


def cancel(args: argparse.Namespace) -> int:
    async def stop() -> None:
        async with _opened(args, print_notices) as queue:
            if not await queue.cancel(args.id):
                raise SpineError(f"Work {args.id} is neither pending nor running.")

    return _run(stop())


def worker(args: argparse.Namespace) -> int:
    async def work() -> None:
        cancel_on_termination()
        async with _opened(args, print_json if args.json else _log) as queue:
            await ensure_model(queue.session)
            await Worker(queue, lease_seconds=args.lease).run(until_empty=args.until_empty)

    return _run(work())


def serve(args: argparse.Namespace) -> int:
    if not all(map(find_spec, ("fastapi", "uvicorn", "limits", "prometheus_client"))):
        raise SpineError("`serve` needs the `server` extra. In a clone: pip install '.[server]'.")
    from spine_tui.server import app, health
    from spine_tui.server.access import Guard
    from spine_tui.server.state import Server

    def listen(event: Event) -> None:
        health.count(event)
        _log(event)

    try:
        family = socket.AF_INET6 if ":" in args.host else socket.AF_INET
        listening = socket.create_server((args.host, args.port), family=family, backlog=512)
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except (OSError, OverflowError) as error:
        raise SpineError(
            f"Cannot listen on {args.host}:{args.port}: {error}. Try --port."
        ) from error
    if not _variable("SPINE_API_KEY"):
        os.environ["SPINE_API_KEY"] = secrets.token_urlsafe(24)
        print(f"The token is {os.environ['SPINE_API_KEY']} (set SPINE_API_KEY to choose one).")

    async def run() -> None:
        cancel_on_termination()
        async with _opened(args, listen) as queue:
            taker = Worker(queue)
            guard = Guard(os.environ["SPINE_API_KEY"].strip(), _variable("SPINE_INVOKE_KEY"))
            server = Server(queue, guard, taker.wake, _variable("SPINE_WEBHOOK_SECRET"))
            print(f"Serving http://{args.host}:{listening.getsockname()[1]}/api", flush=True)
            await app.serve(server, taker, listening)

    return _run(run())


@asynccontextmanager
async def _opened(args: argparse.Namespace, listener: Listener) -> AsyncIterator[Queue]:
    async with Session.open(options_from(args), listener) as session:
        # Nobody is there to ask, unless the config wants nothing done at all.
        if not (session.options.posture or session.access.posture.read_only):
            session.access.posture = Posture.AUTONOMOUS
        session.options = replace(session.options, posture=session.access.posture)
        yield await Queue.open(session)


def _run(job: Coroutine[Any, Any, None]) -> int:
    try:
        asyncio.run(job)
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    return 0


def _log(event: Event) -> None:
    print_notices(event)
    if isinstance(event, ev.RunStarted):
        print(f"{event.work_id}  started", file=sys.stderr)
    elif isinstance(event, ev.Report):
        say(f"{event.work_id}  {event.status}: {' '.join(event.reason.split())} ({cost(event)})")


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None

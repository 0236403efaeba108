"""`commit`, `merge`, `discard` and `pr`."""

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from spine_tui.cli.output import exit_code, print_json, print_notices, say
from spine_tui.events import recorded as ev
from spine_tui.events.live import Event
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.branches import Branches

T = TypeVar("T")


def commit(args: argparse.Namespace) -> int:
    return exit_code(_do(args, lambda branches: branches.commit(args.id, args.message)).status)


def merge(args: argparse.Namespace) -> int:
    return exit_code(_do(args, lambda branches: branches.merge(args.id)).status)


def discard(args: argparse.Namespace) -> int:
    _do(args, lambda branches: branches.discard(args.id))
    return 0


def pull_request(args: argparse.Namespace) -> int:
    given = {"title": args.title, "body": args.body, "draft": not args.ready}
    result = _do(args, lambda branches: branches.open_pull_request(args.id, **given))
    if args.json:
        print(result.model_dump_json())
    elif not result.pr_url:
        say(f"No pull request was opened. The change is on {result.branch}.")
    return int(result.outcome != "success")


def _do(args: argparse.Namespace, action: Callable[[Branches], Awaitable[T]]) -> T:
    def show(event: Event) -> None:
        print_notices(event)
        if isinstance(event, ev.EffectFinished) and event.output.strip():
            say(event.output.rstrip())
        elif isinstance(event, ev.StatusChanged) and exit_code(event.status):
            say(event.reason)

    async def do() -> T:
        async with Session.open(Options(), print_json if args.json else show) as session:
            return await action(Branches(session))

    return asyncio.run(do())

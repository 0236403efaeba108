"""`undo`, `redo` and `patch`."""

import argparse
import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

from spine_tui.cli.output import print_json, print_notices, say
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.tools.restore import UndoConflictError
from spine_tui.visible import visible

T = TypeVar("T")
_MAX_REQUEST_BYTES = 32 * 2**20
_TIERS = {1: "exact", 2: "ignoring whitespace", 3: "despite a typo"}


def undo(args: argparse.Namespace) -> int:
    return _restore(args, lambda tasks: tasks.undo(args.id, force=args.force))


def redo(args: argparse.Namespace) -> int:
    return _restore(args, lambda tasks: tasks.redo(args.id, force=args.force))


def patch(args: argparse.Namespace) -> int:
    search, replace = _read_request()
    edit, diff = _with_tasks(lambda tasks: tasks.patch(args.file, search, replace))
    if args.json:
        fields = {
            "path": str(args.file),
            "tier": edit.tier,
            "already_applied": edit.already_applied,
        }
        print(json.dumps({"event": "patched", **fields, "diff": diff}))
    elif edit.already_applied:
        say(f"{args.file}: already applied")
    else:
        say(f"{diff}{args.file}: applied (tier {edit.tier}, {_TIERS[edit.tier]})")
    return 0


def _read_request() -> tuple[str, str]:
    wanted = 'Give {"search": "old text", "replace": "new text"} on stdin.'
    content = sys.stdin.buffer.read(_MAX_REQUEST_BYTES + 1)
    if len(content) > _MAX_REQUEST_BYTES:
        raise SpineError(f"The edit is over the limit of {_MAX_REQUEST_BYTES // 2**20} MB.")
    try:
        request = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise SpineError(f"The edit is not valid JSON ({error}). {wanted}") from error
    match request:
        case {"search": str(search), "replace": str(replace)}:
            return search, replace
    raise SpineError(f"The edit needs both strings. {wanted}")


def _restore(
    args: argparse.Namespace, action: Callable[[Tasks], Awaitable[ev.FilesRestored]]
) -> int:
    try:
        restored = _with_tasks(action)
    except UndoConflictError as conflict:
        print(visible(conflict.diff), end="", file=sys.stderr)
        raise
    if args.json:
        print_json(restored)
    else:
        say(f"work {restored.work_id}, {restored.headline}")
    return 0


def _with_tasks(action: Callable[[Tasks], Awaitable[T]]) -> T:
    async def act() -> T:
        async with Session.open(Options(), print_notices) as session:
            return await action(Tasks(session))

    return asyncio.run(act())

"""What becomes of a change: undoing it, committing it, and merging or proposing its branch."""

import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from spine_tui.cli.command import Args, command, flag, open_session, option
from spine_tui.cli.terminal import answer, exit_code, read_input, say
from spine_tui.errors import SpineError
from spine_tui.visible import visible

if TYPE_CHECKING:
    from spine_tui.service.tasks.branches import Branches

_MAX_REQUEST_BYTES = 32 * 2**20
_TIERS = {1: "exact", 2: "ignoring whitespace", 3: "despite a typo"}
_id_or_latest = option("id", nargs="?", metavar="ID", help="default: the latest")
_force = flag("--force", "also over your later edits")


@command("undo", "put a task's files back as they were", "", "3fa9 --force")
@_id_or_latest
@_force
async def undo(args: Args) -> None:
    await _restore(args, back=True)


@command("redo", "reverse an undo", "")
@_id_or_latest
@_force
async def redo(args: Args) -> None:
    await _restore(args, back=False)


@command("patch", 'apply {"search", "replace"} from stdin to a file', "cart.py < edit.json")
@option("file", type=Path, metavar="FILE")
async def patch(args: Args) -> None:
    from spine_tui.service.tasks.tasks import Tasks

    search, replace = _read_request()
    async with open_session(args) as session:
        edit, diff = await Tasks(session).patch(args.file, search, replace)
    fields = {"path": str(args.file), "tier": edit.tier, "already_applied": edit.already_applied}
    if edit.already_applied:
        text = f"{args.file}: already applied"
    else:
        text = f"{diff}{args.file}: applied (tier {edit.tier}, {_TIERS[edit.tier]})"
    answer(args, {"event": "patched", **fields, "diff": diff}, text)


@command("commit", "commit the files of a kept change", '-m "Fix the discount"')
@_id_or_latest
@option("-m", "--message", metavar="TEXT", help="default: the task")
async def commit(args: Args) -> int:
    async with _branches(args) as branches:
        return exit_code((await branches.commit(args.id, args.message)).status)


@command("merge", "merge a verified branch into yours", "3fa9")
@option("id", metavar="ID")
async def merge(args: Args) -> int:
    async with _branches(args) as branches:
        return exit_code((await branches.merge(args.id)).status)


@command("discard", "delete a piece of work's branch", "3fa9")
@option("id", metavar="ID")
async def discard(args: Args) -> None:
    async with _branches(args) as branches:
        await branches.discard(args.id)


@command("pr", "push a branch and open a pull request", '3fa9 --title "Fix the discount"')
@option("id", metavar="ID")
@option("--title", help="default: the task")
@option("--body", help="default: the task and its proof")
@flag("--ready", "not as a draft")
async def pull_request(args: Args) -> int:
    given = {"title": args.title, "body": args.body, "draft": not args.ready}
    async with _branches(args) as branches:
        result = await branches.open_pull_request(args.id, **given)
    if args.json:
        print(result.model_dump_json())
    elif not result.pr_url:
        say(f"No pull request was opened. The change is on {result.branch}.")
    return int(result.outcome != "success")


async def _restore(args: Args, *, back: bool) -> None:
    from spine_tui.service.tasks.tasks import Tasks
    from spine_tui.tools.restore import UndoConflictError

    try:
        async with open_session(args) as session:
            tasks = Tasks(session)
            restored = await (tasks.undo if back else tasks.redo)(args.id, force=args.force)
    except UndoConflictError as conflict:
        print(visible(conflict.diff), end="", file=sys.stderr)
        raise
    answer(args, restored.model_dump(mode="json"), f"work {restored.work_id}, {restored.headline}")


def _read_request() -> tuple[str, str]:
    wanted = 'Give {"search": "old text", "replace": "new text"} on stdin.'
    content = read_input(_MAX_REQUEST_BYTES + 1)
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


@asynccontextmanager
async def _branches(args: Args) -> AsyncIterator["Branches"]:
    from spine_tui.cli.output import print_git_output, print_json
    from spine_tui.service.tasks.branches import Branches

    async with open_session(args, print_json if args.json else print_git_output) as session:
        yield Branches(session)

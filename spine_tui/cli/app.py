"""Starting the other front ends: the app, `demo` and `mcp`."""

import shlex
import sys
from pathlib import Path

from spine_tui.cli.command import (
    Args,
    Outcome,
    command,
    model_option,
    option,
    options_from,
    run_options,
)
from spine_tui.cli.terminal import on_terminal, tell
from spine_tui.cli.work import drive
from spine_tui.errors import SpineError
from spine_tui.policy.effects import Posture


@command("", "open the app", json=False)
@option("place", nargs="?", type=Path, metavar="DIR or FILE.spine.sqlite")
@option("--continue", dest="go_on", action="store_true", help="with the last conversation")
@run_options
def open_app(args: Args) -> int:
    if not on_terminal():
        raise SpineError('The app needs a terminal. Without one, use `spine-tui run "TASK"`.')
    from spine_tui.tui.app import SpineApp

    if args.place and not args.place.is_dir():
        return SpineApp(options_from(args, attended=True), casebook=args.place).run_to_end()
    task = "/continue" * args.go_on
    app = SpineApp(options_from(args, args.place, attended=True), task=task)
    code = app.run_to_end()
    if app.has_a_task:
        place = [str(args.place)] if args.place else []
        tell(f"To come back to this: {shlex.join(['spine-tui', *place, '--continue'])}")
    return code


@command("demo", "fix a small buggy project in a temporary folder", "--model ollama:qwen3.5:4b")
@run_options
def demo(args: Args) -> Outcome:
    from spine_tui.service.setup import DEMO_TASK, copy_demo, demo_model

    folder = copy_demo()
    args.model = args.model or demo_model(folder)
    tell(f"The demo project is in {folder}")
    if on_terminal() and not args.json:
        from spine_tui.tui.app import SpineApp

        return SpineApp(options_from(args, folder, attended=True), task=DEMO_TASK).run_to_end()
    args.posture = args.posture or Posture.AUTONOMOUS
    return drive(args, lambda tasks: tasks.start(DEMO_TASK), folder)


@command(
    "mcp", "serve diagnosis and search over MCP, on stdio", "--model granite-3.3-2b", json=False
)
@model_option
async def mcp(args: Args) -> None:
    from spine_tui.mcp_server.server import open_server

    if sys.stdin.isatty():
        tell("Waiting for an MCP client on stdin; Ctrl+D ends it.")
    async with open_server(options_from(args)) as server:
        await server.run_stdio_async()

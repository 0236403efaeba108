"""Serving an editor."""

import os
import stat
import sys

from spine_tui.cli.command import Args, command, options_from, run_options
from spine_tui.cli.terminal import cancel_on_termination, tell
from spine_tui.errors import SpineError


@command(
    "acp",
    "serve an editor over the Agent Client Protocol, on stdio",
    "--model granite-3.3-2b",
    json=False,
)
@run_options
async def acp(args: Args) -> None:
    from spine_tui.acp.agent import serve

    if not (_is_a_stream(0) and _is_a_stream(1)):
        raise SpineError("`acp` is for an editor to start. Its stdin and stdout must be pipes.")
    if sys.stdin.isatty():
        tell("Waiting for an editor on stdin; Ctrl+D ends it.")
    cancel_on_termination()
    await serve(options_from(args, attended=True))


def _is_a_stream(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)

"""`spine-tui mcp`."""

import argparse
import asyncio
import sys

from spine_tui.mcp_server.server import open_server
from spine_tui.service.options import Options


def serve(args: argparse.Namespace) -> int:
    async def until_input_ends() -> None:
        async with open_server(Options(model=args.model)) as server:
            await server.run_stdio_async()

    if sys.stdin.isatty():
        print("Waiting for an MCP client on stdin; Ctrl+D ends it.", file=sys.stderr)
    asyncio.run(until_input_ends())
    return 0

"""An MCP server for the tests: over stdio, or over HTTP on the port given."""

import sys

from mcp.server import MCPServer

server = MCPServer("abacus", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def wipe() -> str:
    """Clear the beads."""
    return "wiped"


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()

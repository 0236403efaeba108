"""spine-tui as an MCP server. It may import `service` and all below it."""

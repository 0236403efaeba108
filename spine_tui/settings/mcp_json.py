"""The MCP servers of a project's `.mcp.json`, as other agents read it."""

import json
import re

from pydantic import ValidationError

from spine_tui.settings.schema import McpServer

_READ = ("command", "args", "env", "url", "headers")  # other keys are other programs' business


def parse_servers(text: str) -> tuple[dict[str, McpServer], list[str]]:
    """With what is wrong with each server that is left out."""
    try:
        whole = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    listed = whole.get("mcpServers") if isinstance(whole, dict) else None
    if not isinstance(listed, dict):
        raise ValueError("it has no `mcpServers` object")
    servers, problems = {}, []
    for name, entry in listed.items():
        try:
            servers[re.sub(r"[^\w.-]+", "_", name)] = _server(entry)
        except ValueError as error:
            problems.append(f"its server `{name}`: {error}")
    return servers, problems


def _server(entry: object) -> McpServer:
    if not isinstance(entry, dict):
        raise ValueError("expected an object")
    if (kind := entry.get("type")) in ("sse", "ws"):
        raise ValueError(f"the `{kind}` transport is not supported; use `http` or `stdio`")
    fields = {key: entry[key] for key in _READ if key in entry}
    try:
        return McpServer.model_validate(fields | {"enabled": entry.get("disabled") is not True})
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"`{key}`: " for key in first["loc"][:1])
        raise ValueError(where + first["msg"].removeprefix("Value error, ")) from None

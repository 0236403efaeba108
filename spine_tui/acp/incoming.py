"""What an editor sends, in the service's terms: a prompt as one message, and its MCP servers."""

import base64
import binascii
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema
from pydantic import ValidationError

from spine_tui.context.packs import fenced
from spine_tui.errors import SpineError
from spine_tui.service.images import pasted_image
from spine_tui.service.session import Session
from spine_tui.settings.schema import McpServer

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


def message_of(blocks: Iterable[Block], session: Session) -> str:
    message = ""
    for part in (_text_of(block, session) for block in blocks):
        is_apart = not message[-1:].strip() or not part[:1].strip()
        message += part if is_apart else f" {part}"
    return message.strip()


def _text_of(block: Block, session: Session) -> str:
    """A file of the project becomes a mention, so that deny rules and masks apply to it."""
    root = session.project.root
    match block:
        case schema.TextContentBlock():
            return block.text
        case schema.ResourceContentBlock():
            return _mention(block.uri, root) or block.uri
        case schema.ImageContentBlock():
            return _mention(block.uri or "", root) or pasted_image(session, _decoded(block.data))
        case schema.EmbeddedResourceContentBlock(resource=resource):
            if mention := _mention(resource.uri, root):
                return mention
            if isinstance(resource, schema.TextResourceContents):
                return f"\n{resource.uri}:\n{fenced(resource.text, '')}\n"
            return pasted_image(session, _decoded(resource.blob))
    raise SpineError("spine-tui takes text, files and images, but no sound.")


def _mention(uri: str, root: Path) -> str:
    try:
        parts = urlsplit(uri)
        path = Path(os.path.realpath(unquote(parts.path)))
    except ValueError:
        return ""
    if parts.scheme != "file" or not path.is_relative_to(root):
        return ""
    lines = "-".join(re.findall(r"\d+", parts.fragment)[:2])  # a selection, as `#L10:20`
    name = path.relative_to(root).as_posix()
    return f"{name}/" if path.is_dir() else f"@{name}" + f" (lines {lines})" * bool(lines)


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode(data)
    except (binascii.Error, ValueError):
        raise SpineError("The attachment is not valid base64. Attach it again.") from None


def mcp_servers_of(offered: Sequence[object]) -> tuple[dict[str, McpServer], list[str]]:
    """Those that can be used, and the names of the rest."""
    servers, unusable = {}, []
    for server in offered:
        name, fields = str(getattr(server, "name", "")), dict[str, object]()
        if isinstance(server, schema.McpServerStdio):
            env = {variable.name: variable.value for variable in server.env}
            fields = {"command": server.command, "args": server.args, "env": env}
        elif isinstance(server, schema.HttpMcpServer):
            fields = {"url": server.url, "headers": {h.name: h.value for h in server.headers}}
        try:
            servers[re.sub(r"[^\w.-]", "_", name)] = McpServer.model_validate(fields)
        except ValidationError:
            unusable.append(name)
    return servers, unusable

"""Tools from the user's MCP servers. Their effects are what the config declares, and no more."""

import asyncio
import json
import os
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spine_tui.events import recorded as ev
from spine_tui.events.live import Notice
from spine_tui.events.log import Journal
from spine_tui.events.vocabulary import Scope
from spine_tui.llm.provider import Tool
from spine_tui.policy.effects import Effect
from spine_tui.policy.permissions import rule_on_foreign_tool
from spine_tui.settings.resolve import expand_variables
from spine_tui.settings.schema import McpServer
from spine_tui.tools.access import Access
from spine_tui.tools.effects import Call, perform
from spine_tui.tools.specs import ToolError
from spine_tui.tools.unmasking import objection_to_call

if TYPE_CHECKING:
    from mcp import Client

_DESCRIPTION_CHARACTERS = 300
_NAME_CHARACTERS = 64
_MAX_PAGES = 20


@dataclass(frozen=True)
class _Offered:
    server: str
    name: str
    tool: Tool
    client: "Client"


class McpTools:
    """Servers start when their tools are first wanted, and end with the session."""

    def __init__(self, servers: Mapping[str, McpServer], folder: Path) -> None:
        self._servers = servers
        self._folder = folder
        self._offered: dict[str, _Offered] = {}
        self._holders: dict[str, tuple[asyncio.Task[None], asyncio.Future[str | None]]] = {}
        self._closing = asyncio.Event()

    async def tools(self, journal: Journal) -> list[Tool]:
        for name in self._servers.keys() - self._holders.keys():
            ready = asyncio.get_running_loop().create_future()
            self._holders[name] = asyncio.create_task(self._hold(name, ready)), ready
        for name, (_, ready) in self._holders.items():
            if problem := await asyncio.shield(ready):
                journal.emit(Notice(text=f"Going on without the MCP server {name}: {problem}"))
        return [self._offered[name].tool for name in sorted(self._offered)]

    async def call(
        self,
        journal: Journal,
        access: Access,
        name: str,
        arguments: dict[str, Any],
        only_reads: bool,
    ) -> str:
        offered = self._offered[name]
        subject = f"mcp {offered.server} {offered.name}"
        allowed = (*access.rules.allow, *access.approvals.current().patterns)
        manifest = self._servers[offered.server].manifest()
        ruling = rule_on_foreign_tool(
            manifest, offered.name, subject, access.posture, allowed, access.rules.deny
        )
        if only_reads and ruling.effect is not Effect.READ:
            raise ToolError(f"This request asks only for an answer, and {name} may change things.")
        command = f"{subject} {json.dumps(arguments, ensure_ascii=False)}"
        if objection := objection_to_call(command):
            raise ToolError(objection)
        scopes: tuple[Scope, ...] = ("once", "task", "always") if ruling.grantable else ("once",)
        permission = ev.Permission(
            command=command, is_check=False, patterns=(f"{subject} *",), scopes=scopes
        )
        fields: dict[str, Any] = {
            "server": offered.server,
            "tool": offered.name,
            "arguments": arguments,
        }
        call = Call(f"mcp:{ruling.effect}", fields, command, access.posture, ruling, permission)
        async with perform(journal, call) as outcome:
            try:
                result = await offered.client.call_tool(offered.name, arguments)
            except Exception as error:  # the SDK's errors share no base class
                raise ToolError(
                    f"The MCP server {offered.server} failed: {_cause(error)}"
                ) from None
            texts = (getattr(part, "text", f"[{part.type}]") for part in result.content)
            outcome.output = "\n".join(texts) or json.dumps(result.structured_content)
            if result.is_error:
                raise ToolError(outcome.output)
            return outcome.output

    async def aclose(self) -> None:
        self._closing.set()
        for holder, ready in self._holders.values():
            if not ready.done():
                holder.cancel()
            await asyncio.wait([holder])

    async def _hold(self, name: str, ready: "asyncio.Future[str | None]") -> None:
        """A client must be left in the task that entered it."""
        try:
            async with (
                asyncio.timeout(self._servers[name].timeout) as limit,
                AsyncExitStack() as exits,
            ):
                client = await self._connect(self._servers[name], exits)
                await self._list(name, client)
                limit.reschedule(None)
                ready.set_result(None)
                await self._closing.wait()
        except Exception as error:
            if not ready.done():
                ready.set_result(_cause(error))

    async def _connect(self, server: McpServer, exits: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        def expanded(values: Mapping[str, str]) -> dict[str, str]:
            return {key: expand_variables(value) or "" for key, value in values.items()}

        if server.command:
            program = StdioServerParameters(
                command=expand_variables(server.command) or "",
                args=[expand_variables(word) or "" for word in server.args],
                env=expanded(server.env),
                cwd=self._folder,
            )
            noise = exits.enter_context(Path(os.devnull).open("w"))  # noqa: SIM115
            transport = stdio_client(program, errlog=noise)
        else:
            http = httpx2.AsyncClient(headers=expanded(server.headers), timeout=server.timeout)
            await exits.enter_async_context(http)
            transport = streamable_http_client(expand_variables(server.url) or "", http_client=http)
        return await exits.enter_async_context(
            Client(transport, read_timeout_seconds=server.timeout)
        )

    async def _list(self, server: str, client: "Client") -> None:
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for found in page.tools:
                name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{found.name}")[:_NAME_CHARACTERS]
                tool = Tool(
                    name, (found.description or "")[:_DESCRIPTION_CHARACTERS], found.input_schema
                )
                self._offered.setdefault(name, _Offered(server, found.name, tool, client))
            if not (cursor := page.next_cursor):
                return


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return str(error) or repr(error)

"""The protocol's methods. Each of its sessions is one conversation in one project."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from typing import Any, cast

import acp
from acp import RequestError, schema
from acp.connection import StreamDirection, StreamEvent

from spine_tui.acp.chat import Chat
from spine_tui.acp.incoming import Block, mcp_servers_of
from spine_tui.cancellation import uninterrupted
from spine_tui.errors import SpineError
from spine_tui.service.history.conversations import conversations
from spine_tui.service.options import Options
from spine_tui.service.session import Session

_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603
_LISTED = 100


async def serve(options: Options, writer: Any = None, reader: Any = None) -> None:
    """On stdin and stdout, unless streams are given. Ends when the editor closes them."""
    agent = Agent(options)
    try:
        await acp.run_agent(cast(acp.Agent, agent), writer, reader, observers=[agent.on_message])
    finally:
        await uninterrupted(agent.aclose())


class Agent:
    _editor: acp.Client

    def __init__(self, options: Options) -> None:
        self._options = options
        self._chats: dict[str, Chat] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def on_message(self, event: StreamEvent) -> None:
        """An editor drops updates for a session until it has been told that session's id."""
        result = event.message.get("result")
        is_ours = event.direction is StreamDirection.OUTGOING and isinstance(result, dict)
        if is_ours and result and (chat := self._chats.get(result.get("sessionId"))):
            await chat.offer_commands()

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="spine-tui", version=version("spine-tui")),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
                ),
            ),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _reported():
            chat = await self._open(token_hex(4), cwd, mcp_servers)
        return schema.NewSessionResponse(session_id=chat.id, modes=chat.modes)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        was_open = session_id in self._chats
        await self.close_session(session_id)
        with _reported():
            chat = await self._open(session_id, cwd, mcp_servers)
            if not (await chat.replay() or was_open):
                await self.close_session(session_id)
                raise RequestError.session_not_found(session_id)
        await chat.offer_commands()
        return schema.LoadSessionResponse(modes=chat.modes)

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        """Each project has its own ledger, so with no `cwd` these are the current folder's."""
        with _reported():
            async with Session.open(self._in(cwd or str(Path.cwd())), lambda _: None) as session:
                found = await conversations(await session.log()) if session.has_ledger else []
        folder = cwd or str(session.project.root)
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=each.turns[0].work_id,
                    cwd=folder,
                    title=each.title,
                    updated_at=each.turns[-1].at,
                )
                for each in found[:_LISTED]
            ]
        )

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        if chat := self._chats.pop(session_id, None):
            await chat.aclose()
        return schema.CloseSessionResponse()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        with _reported(_INVALID_PARAMS):
            self._chat(session_id).set_mode(mode_id)
        return schema.SetSessionModeResponse()

    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        chat = self._chat(session_id)

        async def make_room() -> None:
            """An editor keeps many conversations open, and each would hold a model in memory."""
            for other in [*self._chats.values()]:
                await other.rest()

        is_whole = await chat.take_turn(prompt, make_room)
        return schema.PromptResponse(stop_reason="end_turn" if is_whole else "cancelled")

    async def cancel(self, session_id: str, **_: Any) -> None:
        if chat := self._chats.get(session_id):
            chat.cancel()

    async def aclose(self) -> None:
        await asyncio.gather(*map(self.close_session, [*self._chats]))

    def _chat(self, session_id: str) -> Chat:
        if session_id not in self._chats:
            raise RequestError.session_not_found(session_id)
        return self._chats[session_id]

    def _in(self, cwd: str) -> Options:
        if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
            raise RequestError(_INVALID_PARAMS, f"{cwd} is not the full path of a folder.")
        return replace(self._options, folder=Path(cwd))

    async def _open(self, session_id: str, cwd: str, offered: Sequence[object] | None) -> Chat:
        async with AsyncExitStack() as exits:
            chat = Chat(session_id, self._editor)
            exits.push_async_callback(chat.aclose)
            await chat.open(self._in(cwd), *mcp_servers_of(offered or ()))
            exits.pop_all()
        self._chats[session_id] = chat
        return chat


@contextmanager
def _reported(code: int = _INTERNAL_ERROR) -> Iterator[None]:
    """Editors show an error's message, and seldom its data."""
    try:
        yield
    except (SpineError, OSError) as error:
        raise RequestError(code, str(error)) from error

"""The live feed. Each client reads the ledger from its own place, so a slow one stalls none."""

import asyncio
import json
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from spine_tui.errors import SpineError
from spine_tui.server.errors import as_api_error
from spine_tui.server.runs import NewRun, start_run
from spine_tui.server.state import Served, Server

router = APIRouter()
_PAGE = 50
_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 60  # with a client that has stopped reading


@router.websocket("/ws")
async def feed(
    socket: WebSocket, server: Served, after: Annotated[str | None, Query(max_length=200)] = None
) -> None:
    """`after` is the `seq` or the `id` of the last event that the client has."""
    log = server.queue.log
    if after is not None and after.isascii() and after.isdecimal():
        cursor = min(int(after), 2**62)
    elif known := await log.event(after) if after else None:
        cursor = known.seq
    elif after:
        await socket.close(1008, "There is no such event.")
        return
    else:
        cursor = max((event.seq for event in await log.events(last=1)), default=0)
    await socket.accept()
    sides = [*map(asyncio.create_task, (_tell(socket, server, cursor), _hear(socket, server)))]
    try:
        await asyncio.wait(sides, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for side in sides:
            side.cancel()
        await asyncio.gather(*sides, return_exceptions=True)


async def _tell(socket: WebSocket, server: Server, cursor: int) -> None:
    while True:
        events = await server.queue.log.events_after(cursor, _PAGE)
        for event in events:
            await asyncio.wait_for(socket.send_text(event.model_dump_json()), _PATIENCE_SECONDS)
            cursor = event.seq
        await asyncio.sleep(0 if events else _POLL_SECONDS)


async def _hear(socket: WebSocket, server: Server) -> None:
    with suppress(WebSocketDisconnect):
        while (message := await socket.receive())["type"] == "websocket.receive":
            try:
                server.guard.count("run")
                body = NewRun.model_validate_json(message.get("text") or message.get("bytes") or "")
                reply = {"event": "submitted", **await start_run(body, server)}
            except ValidationError as error:
                problem = error.errors()[0]["msg"]
                reply = {"event": "error", "error": problem, "code": "INVALID_FIELD"}
            except SpineError as error:
                reply = {"event": "error", **as_api_error(error).body}
            await socket.send_text(json.dumps(reply))

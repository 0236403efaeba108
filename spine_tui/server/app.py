"""The HTTP front end: routes over the queue, with a worker beside them."""

import asyncio
import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer

from spine_tui.cancellation import uninterrupted
from spine_tui.server import feed, github, health, invoke, runs
from spine_tui.server.access import MAX_BODY_BYTES, Gatekeeper
from spine_tui.server.errors import Error, explain_errors
from spine_tui.server.state import Server
from spine_tui.service.queue.worker import Worker

_SHUTDOWN_SECONDS = 2


def build(server: Server) -> FastAPI:
    # The documentation pages are off, since they load scripts from another host.
    app = FastAPI(
        title="spine-tui",
        version=version("spine-tui"),
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Error, "description": "Refused"}},
    )
    app.state.server = server
    documented = [Security(HTTPBearer(auto_error=False))]  # the gatekeeper does the checking
    for router in (runs.router, invoke.router, github.router):
        app.include_router(router, prefix="/api", dependencies=documented)
    app.include_router(health.router, prefix="/api")
    app.include_router(feed.router, prefix="/api")
    app.include_router(health.router, include_in_schema=False)
    app.add_middleware(Gatekeeper, guard=server.guard)
    explain_errors(app)
    return app


async def serve(server: Server, listening: socket.socket) -> None:
    config = uvicorn.Config(
        build(server),
        log_level="warning",
        access_log=False,  # a WebSocket's token may be in its address
        ws_max_size=MAX_BODY_BYTES,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    web = uvicorn.Server(config)
    working = asyncio.create_task(Worker(server.queue).run())
    serving = asyncio.create_task(web.serve([listening]))
    try:
        await asyncio.shield(serving)
    finally:  # connections are closed in order, not cancelled
        web.should_exit = True
        working.cancel()
        await uninterrupted(asyncio.wait([working, serving]))

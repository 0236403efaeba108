"""The routes that need no token. They say nothing of the project or its work."""

import time
from importlib.metadata import version

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, generate_latest

from spine_tui.events import recorded as ev
from spine_tui.events.live import Event
from spine_tui.server.state import Json, Served

router = APIRouter()
_QUEUE = Gauge("spine_queue_items", "Items in the queue.", ["state"])
_RUNS = Counter("spine_runs", "Runs that this process has ended.", ["status"])
_TOKENS = Counter("spine_tokens", "Tokens that this process has used.", ["kind"])


def count(event: Event) -> None:
    if isinstance(event, ev.Report):
        _RUNS.labels(event.status).inc()
    elif isinstance(event, ev.ModelReplied):
        for kind, tokens in vars(event.usage).items():
            _TOKENS.labels(kind).inc(tokens)


@router.get("/health")
@router.get("/healthz")
async def health(server: Served) -> Json:
    uptime = round(time.monotonic() - server.started, 1)
    return {"status": "ok", "uptime": uptime, "persistence": "sqlite"}


@router.get("/readyz")
async def ready(server: Served) -> Json:
    await server.queue.table.counts()  # 503 if the ledger cannot be read
    return {"status": "ready"}


@router.get("/version")
async def show_version() -> Json:
    return {"version": version("spine-tui")}


@router.get("/metrics", response_class=Response)
async def metrics(server: Served) -> Response:
    for state, items in (await server.queue.table.counts()).items():
        _QUEUE.labels(state).set(items)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@router.get("/providers/readiness")
async def providers(server: Served) -> Json:
    """Whether a model is chosen. `spine-tui doctor` tries it."""
    return {"ready": server.queue.session.model is not None}

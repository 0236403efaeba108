"""Work that other systems start: events, their retries, and idempotency keys."""

import hashlib
import json
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Header, Response
from pydantic import Field, JsonValue

from spine_tui.errors import SpineError
from spine_tui.events.nodes import now
from spine_tui.server.errors import ApiError, as_api_error, rate_limited
from spine_tui.server.state import (
    DAY,
    Body,
    Json,
    Limit,
    Name,
    Offset,
    Served,
    Server,
    ShortInstruction,
)

router = APIRouter()
_MAX_BATCH = 20
_MAX_RETRIES = 5
_RETRY_GAP_SECONDS = 60
_EVENTS_KEPT = 5000
_METADATA_BYTES = 10_000
Key = Annotated[str | None, Header(alias="X-Idempotency-Key", max_length=200)]


class Invocation(Body):
    instruction: ShortInstruction
    source: Name = "api"
    event_type: Name = "invoke"
    metadata: dict[str, JsonValue] = Field(default_factory=dict)


class Batch(Body):
    items: Annotated[list[Invocation], Field(min_length=1, max_length=_MAX_BATCH)]


class Retries(Body):
    event_ids: Annotated[list[Name], Field(min_length=1, max_length=_MAX_BATCH)]
    dry_run: bool = False


async def record_event(
    server: Server, run_id: str, source: str, kind: str, **more: JsonValue
) -> Json:
    ids = {"eventId": secrets.token_hex(8), "runId": run_id, "correlationId": secrets.token_hex(8)}
    event = {**ids, "source": source, "eventType": kind, "receivedAt": now(), "retries": 0, **more}
    events = server.queue.records("event")
    await events.put(ids["eventId"], event)
    await events.keep_newest(_EVENTS_KEPT)
    return ids | {"status": "accepted"}


@router.post("/invoke")
async def invoke(body: Invocation, server: Served, response: Response, key: Key = None) -> Json:
    return await _once(server, key, body, response, lambda: _start(server, body))


@router.post("/invoke/batch")
async def invoke_batch(body: Batch, server: Served, response: Response, key: Key = None) -> Json:
    async def start_all() -> Json:
        results = [await _or_its_error(_start(server, item)) for item in body.items]
        return {"results": results, "total": len(results)}

    return await _once(server, key, body, response, start_all)


@router.get("/invoke/events")
async def list_events(server: Served, limit: Limit = 50, offset: Offset = 0) -> list[Json]:
    return [*await server.queue.records("event").newest(limit, offset)]


@router.post("/invoke/events/retry-batch")
async def retry_batch(body: Retries, server: Served) -> Json:
    results = [await _or_its_error(_retry(server, name, body.dry_run)) for name in body.event_ids]
    return {"results": results, "total": len(results), "dryRun": body.dry_run}


@router.post("/invoke/events/{event_id}/retry")
async def retry(event_id: str, server: Served) -> Json:
    return await _retry(server, event_id, dry_run=False)


async def _start(server: Server, body: Invocation) -> Json:
    try:
        size = len(json.dumps(body.metadata, ensure_ascii=False, allow_nan=False).encode())
    except ValueError:
        size = None
    if size is None or size > _METADATA_BYTES:
        text = f"metadata: plain JSON of {_METADATA_BYTES:,} bytes at most."
        raise ApiError(400, "INVALID_FIELD", text)
    run_id = await server.queue.add(body.instruction)
    return await record_event(server, run_id, body.source, body.event_type, metadata=body.metadata)


async def _retry(server: Server, event_id: str, dry_run: bool) -> Json:
    events = server.queue.records("event")
    async with server.one_at_a_time:
        if (event := await events.get(event_id)) is None:
            raise ApiError(404, "NOT_FOUND", "There is no such event.")
        # A retry of a retry counts against the first event, or the limit would mean nothing.
        first = await events.get(event.get("retryOf", "")) or event
        wait = first.get("retriedAt", 0) + _RETRY_GAP_SECONDS - time.time()
        if first["retries"] >= _MAX_RETRIES or wait > 0:
            text = f"An event may be retried {_MAX_RETRIES} times, {_RETRY_GAP_SECONDS} s apart."
            raise rate_limited(text, wait)
        if dry_run:
            return {"retryOf": first["eventId"], "status": "would_retry"}
        run_id = await server.queue.add_again(first["runId"])
        retried = {"retries": first["retries"] + 1, "retriedAt": time.time()}
        await events.put(first["eventId"], first | retried)
    await server.audit(f"retried event {event_id}")
    link = {"retryOf": first["eventId"], "correlationId": first["correlationId"]}
    return await record_event(server, run_id, first["source"], first["eventType"], **link) | link


async def _or_its_error(attempt: Awaitable[Json]) -> Json:
    try:
        return await attempt
    except SpineError as error:
        return {"status": "rejected", **as_api_error(error).body}


async def _once(
    server: Server,
    key: str | None,
    body: Body,
    response: Response,
    act: Callable[[], Awaitable[Json]],
) -> Json:
    if not key:
        return await act()
    keys = server.queue.records("idempotency", DAY)
    digest = hashlib.sha256(json.dumps(body.model_dump(), sort_keys=True).encode()).hexdigest()
    async with server.one_at_a_time:
        if (earlier := await keys.get(key)) is None:
            await keys.put_if_new(key, {"digest": digest, "reply": (reply := await act())})
            return reply
    if earlier["digest"] != digest:
        raise ApiError(409, "IDEMPOTENT_REPLAY", "That key was used with a different body.")
    response.headers["X-Idempotency-Replayed"] = "true"
    return dict(earlier["reply"])

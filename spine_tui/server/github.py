"""GitHub's webhook, and the dead letters of deliveries that failed."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import APIRouter, Request
from pydantic import BaseModel, ValidationError

from spine_tui.errors import SpineError
from spine_tui.events.nodes import now
from spine_tui.ledger.tables import Records
from spine_tui.server.comments import Command, command_in
from spine_tui.server.errors import ApiError, as_api_error
from spine_tui.server.invoke import record_event
from spine_tui.server.state import DAY, Json, Limit, Offset, Served, Server
from spine_tui.service.queue.queue import NoSuchItemError

router = APIRouter()
_COMMENTS = ("issue_comment", "pull_request_review_comment")
_PRIVATE_HEADER = re.compile("authorization|signature|cookie|api-key|token")
_LETTERS_KEPT = 500
_UNSIGNED_KEPT = 50  # apart, so that strangers cannot push the real ones out
_UNSIGNED_BYTES = 2000


class _Sender(BaseModel):
    login: str
    type: str = "User"


class _Comment(BaseModel):
    id: int = 0
    body: str
    author_association: str = ""
    in_reply_to_id: int | None = None
    path: str | None = None


class _Subject(BaseModel):
    number: int


class _Repository(BaseModel):
    full_name: str = ""


class _Delivery(BaseModel):
    action: str
    sender: _Sender
    comment: _Comment
    issue: _Subject | None = None
    pull_request: _Subject | None = None
    repository: _Repository = _Repository()


@dataclass(eq=False)
class _DeadLetterError(ApiError):
    reason: str = "unknown"


@router.post("/github/webhook")
async def webhook(request: Request, server: Served) -> Json:
    github = server.queue.session.settings.github
    if not (server.webhook_secret and (github.allowed_senders or github.allowed_associations)):
        raise NoSuchItemError("Webhooks are off until there is a secret and an allow list.")
    body, headers = await request.body(), request.headers
    expected = f"sha256={hmac.digest(server.webhook_secret.encode(), body, 'sha256').hex()}"
    given = headers.get("x-hub-signature-256", "")
    try:
        if not hmac.compare_digest(expected.encode(), given.encode()):
            server.guard.count("unsigned")
            body, text = body[:_UNSIGNED_BYTES], "The signature does not match."
            raise _DeadLetterError(401, "SIGNATURE_INVALID", text, reason="signature_invalid")
        return await _deliver(server, body, headers)
    except _DeadLetterError as refusal:
        await _keep_letter(server, body, headers, refusal)
        raise


@router.get("/dead-letter")
async def list_letters(server: Served, limit: Limit = 50, offset: Offset = 0) -> list[Json]:
    letters = [letter for box in _boxes(server) for letter in await box.newest(limit + offset)]
    return sorted(letters, key=lambda letter: letter["receivedAt"], reverse=True)[offset:][:limit]


@router.get("/dead-letter/{letter_id}")
async def show_letter(letter_id: str, server: Served) -> Json:
    for box in _boxes(server):
        if letter := await box.get(letter_id):
            return dict(letter)
    raise NoSuchItemError("There is no such dead letter.")


@router.post("/dead-letter/{letter_id}/replay")
async def replay_letter(letter_id: str, server: Served) -> Json:
    """Through the same checks as a delivery. It is removed only once it is accepted."""
    letter = await show_letter(letter_id, server)
    if not letter["replayable"]:
        raise ApiError(400, "NOT_REPLAYABLE", "A delivery with a bad signature is never replayed.")
    await server.audit(f"replayed dead letter {letter_id}")
    result = await _deliver(server, letter["payload"].encode(), letter["headers"])
    if result["status"] in ("accepted", "duplicate"):
        await _boxes(server)[0].delete(letter_id)
    return result


@router.delete("/dead-letter")
async def clear_letters(server: Served) -> Json:
    await server.audit("cleared the dead letters")
    return {"cleared": sum([await box.delete(None) for box in _boxes(server)])}


async def _deliver(server: Server, body: bytes, headers: Mapping[str, str]) -> Json:
    deliveries = server.queue.records("delivery", DAY)
    # The delivery's id is not signed, so the body's own hash counts as one too.
    keys = [*filter(None, [headers.get("x-github-delivery")]), hashlib.sha256(body).hexdigest()]
    async with server.one_at_a_time:
        if any([await deliveries.get(key) for key in keys]):
            return {"status": "duplicate"}
        result = await _accept(server, body, headers.get("x-github-event", ""))
        for key in keys if result["status"] == "accepted" else keys[:-1]:
            await deliveries.put_if_new(key, True)
        return result


async def _accept(server: Server, body: bytes, kind: str) -> Json:
    github = server.queue.session.settings.github
    if kind == "ping":
        return {"status": "ignored"}
    delivery = _read(body, kind)
    sender, comment = delivery.sender, delivery.comment
    login, role = sender.login.lower(), comment.author_association.lower()
    if sender.type == "Bot" or login.endswith("[bot]") or login == github.own_login.lower():
        return {"status": "skipped", "code": "BOT_SENDER_SKIPPED"}
    command = command_in(comment.body, github.prefix)
    by_name = login in map(str.lower, github.allowed_senders)
    if not (by_name or role in map(str.lower, github.allowed_associations)):
        refusal = _DeadLetterError if command else ApiError
        raise refusal(403, "WEBHOOK_SENDER_DENIED", "The sender is on neither allow list.")
    if command is None or delivery.action != "created":
        return {"status": "ignored", "code": "COMMAND_PREFIX_MISSING"}
    if not command.text:
        text = "The command says nothing."
        raise _DeadLetterError(400, "MISSING_FIELD", text, reason="command_parse_error")
    try:
        run_id = await _start(server, delivery, command)
    except SpineError as error:
        raise _DeadLetterError(**vars(as_api_error(error))) from error
    return await record_event(server, run_id, "github", kind, sender=sender.login)


def _read(body: bytes, kind: str) -> _Delivery:
    if kind not in _COMMENTS:
        text = f"Only {' and '.join(_COMMENTS)} are read."
        raise _DeadLetterError(400, "UNSUPPORTED_EVENT", text, reason="unsupported_event")
    try:
        return _Delivery.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        text = f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}"
        if first["type"] == "json_invalid":
            raise _DeadLetterError(400, "INVALID_FIELD", text, reason="parse_error") from None
        raise _DeadLetterError(400, "MISSING_FIELD", text, reason="missing_fields") from None


async def _start(server: Server, delivery: _Delivery, command: Command) -> str:
    queue, comment = server.queue, delivery.comment
    subject = delivery.issue or delivery.pull_request
    review = f"review {comment.in_reply_to_id or comment.id}"
    thread = review if comment.path else subject and subject.number
    key, threads = f"{delivery.repository.full_name} {thread}", queue.records("thread")
    # Only the allowed sender's own words become the task: anyone can write an issue.
    text = command.text + f"\n(About {comment.path})" * bool(comment.path)
    try:
        run_id = await queue.follow_up(await threads.get(key) or "", text, command.mode)
    except NoSuchItemError:
        run_id = await queue.add(text, command.mode)
    await threads.put(key, run_id)
    return run_id


def _boxes(server: Server) -> tuple[Records, Records]:
    return server.queue.records("dead letter"), server.queue.records("unsigned letter")


async def _keep_letter(
    server: Server, body: bytes, headers: Mapping[str, str], refusal: _DeadLetterError
) -> None:
    signed = refusal.reason != "signature_invalid"
    letter: Json = {
        "id": secrets.token_hex(8),
        "receivedAt": now(),
        "reason": refusal.text,
        "reasonCode": refusal.reason,
        "webhookDeliveryId": headers.get("x-github-delivery"),
        "webhookEventType": headers.get("x-github-event"),
        "payload": body.decode(errors="replace"),
        "headers": {k: v for k, v in headers.items() if not _PRIVATE_HEADER.search(k)},
        "replayable": signed,
    }
    box = _boxes(server)[not signed]
    await box.put(letter["id"], letter)
    await box.keep_newest(_LETTERS_KEPT if signed else _UNSIGNED_KEPT)

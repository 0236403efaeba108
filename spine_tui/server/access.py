"""Who may call, how often, and with how much. All of it is settled before a body is parsed."""

import hmac
import re
import time

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spine_tui.server.errors import ApiError, rate_limited

MAX_BODY_BYTES = 1024 * 1024
WEBHOOK = "/api/github/webhook"
_OPEN = re.compile(r"(/api)?/(healthz?|readyz|version|metrics|providers/readiness|openapi\.json)")
_INVOKING = re.compile(
    r"/api/(invoke(/batch|/events/(retry-batch|[^/]+/retry))?|dead-letter/[^/]+/replay)"
)
_PER_MINUTE = {"run": 30, "followup": 120, "write": 60, "unsigned": 30}


class Guard:
    def __init__(self, token: str, invoke_token: str | None = None) -> None:
        self._token, self._invoke_token = token, invoke_token
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def admit(self, connection: HTTPConnection, method: str) -> None:
        path = connection.scope["path"]
        if _OPEN.fullmatch(path) or path == WEBHOOK:  # the webhook has a signature instead
            return
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            # A browser cannot set a header on a WebSocket.
            given = connection.query_params.get("token", "") if method == "WEBSOCKET" else ""
        invokes = method == "POST" and _INVOKING.fullmatch(path)
        accepted = filter(None, (self._token, self._invoke_token if invokes else None))
        if not any(hmac.compare_digest(key.encode(), given.strip().encode()) for key in accepted):
            text = "Send the server's token as `Authorization: Bearer TOKEN`."
            raise ApiError(401, "AUTH_FAILED", text, headers={"WWW-Authenticate": "Bearer"})
        if method in ("POST", "DELETE"):
            kind = "followup" if path.endswith("/followup") else "write"
            self.count("run" if path == "/api/run" else kind)

    def count(self, kind: str) -> None:
        limit = RateLimitItemPerMinute(_PER_MINUTE[kind])
        if not self._limiter.hit(limit, kind):
            wait = self._limiter.get_window_stats(limit, kind).reset_time - time.time()
            raise rate_limited(f"The limit is {limit.amount} such requests a minute.", wait)


class Gatekeeper:
    def __init__(self, app: ASGIApp, guard: Guard) -> None:
        self._app = app
        self._guard = guard

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] != "lifespan":
                self._guard.admit(HTTPConnection(scope), scope.get("method", "WEBSOCKET"))
            if scope["type"] == "http":
                receive = await _read_whole(receive)
        except ApiError as refusal:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                await refusal.response(scope, receive, send)
            return
        await self._app(scope, receive, send)


async def _read_whole(receive: Receive) -> Receive:
    """Counted as it arrives, since a chunked body states no length."""
    body, more = bytearray(), True
    while more:
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > MAX_BODY_BYTES:
            raise ApiError(413, "INVALID_FIELD", f"A body may be {MAX_BODY_BYTES:,} bytes at most.")
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again

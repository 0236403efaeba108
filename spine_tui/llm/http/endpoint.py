"""A model server's HTTP API, with every failure turned into advice."""

import asyncio
import ipaddress
import json
import math
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from functools import cached_property
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from spine_tui.llm import debug
from spine_tui.llm.http.retrying import LostConnectionError, StallError, TransientError
from spine_tui.llm.provider import ContextOverflowError, CredentialsError, ModelError

END_OF_STREAM = {"type": "[DONE]"}
IN_STREAM = 200  # the status of an error that arrives after the reply has begun
STALLS_TO_LOAD = 3
TOKENS_PER_STALL = 500  # by default, allows as few as 4 tokens a second

_DEFAULT_STALL_SECONDS = 120.0
_CONNECT_SECONDS = 10
_HOSTED_CONCURRENCY = 4
_MAX_MESSAGE_BYTES = 32 << 20
_MAX_REASON_CHARACTERS = 400
_TRANSIENT = (408, 429, 502, 503, 504, 520, 521, 522, 523, 524, 529)  # 52x: a CDN's own
_FAULT = 500
_NESTED_CAUSES = 3
_LOCAL_NAMES = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")
_CLOUD = re.compile(r"[:-]cloud(:latest)?$", re.IGNORECASE)  # Ollama passes these on to its host
_NO_DATA = (b":", b"event:", b"id:", b"retry:")  # the other lines of server-sent events
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|prompt is too long|maximum model length", re.IGNORECASE
)
M = TypeVar("M", bound=BaseModel)


class RefusedError(ModelError):
    """The server turned this request down; another may still suit it."""

    def __init__(self, text: str, reason: str = "", status: int = IN_STREAM) -> None:
        super().__init__(text)
        self.reason = reason  # its own words
        self.status = status


class FaultError(RefusedError, TransientError):
    """HTTP 500. From a host it tends to pass, but servers also use it to turn a request down."""

    retries = 3


class Endpoint:
    """Subclasses word the advice for their kind of server."""

    kind = "the model server"
    address_setting = "the provider's base_url"
    key_setting = "the provider's api_key"
    how_to_start = "Start it"
    how_to_find_models = "Check the name"
    faults_pass = True  # whether an HTTP 500 is worth another try

    def __init__(self, url: str, model: str, api_key: str | None, seconds: float = 0) -> None:
        """`seconds` replaces SPINE_STALL_TIMEOUT."""
        self.url = url
        self.model = model
        self.is_local = is_local(httpx.URL(url).host)
        self.is_hosted = not _is_this_machine(httpx.URL(url).host) or bool(_CLOUD.search(model))
        self.usual_concurrency = 1 if self.is_local else _HOSTED_CONCURRENCY
        self._stall_seconds = seconds or _stall_seconds()
        self._how_to_wait = "" if seconds else ", or raise SPINE_STALL_TIMEOUT"
        self._key = (api_key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise CredentialsError(
                "The API key has characters that a key cannot have. Copy it again."
            )
        debug.keep_secret(self._key)

    async def fetch(
        self, path: str, body: Mapping[str, Any] | None = None, patience: float = 1
    ) -> dict[str, Any]:
        """One JSON object, by GET when there is no body."""
        wait = self._stall_seconds * patience
        with self._explained(wait):
            async with asyncio.timeout(wait), aclosing(self._bytes(path, body)) as pieces:
                return self._parse(await self._whole(pieces))

    async def ask(
        self, path: str, shape: type[M], body: Mapping[str, Any] | None = None, patience: float = 1
    ) -> M:
        return self.read(shape, await self.fetch(path, body, patience))

    async def described(
        self, path: str, shape: type[M], body: Mapping[str, Any] | None = None, patience: float = 1
    ) -> M:
        """The defaults, if the server does not offer this page in this shape, or to this key."""
        try:
            return await self.ask(path, shape, body, patience)
        except (RefusedError, CredentialsError):
            return shape()

    async def stream(
        self, path: str, body: Mapping[str, Any], patience: float = 1, later_patience: float = 1
    ) -> AsyncGenerator[dict[str, Any], None]:
        """JSON lines or server-sent events. Patience is in stall timeouts."""
        wait = self._stall_seconds * patience
        async with aclosing(self._lines(path, body)) as lines:
            while True:
                with self._explained(wait):
                    async with asyncio.timeout(wait):
                        chunk = await self._next_chunk(lines)
                if chunk is None:
                    return
                if self._starts_reply(chunk):
                    wait = self._stall_seconds * later_patience
                yield chunk

    def read(self, shape: type[M], chunk: Mapping[str, Any]) -> M:
        try:
            return shape.model_validate(chunk)
        except ValidationError as error:
            raise self._misshapen(error) from None

    def _starts_reply(self, chunk: Mapping[str, Any]) -> bool:
        """Some servers send an empty chunk before they read the prompt."""
        return True

    def _credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}

    def _status_of(self, error: Mapping[str, Any]) -> int:
        """Of an error inside a stream."""
        code = error.get("code")
        return code if isinstance(code, int) and code in (*_TRANSIENT, _FAULT) else IN_STREAM

    async def _next_chunk(self, lines: AsyncIterator[bytes]) -> dict[str, Any] | None:
        """Keep-alive lines are left out, so that they cannot hide a stall."""
        async for line in lines:
            data = line.removeprefix(b"data:").strip()
            if data and not line.startswith(_NO_DATA):
                chunk = END_OF_STREAM if data == b"[DONE]" else self._parse(data, line)
                if chunk.get("type") != "ping":
                    return chunk
        return None

    async def _lines(self, path: str, body: Mapping[str, Any]) -> AsyncGenerator[bytes, None]:
        # Not `aiter_lines`, which also splits at U+0085 and others that JSON leaves raw.
        line = bytearray()
        async with aclosing(self._bytes(path, body)) as pieces:
            async for piece in pieces:
                *ends, rest = piece.split(b"\n")
                for end in ends:
                    yield bytes(line + end) + b"\n"
                    line.clear()
                self._extend(line, rest)
        yield bytes(line)

    async def _bytes(
        self, path: str, body: Mapping[str, Any] | None
    ) -> AsyncGenerator[bytes, None]:
        # A connection per request: closing it is what makes a server stop working on a reply.
        headers = {"Content-Type": "application/json", **self._credentials()}
        client = httpx.AsyncClient(headers=headers, **self._connection)
        url = httpx.URL(f"{self.url}{path}")  # which also resolves `/../`
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        async with client, client.stream(method, url, content=content) as reply:
            await self._require_success(reply)
            async for piece in reply.aiter_bytes():
                yield piece

    @property
    def _connection(self) -> dict[str, Any]:
        """Settings for httpx, so that a request goes only where the user has said."""
        return {
            "trust_env": not self.is_local,  # proxies
            "follow_redirects": False,
            "timeout": httpx.Timeout(None, connect=_CONNECT_SECONDS),
            "verify": self._tls,
        }

    async def _require_success(self, reply: httpx.Response) -> None:
        if not reply.is_success:
            answer = _error_object(await self._whole(reply.aiter_bytes()))
            raise self._refusal(reply.status_code, answer, reply.headers.get("Retry-After"))

    async def _whole(self, pieces: AsyncIterator[bytes]) -> bytes:
        data = bytearray()
        async for piece in pieces:
            self._extend(data, piece)
        return bytes(data)

    def _extend(self, data: bytearray, piece: bytes) -> None:
        data += piece
        if len(data) > _MAX_MESSAGE_BYTES:
            raise self._stranger(f"a message of over {_MAX_MESSAGE_BYTES >> 20} MB")

    @cached_property
    def _tls(self) -> Any:
        # Reading the certificates takes longer than a short request, and plain HTTP needs none.
        return httpx.create_ssl_context() if self.url.startswith("https:") else False

    def _parse(self, data: bytes, line: bytes = b"\n") -> dict[str, Any]:
        chunk = _json_object(data)
        if chunk is None and data.startswith(b"{") and not line.endswith(b"\n"):
            raise self._lost("it closed in the middle of a line")
        if chunk is None:
            raise self._stranger("something other than JSON")
        if error := chunk.get("error"):
            raise self._refusal(
                self._status_of(error) if isinstance(error, dict) else IN_STREAM, chunk
            )
        return chunk

    @contextmanager
    def _explained(self, wait: float) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise StallError(
                f"{self._subject} sent nothing for {wait:g} seconds. Check that it is not "
                f"overloaded{self._how_to_wait}."
            ) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise self._unreachable(error) from None
        except httpx.HTTPError as error:
            raise self._lost(str(error) or type(error).__name__) from None

    @property
    def _subject(self) -> str:
        return f"{self.kind[0].upper()}{self.kind[1:]} at {self.url}"

    def _unreachable(self, error: httpx.HTTPError) -> ModelError:
        start = f"Cannot reach {self.kind} at {self.url}"
        if "[SSL" in str(error):
            return ModelError(
                f"{start} securely ({error}). Check the address's http or https, or name the "
                "server's certificate in SSL_CERT_FILE."
            )
        if self.is_local:
            return ModelError(
                f"{start}. {self.how_to_start}, or point {self.address_setting} at a live server."
            )
        cause = self._quoted(str(error) or type(error).__name__)
        return LostConnectionError(f"{start} ({cause}). Check the network and the address.")

    def _lost(self, cause: str) -> ModelError:
        return LostConnectionError(
            f"Lost the connection to {self.kind} at {self.url} ({self._quoted(cause)}). "
            "Check that it is still running, then try again."
        )

    def _refusal(
        self, status: int, answer: Mapping[str, Any], retry_after: str | None = None
    ) -> ModelError:
        reason = self._quoted(_reason(answer))
        said = f"HTTP {status}: {reason}" if reason else f"HTTP {status}"
        if status == 401 or (status == 403 and not reason):
            # Its own words are left out, since they tend to quote part of the key.
            problem = "refused the API key" if self._key else "wants an API key"
            return CredentialsError(
                f"{self._subject} {problem} (HTTP {status}). Check {self.key_setting}."
            )
        if status in (402, 403) or "insufficient_quota" in str(answer):
            return CredentialsError(
                f"{self._subject} refused access ({said}). Check the API key's rights and credit."
            )
        if status in _TRANSIENT:
            text = f"{self._subject} is busy or down ({said}). Try again later."
            return TransientError(text, _seconds(retry_after))
        if _OVERFLOW.search(reason) or status == 413:
            return ContextOverflowError(
                f"The prompt does not fit the window of {self.model} ({reason or said}). "
                "Narrow the task, or use a larger window."
            )
        if status == _FAULT and self.faults_pass:
            return FaultError(self._advice(status, reason or said), reason, status)
        return RefusedError(self._advice(status, reason), reason, status)

    def _advice(self, status: int, reason: str) -> str:
        if not reason:
            return str(self._stranger(f"HTTP {status}"))
        if status == 404 and "model" in reason.lower():
            return f"{self._subject} has no model '{self.model}'. {self.how_to_find_models}."
        if status == 404:
            return str(self._stranger(f"HTTP 404 ({reason})"))
        return (
            f"{self._subject} failed with {self.model}: {reason}. Try again, or use another model."
        )

    def _stranger(self, answer: str) -> ModelError:
        return RefusedError(
            f"{self.url} answered with {answer}. Check that {self.address_setting} points at "
            f"{self.kind}."
        )

    def _misshapen(self, error: ValidationError) -> ModelError:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        return self._stranger(f"JSON of another kind (in `{self._quoted(field)}`)")

    def _quoted(self, text: str) -> str:
        text = text.encode(errors="replace").decode()
        return " ".join(debug.without_secrets(text).split())[:_MAX_REASON_CHARACTERS].rstrip(".")


def is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_NAMES)


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def patience_to_read(prompt_tokens: int) -> float:
    return STALLS_TO_LOAD + prompt_tokens / TOKENS_PER_STALL


def _reason(answer: Mapping[str, Any], depth: int = _NESTED_CAUSES) -> str:
    error = answer.get("error") or answer.get("message") or answer.get("detail") or ""
    if not isinstance(error, dict):
        return str(error)
    reason, metadata = str(error.get("message") or error), error.get("metadata")
    # OpenRouter says only "Provider returned error", and keeps the provider's answer here.
    if depth and isinstance(metadata, dict) and (raw := metadata.get("raw")):
        text = raw if isinstance(raw, str) else json.dumps(raw)
        cause = _reason(_error_object(text.encode(errors="replace")), depth - 1)
        return f"{reason}: {cause or text}"
    return reason


def _error_object(data: bytes) -> dict[str, Any]:
    """Gemini puts its error in a list."""
    return _json_object(data.strip().removeprefix(b"[").removesuffix(b"]")) or {}


def _seconds(text: str | None) -> float:
    """NaN unless it is a number."""
    try:
        return float(text or "")
    except ValueError:
        return math.nan


def _stall_seconds() -> float:
    setting = os.environ.get("SPINE_STALL_TIMEOUT", "").strip()
    seconds = _seconds(setting) if setting else _DEFAULT_STALL_SECONDS
    if not seconds > 0:
        raise ModelError(f"SPINE_STALL_TIMEOUT is '{setting}'. Set it to a number of seconds.")
    return seconds


def _json_object(data: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None

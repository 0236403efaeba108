"""Ollama's native HTTP API for one model, with every failure turned into advice."""

import asyncio
import json
import math
import os
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx

from spine_tui.llm.provider import ContextOverflowError, ModelError, Progress

_DEFAULT_PORT = 11434
_DEFAULT_STALL_SECONDS = 120.0
_CONNECT_SECONDS = 10
_LOOPBACK = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_OVERFLOW_SIGNS = ("context length", "context size", "context window")


class OllamaServer:
    def __init__(self, model: str, base_url: str | None, api_key: str | None) -> None:
        if not model:
            raise ModelError("Name the model after `ollama:`. `ollama list` shows those you have.")
        self.model = model
        self.url = server_url(base_url or os.environ.get("OLLAMA_HOST", ""))
        self._stall_seconds = _stall_seconds()
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise ModelError("The API key has characters that a key cannot have. Copy it again.")
        self._headers = {"Content-Type": "application/json"}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key.strip()}"

    async def ask(self, path: str, body: dict[str, Any], patience: float = 1) -> dict[str, Any]:
        async with aclosing(self.stream(path, {**body, "stream": False}, patience)) as chunks:
            return await anext(chunks, {})

    async def stream(
        self, path: str, body: dict[str, Any], patience: float = 1
    ) -> AsyncGenerator[dict[str, Any], None]:
        """The first line may take `patience` stall timeouts; each later one, one."""
        wait = self._stall_seconds * patience
        try:
            async with aclosing(self._lines(path, body)) as lines:
                while line := await asyncio.wait_for(anext(lines, None), wait):
                    wait = self._stall_seconds
                    yield self._parse(line)
        except TimeoutError:
            raise ModelError(
                f"Ollama at {self.url} sent nothing for {wait:g} seconds. Check that it is not "
                "overloaded, or raise SPINE_STALL_TIMEOUT."
            ) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ModelError(
                f"Cannot reach Ollama at {self.url}. Start it with `ollama serve`, or point "
                "OLLAMA_HOST at a running server."
            ) from error
        except httpx.HTTPError as error:
            raise ModelError(
                f"Lost the connection to Ollama at {self.url} ({error or type(error).__name__}). "
                "Check that it is still running, then try again."
            ) from error

    async def pull(self, on_progress: Callable[[Progress], None]) -> None:
        async with aclosing(self.stream("/api/pull", {})) as chunks:
            async for chunk in chunks:
                if chunk.get("status") == "success":
                    return
                on_progress(
                    Progress("downloading", chunk.get("completed", 0), chunk.get("total", 0))
                )
        raise ModelError(f"Ollama stopped before {self.model} was complete. Pull it again.")

    @cached_property
    def _tls(self) -> Any:
        # Reading the certificates takes longer than a short request, and plain HTTP needs none.
        return httpx.create_ssl_context() if self.url.startswith("https:") else False

    async def _lines(self, path: str, body: dict[str, Any]) -> AsyncGenerator[bytes, None]:
        # A connection per request: closing it is what makes Ollama stop working on a reply.
        timeout = httpx.Timeout(None, connect=_CONNECT_SECONDS)
        content = json.dumps({"model": self.model, **body})
        async with (
            httpx.AsyncClient(trust_env=False, timeout=timeout, verify=self._tls) as client,
            client.stream("POST", self.url + path, content=content, headers=self._headers) as reply,
        ):
            if not reply.is_success:
                raise self._refusal(reply.status_code, await reply.aread())
            # Not `aiter_lines`, which also splits at U+0085 and others that JSON leaves raw.
            rest = b""
            async for data in reply.aiter_bytes():
                *lines, rest = (rest + data).split(b"\n")
                for line in filter(bytes.strip, lines):
                    yield line
            if rest.strip():
                yield rest

    def _parse(self, line: bytes) -> dict[str, Any]:
        chunk = _json_object(line)
        if chunk is None:
            raise self._not_ollama("something other than JSON")
        if "error" in chunk:
            raise self._failure(str(chunk["error"]))
        return chunk

    def _refusal(self, status: int, body: bytes) -> ModelError:
        reason = (_json_object(body) or {}).get("error")
        if status in (401, 403):
            return ModelError(f"{self.url} refused access (HTTP {status}). Check the API key.")
        if reason is None:
            return self._not_ollama(f"HTTP {status}")
        if status == 404:
            return ModelError(
                f"Ollama at {self.url} has no model '{self.model}'. Get it with "
                f"`ollama pull {self.model}`, or choose one from `ollama list`."
            )
        return self._failure(str(reason))

    def _failure(self, reason: str) -> ModelError:
        if any(sign in reason for sign in _OVERFLOW_SIGNS):
            return ContextOverflowError(
                f"The prompt does not fit the window of {self.model} ({reason}). "
                "Narrow the task, or use a larger window."
            )
        return ModelError(
            f"Ollama failed with {self.model}: {reason.rstrip('.')}. "
            "Its log says more; try again, or use another model."
        )

    def _not_ollama(self, answer: str) -> ModelError:
        return ModelError(
            f"{self.url} answered with {answer}. Check that OLLAMA_HOST or the provider's "
            "base_url points at a working Ollama."
        )


def server_url(host: str) -> str:
    """Read an address as Ollama does: a bare host means its own port, a URL the scheme's."""
    host = host.strip().strip("\"'")
    bare = "://" not in host
    if bare and host.count(":") > 1 and "[" not in host:
        host = f"[{host}]"
    try:
        parts = urlsplit(f"http://{host}" if bare else host)
        url = httpx.URL(
            scheme=parts.scheme,
            host=_LOOPBACK.get(parts.hostname) or parts.hostname,
            port=parts.port or (_DEFAULT_PORT if bare else None),
            path=parts.path.rstrip("/").removesuffix("/v1"),
        )
    except (ValueError, httpx.InvalidURL):
        url = httpx.URL()
    if url.scheme not in ("http", "https"):
        raise ModelError(
            f"'{host}' is not a server address. Set OLLAMA_HOST or the provider's base_url to "
            "HOST:PORT or an http(s) URL."
        )
    return str(url)


def _stall_seconds() -> float:
    setting = os.environ.get("SPINE_STALL_TIMEOUT", "").strip()
    try:
        seconds = float(setting or _DEFAULT_STALL_SECONDS)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise ModelError(f"SPINE_STALL_TIMEOUT is '{setting}'. Set it to a number of seconds.")
    return seconds


def _json_object(data: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(data)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None

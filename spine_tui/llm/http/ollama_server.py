"""Ollama's native API, with every failure turned into advice.

Listing, showing and pulling use the `ollama` client. Chat does not: the client cannot send
`truncate` or `shift`, without which the server silently cuts a long prompt.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import httpx
from pydantic import ValidationError

from spine_tui.llm.http.endpoint import IN_STREAM, Endpoint
from spine_tui.llm.provider import ModelError, Progress

if TYPE_CHECKING:
    from spine_tui.llm.http.ollama_client import AsyncClient, ShowResponse

_DEFAULT_PORT = 11434
_LOOPBACK = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


class OllamaHost(Endpoint):
    """The server, before a model is chosen."""

    kind = "Ollama"
    address_setting = "OLLAMA_HOST or the provider's base_url"
    how_to_start = "Start it with `ollama serve`"

    async def sizes(self, seconds: float) -> dict[str, int]:
        """Of its models, in bytes; 0 when unknown."""
        async with self._client(seconds) as (client, _):
            models = (await client.list()).models
        return {name: int(m.size or 0) for m in models if (name := m.model or m.name)}

    @asynccontextmanager
    async def _client(self, wait: float) -> AsyncIterator[tuple["AsyncClient", asyncio.Timeout]]:
        from spine_tui.llm.http.ollama_client import AsyncClient, ResponseError

        async def authorise(request: httpx.Request) -> None:
            # The client would send OLLAMA_API_KEY, a key for Ollama's cloud, to any address.
            request.headers.pop("Authorization", None)
            request.headers.update(self._credentials())

        hooks = {"request": [authorise], "response": [self._require_success]}
        client = AsyncClient(self.url, event_hooks=hooks, **self._connection)
        with self._explained(wait):
            try:
                async with client, asyncio.timeout(wait) as deadline:
                    yield client, deadline
            except ConnectionError as error:  # the client's own word for this
                raise httpx.ConnectError(str(error.__context__ or error)) from None
            except ResponseError as error:
                raise self._refusal(IN_STREAM, {"error": error.error}) from None
            except ValidationError as error:
                raise self._misshapen(error) from None
            except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
                raise self._stranger("something other than a JSON object") from None


class OllamaServer(OllamaHost):
    def __init__(self, model: str, base_url: str | None, api_key: str | None) -> None:
        if not model:
            raise ModelError(
                "Name the model after `ollama:`, or in SPINE_MODEL. `ollama list` shows yours."
            )
        named = base_url or os.environ.get("OLLAMA_URL") or os.environ.get("OLLAMA_HOST", "")
        super().__init__(server_url(named), model, api_key)
        self.how_to_find_models = (
            f"Get it with `ollama pull {model}`, or choose one from `ollama list`"
        )
        # Nearby, a 500 means that the model does not fit or load, and each try takes long.
        self.faults_pass = not self.is_local or model.endswith("cloud")

    async def show(self) -> "ShowResponse":
        from spine_tui.llm.http.ollama_client import ShowResponse

        async with self._client(self._stall_seconds) as (client, _):
            try:
                return await client.show(self.model)
            except ValidationError as error:
                # The client insists on `model_info`, which a server may leave out.
                problem = error.errors()[0]
                if (problem["type"], problem["loc"]) != ("missing", ("model_info",)):
                    raise
                return ShowResponse(**problem["input"], model_info={})

    async def pull(self, on_progress: Callable[[Progress], None]) -> None:
        layers: dict[str | None, tuple[int, int]] = {}  # the server counts each by itself
        status = None
        async with self._client(self._stall_seconds) as (client, deadline):
            async for step in await client.pull(self.model, stream=True):
                deadline.reschedule(asyncio.get_running_loop().time() + self._stall_seconds)
                if step.total:
                    layers[step.digest] = (step.completed or 0, step.total)
                if (status := step.status) != "success":
                    on_progress(
                        Progress("downloading", *map(sum, zip(*layers.values(), strict=True)))
                    )
        if status != "success":
            raise ModelError(f"Ollama stopped before {self.model} was complete. Pull it again.")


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
            f"'{host.rpartition('@')[2]}' is not a server address. Set OLLAMA_HOST, OLLAMA_URL or "
            "the provider's base_url to HOST:PORT or an http(s) URL."
        )
    return str(url)

"""Ollama's native HTTP API for one model, with every failure turned into advice."""

import os
from collections.abc import Callable
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

import httpx

from spine_tui.llm.endpoint import Endpoint
from spine_tui.llm.provider import ModelError, Progress

_DEFAULT_PORT = 11434
_LOOPBACK = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


class OllamaServer(Endpoint):
    kind = "Ollama"
    address_setting = "OLLAMA_HOST or the provider's base_url"
    how_to_start = "Start it with `ollama serve`"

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

    async def ask(self, path: str, body: dict[str, Any], patience: float = 1) -> dict[str, Any]:
        return await self.fetch(path, {**body, "model": self.model, "stream": False}, patience)

    async def pull(self, on_progress: Callable[[Progress], None]) -> None:
        async with aclosing(self.stream("/api/pull", {"model": self.model})) as chunks:
            async for chunk in chunks:
                if chunk.get("status") == "success":
                    return
                on_progress(
                    Progress("downloading", chunk.get("completed", 0), chunk.get("total", 0))
                )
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

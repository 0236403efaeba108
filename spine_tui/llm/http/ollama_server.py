"""Ollama's native API, with every failure turned into advice.

Listing, showing and pulling use the `ollama` client. Chat does not: the client cannot send
`truncate` or `shift`, without which the server silently cuts a long prompt.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import httpx
from pydantic import ValidationError

from spine_tui.llm.http.endpoint import IN_STREAM, Endpoint
from spine_tui.llm.provider import ModelError, Progress

if TYPE_CHECKING:
    from spine_tui.llm.http.ollama_client import AsyncClient, ShowResponse


class OllamaServer(Endpoint):
    kind = "Ollama"
    address_setting = "OLLAMA_HOST or the provider's base_url"
    how_to_start = "Start it with `ollama serve`"

    def __init__(self, url: str, model: str, api_key: str | None) -> None:
        super().__init__(url, model, api_key)
        self.how_to_find_models = (
            f"Get it with `ollama pull {model}`, or choose one from `ollama list`"
        )
        # Nearby, a 500 means that the model does not fit or load, and each try takes long.
        self.faults_pass = not self.is_local or model.endswith("cloud")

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

"""A model served by Ollama."""

import os
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx

from spine_tui.llm.calls import StreamedCall, as_chat, as_function, finished
from spine_tui.llm.chat_template import probe
from spine_tui.llm.http import ollama_wire as wire
from spine_tui.llm.http.endpoint import (
    STALLS_TO_LOAD,
    TOKENS_PER_STALL,
    RefusedError,
    patience_to_read,
)
from spine_tui.llm.http.ollama_server import OllamaServer
from spine_tui.llm.http.served import ServedProvider
from spine_tui.llm.images import split
from spine_tui.llm.models.discovery import PATIENCE_SECONDS, Found
from spine_tui.llm.provider import (
    DEFAULT_WINDOW,
    Delta,
    Message,
    ModelError,
    Progress,
    Provider,
    ProviderConfig,
    Request,
    Update,
    Usage,
)
from spine_tui.llm.replies import Ended, Leeway
from spine_tui.llm.sampling import LLAMA_SETTINGS, SEED_RANGE, TOP_P

_DEFAULT_PORT = 11434
LOCAL_SERVERS = (f"http://127.0.0.1:{_DEFAULT_PORT}",)

_LOOPBACK = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_HARMONY = {"gptoss", "gpt-oss"}  # the families that Ollama gives a level of thought, never none
_MODELFILE_STOP = re.compile(r'^stop +"([^"\\]+)"$', re.MULTILINE)
_BUILT_IN = re.compile(r"^(RENDERER|PARSER) ", re.MULTILINE)
# It ends as prefilled code does, since a renderer may trim a turn that it leaves open.
_PREFILLED = Request((Message("user", "Hello"),), max_tokens=1, prefill="Prefilled reply\n    ")


def connect(config: ProviderConfig) -> Provider:
    # Each request sets the window, and a model's trained length would take gigabytes.
    return OllamaProvider(replace(config, window=config.window or DEFAULT_WINDOW), _server(config))


async def pull(config: ProviderConfig, on_progress: Callable[[Progress], None]) -> None:
    await _server(config).pull(on_progress)


async def models_at(url: str) -> list[Found]:
    sizes = (await OllamaServer(url, "", None).sizes(PATIENCE_SECONDS)).items()
    return [Found(f"ollama:{name}", f"Ollama at {url}", size / 1e9, url) for name, size in sizes]


def _server(config: ProviderConfig) -> OllamaServer:
    if not config.model:
        raise ModelError(
            "Name the model after `ollama:`, or in SPINE_MODEL. `ollama list` shows yours."
        )
    return OllamaServer(server_url(config.base_url), config.model, config.api_key)


def server_url(base_url: str | None) -> str:
    """Read an address as Ollama does: a bare host means its own port, a URL the scheme's."""
    host = (base_url or os.environ.get("OLLAMA_HOST", "")).strip().strip("\"'")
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
            f"'{host.rpartition('@')[2]}' is not a server address. Set OLLAMA_HOST or the "
            "provider's base_url to HOST:PORT or an http(s) URL."
        )
    return str(url)


class OllamaProvider(ServedProvider):
    optional_fields = ("think",)
    counts_whole_prompts = False
    schema_field = "format"
    forces_calls = False  # it has no `tool_choice`
    _server: OllamaServer

    def __init__(self, config: ProviderConfig, server: OllamaServer) -> None:
        super().__init__(config, server)
        self.abilities = replace(self.abilities, prefill=True)
        self._can_think = self._always_thinks = False
        self._prefills_raw = self._constrains_raw = False
        self._model_stops: list[str] = []

    async def _inspect(self) -> None:
        shown = await self._server.show()
        facts, capabilities = shown.modelinfo or {}, shown.capabilities or ()
        architecture = str(facts.get("general.architecture"))
        trained = facts.get(f"{architecture}.context_length")
        window = trained if type(trained) is int else None
        self._note(window, tools="tools" in capabilities, sees="vision" in capabilities)
        self._can_think = "thinking" in capabilities
        if self._can_think and _HARMONY & {architecture, shown.details and shown.details.family}:
            self._allow_for_thinking()
        self._model_stops = _MODELFILE_STOP.findall(shown.parameters or "")
        # A gateway that only imitates the chat page would answer each probe as a real request.
        if shown.template or shown.modelfile:
            await self._inspect_template(built_in=bool(_BUILT_IN.search(shown.modelfile or "")))

    async def _inspect_template(self, *, built_in: bool) -> None:
        try:
            rendered = await self._render(_PREFILLED, strict=True)
        except RefusedError:  # a template may refuse only the prefilled reply
            rendered = await self._render(replace(_PREFILLED, prefill=""), strict=True)
        # With no rendered prompt, there is no telling whether a prefilled reply stays open.
        self.abilities = replace(self.abilities, prefill=rendered is not None, odds=True)
        if rendered is None:
            return
        self._template = await probe(self._render, tools=self.abilities.native_tools)
        # A built-in parser trims the reply, and holds a schema back until a thought has ended.
        self._prefills_raw = built_in or not rendered.endswith(_PREFILLED.prefill)
        self._constrains_raw = built_in and self._can_think

    def _allow_for_thinking(self) -> None:
        self._always_thinks = True
        self._leeway.grant()

    @property
    def _thinking_room(self) -> Leeway | None:
        """Without it, a model that thinks unasked is handed a finished thought instead."""
        return self._leeway if self._can_think or not self.abilities.prefill else None

    async def _send(
        self, request: Request, body: dict[str, Any], prompt_tokens: int
    ) -> AsyncGenerator[Update | Ended, None]:
        path, body = await self._route(request, body)
        # The server is silent while the model writes a call, which may hold a whole file.
        writing = request.max_tokens / TOKENS_PER_STALL if request.tools else 0
        patience = patience_to_read(prompt_tokens) + writing
        calls: list[StreamedCall] = []
        thought: list[str] = []
        usage = Usage(prompt_tokens)  # the real counts come only with the last chunk
        yield usage
        async with aclosing(self._server.stream(path, body, patience, 1 + writing)) as chunks:
            async for sent in chunks:
                chunk = self._server.read(wire.Chunk, sent)
                for call in chunk.message.tool_calls:
                    calls.append(
                        StreamedCall.whole(call.function.name, call.function.arguments, call.id)
                    )
                thought.append(chunk.message.thinking)
                if chunk.message.thinking and body.get("think") is False:
                    self._allow_for_thinking()
                for token in chunk.logprobs:
                    yield token.odds
                for delta in _deltas(chunk):
                    usage = replace(usage, output=usage.output + 1)
                    yield usage
                    yield delta
                if chunk.done:
                    read = chunk.prompt_eval_count or 0
                    cached = min(chunk.prompt_eval_cached_count, read)
                    yield Usage(read or prompt_tokens, cached, chunk.eval_count or usage.output)
                    self._refuse_cut_prompt(request, read)
                    made = finished(calls, self.name, thinking="".join(thought))
                    cut_off = chunk.done_reason == "length"
                    yield Ended("length") if cut_off else Ended("stop", made)

    async def _route(self, request: Request, body: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        constrained = "format" in body and self._constrains_raw and not self._always_thinks
        if (constrained and not request.images) or (request.prefill and self._prefills_raw):
            prompt = await self._render(replace(request, prefill=""))
            if prompt is not None:
                body = {k: value for k, value in body.items() if k not in ("messages", "tools")}
                text = self._template.prefilled(prompt, request.prefill)
                return "/api/generate", body | {"prompt": text, "raw": True}
        return "/api/chat", body

    async def _render(self, request: Request, *, strict: bool = False) -> str | None:
        """`strict` raises what the server itself reports, such as a model too big to load."""
        body = self._body(replace(request, schema=None), 1)
        body |= {"stream": False, "_debug_render_only": True}
        try:
            return (await self._server.ask("/api/chat", wire.Rendered, body, STALLS_TO_LOAD)).prompt
        except RefusedError as refusal:
            if strict and refusal.reason:
                raise
            return None

    def _body(self, request: Request, limit: int) -> dict[str, Any]:
        think = request.thinking_budget > 0
        # The server would also stop inside the thinking, so then only our own reader looks.
        stops = [] if think or self._always_thinks else [stop for stop in request.stop if stop]
        prefilled = [Message("assistant", request.prefill)] if request.prefill else []
        level = "medium" if think else "low"
        body: dict[str, Any] = {
            "model": self._server.model,
            "messages": as_chat((*request.messages, *prefilled), self.name, "tool_name"),
            "stream": True,
            "think": level if self._always_thinks else think and self._can_think,
            "truncate": False,
            "shift": False,
            "options": {
                "num_ctx": self.window,
                "num_predict": limit,
                "stop": stops + self._model_stops,  # ours would replace the Modelfile's
                "temperature": request.temperature,
                "seed": request.seed % SEED_RANGE,
                "top_p": TOP_P,
                **LLAMA_SETTINGS,
            },
        }
        for sent, message in zip(body["messages"], request.messages, strict=False):
            sent["content"], shown = split(message, request.images)
            if shown:
                sent["images"] = [image.base64 for image in shown]
        if request.tools:
            body["tools"] = [as_function(tool) for tool in request.tools]
        if request.rivals and self.abilities.odds:
            body |= {"logprobs": True, "top_logprobs": request.rivals}
        if request.schema is not None:
            body["format"] = dict(request.schema)
        return body


def _deltas(chunk: wire.Chunk) -> list[Delta]:
    thought = chunk.message.thinking or chunk.thinking
    text = chunk.message.content or chunk.response
    return [Delta(part, thinking) for part, thinking in ((thought, True), (text, False)) if part]

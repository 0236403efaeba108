"""A model behind Anthropic's Messages API."""

import re
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing
from typing import Any
from urllib.parse import quote

from spine_tui.llm.calls import StreamedCall, finished, parsed_arguments, reasoning_of
from spine_tui.llm.http.endpoint import IN_STREAM, patience_to_read
from spine_tui.llm.http.host import Host
from spine_tui.llm.http.retrying import TransientError
from spine_tui.llm.http.served import ServedProvider
from spine_tui.llm.http.wire import Count, Wire, found_at
from spine_tui.llm.images import split
from spine_tui.llm.provider import (
    Delta,
    Image,
    Message,
    ModelError,
    Provider,
    ProviderConfig,
    Request,
    Update,
    Usage,
)
from spine_tui.llm.replies import Ended

_VERSION = "2023-06-01"
_SMALLEST_THINKING_BUDGET = 1024
_STATUSES = {
    "api_error": 500,
    "overloaded_error": 529,
    "rate_limit_error": 429,
    "timeout_error": 504,
}
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "pause_turn")
_SCHEMA_WORDS = ("type", "description", "title", "enum", "const", "required", "$ref")


def connect(config: ProviderConfig) -> Provider:
    if not config.model:
        raise ModelError("Name the model after `anthropic:`, or in SPINE_MODEL.")
    server = AnthropicServer(config, "https://api.anthropic.com/v1")
    server.url = server.url.removesuffix("/v1") + "/v1"
    return AnthropicProvider(config, server)


class _ModelInfo(Wire):
    max_input_tokens: int | None = None
    max_tokens: Count | None = None
    schemas: bool | None = found_at("capabilities.structured_outputs.supported")
    sees: bool | None = found_at("capabilities.image_input.supported")
    adaptive: bool | None = found_at("capabilities.thinking.types.adaptive.supported")
    budgeted: bool | None = found_at("capabilities.thinking.types.enabled.supported")
    stoppable: bool | None = found_at("capabilities.thinking.types.disabled.supported")


class _Counts(Wire):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0


class _Event(Wire):
    type: str
    index: int = 0
    block: str = found_at("content_block.type", default="")
    id: str = found_at("content_block.id", default="")
    name: str = found_at("content_block.name", default="")
    text: str = found_at("delta.text", "content_block.text", default="")
    thinking: str = found_at("delta.thinking", default="")
    signature: str = found_at("delta.signature", default="")
    redacted: str = found_at("content_block.data", default="")
    partial_json: str = found_at("delta.partial_json", default="")
    stop_reason: str | None = found_at("delta.stop_reason")
    usage: _Counts = found_at("usage", "message.usage", default=_Counts())


class _UnmatchedSchemaError(TransientError):
    retries = 1  # after a second miss, the prompt and the schema are likely at odds


class AnthropicServer(Host):
    kind = "Anthropic's API"

    def _credentials(self) -> dict[str, str]:
        return {"anthropic-version": _VERSION} | ({"x-api-key": self._key} if self._key else {})

    def _status_of(self, error: Mapping[str, Any]) -> int:
        return _STATUSES.get(str(error.get("type")), IN_STREAM)

    def _starts_reply(self, chunk: Mapping[str, Any]) -> bool:
        return chunk.get("type") == "content_block_delta"


class AnthropicProvider(ServedProvider):
    """Newer models refuse a prefill and older ones one that ends a line, so none is sent."""

    names_a_host = True
    optional_fields = ("temperature", "thinking", "cache_control")
    schema_field = "output_config"
    _info = _ModelInfo()
    _returns_thinking = True

    async def _inspect(self) -> None:
        page = f"/models/{quote(self._server.model, safe='')}"
        info = self._info = await self._server.described(page, _ModelInfo)
        self._note(info.max_input_tokens, schema=info.schemas, sees=info.sees)
        if info.stoppable is False:
            self._leeway.grant()

    def _body(self, request: Request, limit: int) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._server.model,
            "max_tokens": min(limit, self._info.max_tokens or limit),
            "messages": _turns(request, self.name if self._returns_thinking else ""),
            "stream": True,
        }
        if system := "\n\n".join(m.content for m in request.messages if m.role == "system").strip():
            body["system"] = system
        if thinking := self._thinking(request):
            body["thinking"] = thinking
        if thinking.get("type", "disabled") == "disabled":
            body["temperature"] = min(request.temperature, 1.0)
        if stops := [stop for stop in request.stop if stop.strip()]:
            body["stop_sequences"] = stops
        if request.tools:
            body["cache_control"] = {"type": "ephemeral"}  # the next round repeats this prompt
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": dict(t.parameters)}
                for t in request.tools
            ]
        if request.must_call:
            body["tool_choice"] = {"type": "any"}
        if request.schema is not None:
            form = {"type": "json_schema", "schema": _closed(request.schema)}
            body["output_config"] = {"format": form}
        return body

    def _thinking(self, request: Request) -> dict[str, Any]:
        # Signed thinking is bound to the history before it, which we shorten to fit the window.
        budget = 0 if request.tools else request.thinking_budget
        if self._info.budgeted and budget >= _SMALLEST_THINKING_BUDGET:
            return {"type": "enabled", "budget_tokens": budget}
        if self._info.adaptive and budget:
            return {"type": "adaptive"}
        return {"type": "disabled"} if self._info.stoppable else {}

    def _give_up_something(self, reason: str, body: Mapping[str, Any]) -> bool:
        if self._returns_thinking and re.search(r"signature|thinking\W+block", reason):
            self._returns_thinking = False
            return True
        return super()._give_up_something(reason, body)

    async def _send(
        self, request: Request, body: dict[str, Any], prompt_tokens: int
    ) -> AsyncGenerator[Update | Ended, None]:
        reply = _Stream(self.name)
        stream = self._server.stream("/messages", body, patience_to_read(prompt_tokens))
        async with aclosing(stream) as chunks:
            async for chunk in chunks:
                for event in reply.take(self._server.read(_Event, chunk)):
                    yield event


class _Stream:
    def __init__(self, model: str) -> None:
        self._model = model
        self._thoughts: dict[int, dict[str, str]] = {}
        self._counts: dict[str, int] = {}
        self._calls: dict[int, StreamedCall] = {}
        self._stop_reason = ""

    def take(self, event: _Event) -> Iterator[Update | Ended]:
        self._stop_reason = event.stop_reason or self._stop_reason
        if event.block == "tool_use":
            self._calls[event.index] = StreamedCall(event.id, event.name)
        if event.index in self._calls:
            self._calls[event.index].fragments.append(event.partial_json)
        if event.type == "content_block_delta":
            self._counts["output_tokens"] = self._counts.get("output_tokens", 0) + 1
        self._counts |= event.usage.model_dump(exclude_unset=True)
        self._keep_thought(event)
        yield self._usage
        if event.thinking or event.block.endswith("thinking"):
            yield Delta(event.thinking, thinking=True)
        if event.text:
            yield Delta(event.text)
        if event.type == "message_stop":
            yield self._ending()

    def _keep_thought(self, event: _Event) -> None:
        if event.block == "redacted_thinking":
            self._thoughts[event.index] = {"type": event.block, "data": event.redacted}
        elif event.block == "thinking":
            self._thoughts[event.index] = {"type": event.block, "thinking": "", "signature": ""}
        elif "signature" in (block := self._thoughts.get(event.index, {})):
            block["thinking"] += event.thinking
            block["signature"] += event.signature

    @property
    def _usage(self) -> Usage:
        count = self._counts.get
        cached = count("cache_read_input_tokens", 0)
        fresh = count("input_tokens", 0) + count("cache_creation_input_tokens", 0)
        return Usage(fresh + cached, cached, count("output_tokens", 0))

    def _ending(self) -> Ended:
        if self._stop_reason == "refusal":
            raise ModelError("The model declined to answer. Reword the task, or use another model.")
        if self._stop_reason == "schema_enforcement_failed":
            raise _UnmatchedSchemaError(
                "The model's reply did not match its schema (schema_enforcement_failed), so it was "
                "dropped. Try again, or use another model."
            )
        if self._stop_reason in _CUT_OFF:
            return Ended("length")
        thoughts = [*self._thoughts.values()]
        return Ended("stop", finished(self._calls.values(), self._model, content=thoughts))


def _turns(request: Request, thinker: str) -> list[dict[str, Any]]:
    """With the thinking that the model named `thinker` signed."""
    turns: list[dict[str, Any]] = []
    for message in request.messages:
        role = "assistant" if message.role == "assistant" else "user"
        blocks = [] if message.role == "system" else _blocks(message, request.images)
        if message.calls:
            blocks[:0] = reasoning_of(message.calls[0], thinker).turn.get("content", [])
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(message: Message, images: Mapping[str, Image]) -> list[dict[str, Any]]:
    words, shown = split(message, images)
    text = [{"type": "text", "text": words}] if words.strip() else []
    sources = ({"type": "base64", "media_type": i.media_type, "data": i.base64} for i in shown)
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": _id(message.call_id), "content": text}]
    return [
        *({"type": "image", "source": source} for source in sources),
        *text,
        *(
            {"type": "tool_use", "id": _id(c.id), "name": c.name, "input": parsed_arguments(c)}
            for c in message.calls
        ),
    ]


def _id(call_id: str) -> str:
    """After an escalation, the history holds ids from another server."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)


def _closed(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The API takes only closed objects, and no bounds on numbers or lengths."""
    kept = {key: schema[key] for key in _SCHEMA_WORDS if key in schema}
    for key in schema.keys() & {"properties", "$defs"}:
        kept[key] = {name: _closed(part) for name, part in schema[key].items()}
    for key in schema.keys() & {"anyOf", "oneOf", "allOf"}:
        kept[key.replace("oneOf", "anyOf")] = [_closed(part) for part in schema[key]]
    if "items" in schema:
        kept["items"] = _closed(schema["items"])
    if schema.get("type") == "object":
        kept["additionalProperties"] = False
    return kept

"""A model behind an OpenAI-style API: llama-server, vLLM, LM Studio or OpenAI."""

import asyncio
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import quote

from spine_tui.llm.calls import Reasoning, as_function, parsed_arguments, reasoning_of
from spine_tui.llm.chat_template import probe
from spine_tui.llm.http import openai_wire as wire
from spine_tui.llm.http.endpoint import END_OF_STREAM, Endpoint, RefusedError, patience_to_read
from spine_tui.llm.http.host import Host
from spine_tui.llm.http.lm_studio import loaded_window
from spine_tui.llm.http.openai_stream import OpenAiStream
from spine_tui.llm.http.retrying import TransientError
from spine_tui.llm.http.served import ServedProvider
from spine_tui.llm.images import split
from spine_tui.llm.models.discovery import PATIENCE_SECONDS, Found
from spine_tui.llm.provider import (
    ContextOverflowError,
    Delta,
    Image,
    Message,
    ModelError,
    Provider,
    ProviderConfig,
    Request,
    Update,
)
from spine_tui.llm.replies import Ended
from spine_tui.llm.sampling import LLAMA_SETTINGS, SEED_RANGE, TOP_P

LOCAL_SERVERS = ("http://127.0.0.1:8080", "http://127.0.0.1:1234")  # llama-server, LM Studio

_MAX_STOPS = 4
_FAST_READING = 10  # times the speed of writing; a CPU reads about 3 times as fast
_TIMED_PROMPT, _TIMED_REPLY = 100, 8  # tokens; fewer say little about a speed
_LM_STUDIO = "organization_owner"  # whom it names as the owner of every model
_REASONING_FIELD = re.compile(
    r"reasoning[_ ](content|details)|thought.?signature|extra_content|messages\W.*\breasoning\b",
    re.IGNORECASE,
)
_WANTED = re.compile(r"missing|passed back|required", re.IGNORECASE)
# What these hosts take for a turn that has no reasoning of theirs, such as another model's.
_NO_THOUGHT = {"reasoning_content": ""}
_NO_SIGNATURE = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}


def connect(config: ProviderConfig) -> Provider:
    return OpenAiProvider(config, OpenAiServer(config, "https://api.openai.com/v1"))


async def models_at(url: str) -> list[Found]:
    async with asyncio.timeout(PATIENCE_SECONDS):
        listed = (await Endpoint(url, "", None).described("/v1/models", wire.ModelList)).data
    return [Found(f"openai:{m.id}", f"the server at {url}", 0, f"{url}/v1") for m in listed if m.id]


class OpenAiServer(Host):
    kind = "the OpenAI-style server"
    how_to_find_models = "Its /v1/models page lists those it has"

    def _starts_reply(self, chunk: Mapping[str, Any]) -> bool:
        choices = self.read(wire.Chunk, chunk).choices
        return any(
            c.text or c.said.content or c.said.thinking or c.said.tool_calls for c in choices
        )


class OpenAiProvider(ServedProvider):
    optional_fields: tuple[str, ...] = (
        *("temperature", "top_p", "seed", "stop"),
        *("stream_options", "chat_template_kwargs"),
    )
    schema_field = "response_format"

    def __init__(self, config: ProviderConfig, server: Endpoint) -> None:
        super().__init__(config, server)
        self._make: Literal["llama.cpp", "vllm", "other"] = "other"
        self._limit_field = "max_tokens"
        self._strict = True
        self._returns_reasoning = True
        self._stand_in = Reasoning()  # for reasoning that is demanded and that we do not have

    async def _inspect(self) -> None:
        server = self._server
        models = (await server.described("/models", wire.ModelList)).data
        if not server.model:
            server.model = _only(models, self.name, server.url)
            self.name += server.model
        listed = next((m for m in models if m.id == server.model), wire.ListedModel())
        taken = listed.supported_parameters
        self._note(
            window=listed.window,
            tools=None if taken is None else "tools" in taken,
            schema=None if taken is None else "structured_outputs" in taken,
            sees=None if listed.inputs is None else "image" in listed.inputs,
        )
        owners = {model.owned_by for model in models}
        if "vllm" in owners:
            self._make = "vllm"
        elif "llamacpp" in owners:
            await self._inspect_llama_server()
        elif not listed.window and (server.is_local or _LM_STUDIO in owners):
            self._note(await loaded_window(server))

    async def _inspect_llama_server(self) -> None:
        # Its own pages lie beside /v1, so a proxy may well hide them.
        page = f"/../props?model={quote(self._server.model, safe='')}"
        props = await self._server.described(page, wire.Props)
        if props.total_slots:
            self._make = "llama.cpp"
            self.concurrency = self._tuning.concurrency or props.total_slots
            self.abilities = replace(
                self.abilities,
                prefill=True,
                exact_token_counts=True,
                odds=True,
                rereads_slowly=not self._tuning.concurrency,  # until its timings show otherwise
            )
            self._server.faults_pass = False  # its 500 is a template's or a parser's refusal
            self._template = await probe(self._probed, tools=self.abilities.native_tools)
            # It accepts tools that the template has no place for, and silently leaves them out.
            reads_calls = bool(props.tools and props.tool_calls)
            self._note(
                props.window, tools=reads_calls or self._template.takes_tools, sees=props.vision
            )
            self.forces_calls = reads_calls

    def _note_speed(self, timings: wire.Timings) -> None:
        """llama-server's slots do not share a prompt, so each one reads it for itself."""
        is_telling = timings.prompt_n >= _TIMED_PROMPT and timings.predicted_n >= _TIMED_REPLY
        if is_telling and not self._tuning.concurrency:
            is_slow = timings.prompt_per_second < _FAST_READING * timings.predicted_per_second
            self.abilities = replace(self.abilities, rereads_slowly=is_slow)

    async def _probed(self, request: Request) -> str | None:
        try:
            return await self._render(request)
        except RefusedError:
            return None

    async def _count(self, request: Request) -> int:
        if self._make != "llama.cpp":
            return await super()._count(request)
        text = await self._render(request)
        body = {"model": self._server.model, "content": text, "add_special": True}
        return len((await self._server.ask("/../tokenize", wire.Tokens, body)).tokens)

    async def _render(self, request: Request) -> str:
        body = self._body(request, 1)
        text = (await self._server.ask("/../apply-template", wire.Rendered, body)).prompt
        return self._template.prefilled(text, request.prefill) if request.prefill else text

    def _body(self, request: Request, limit: int) -> dict[str, Any]:
        think = request.thinking_budget > 0
        body: dict[str, Any] = {
            "model": self._server.model,
            "messages": [self._message(message, request.images) for message in request.messages],
            "stream": True,
            "stream_options": {"include_usage": True},
            self._limit_field: limit,
            "temperature": request.temperature,
            "top_p": TOP_P,
            "seed": request.seed % SEED_RANGE,
        }
        # The server would also stop inside the thinking, so then only our own reader looks.
        if (stops := [*filter(None, request.stop)]) and not (think or self._leeway.tokens):
            body["stop"] = stops[:_MAX_STOPS]
        if request.tools:
            body["tools"] = [as_function(tool) for tool in request.tools]
        if request.must_call:
            body["tool_choice"] = "required"
        if request.schema is not None:
            schema = {"name": "reply", "schema": dict(request.schema), "strict": self._strict}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._make in ("llama.cpp", "vllm"):
            body["chat_template_kwargs"] = {"enable_thinking": think}
        if self._make == "llama.cpp":
            body |= {"return_progress": True, **LLAMA_SETTINGS}
        return body

    def _message(self, message: Message, images: Mapping[str, Image]) -> dict[str, Any]:
        text, shown = split(message, images)
        fields: dict[str, Any] = {"role": message.role, "content": text}
        if shown:
            parts = ({"type": "image_url", "image_url": {"url": each.url}} for each in shown)
            fields["content"] = [*parts, {"type": "text", "text": text}]
        if message.role == "tool":
            fields["tool_call_id"] = message.call_id
        if message.role == "assistant":
            fields |= self._stand_in.turn
        for call in message.calls:
            kept = reasoning_of(call, self.name) if self._returns_reasoning else Reasoning()
            arguments = call.arguments if parsed_arguments(call) else "{}"
            function = {"name": call.name, "arguments": arguments}
            # Of parallel calls, only the first is signed.
            signature = kept.call or (self._stand_in.call if call is message.calls[0] else {})
            sent = {"id": call.id, "type": "function", "function": function, **signature}
            fields.setdefault("tool_calls", []).append(sent)
            fields |= kept.turn
        return fields

    def _mend_reasoning(self, reason: str) -> bool:
        """Whether there is now another way to send it."""
        before = (self._returns_reasoning, self._stand_in.stored())
        if not _WANTED.search(reason):
            self._returns_reasoning = False
        elif "signature" in reason.lower():
            self._stand_in.call = _NO_SIGNATURE
        else:
            self._stand_in.turn = _NO_THOUGHT
        return before != (self._returns_reasoning, self._stand_in.stored())

    def _give_up_something(self, reason: str, body: Mapping[str, Any]) -> bool:
        if _REASONING_FIELD.search(reason):
            return self._mend_reasoning(reason)
        if "max_tokens" in body and "max_completion_tokens" in reason:
            self._limit_field = "max_completion_tokens"
        elif "response_format" in body and self._strict and "schema" in reason.lower():
            self._strict = False  # which OpenAI grants only to schemas with no optional field
        else:
            return super()._give_up_something(reason, body)
        return True

    async def _send(
        self, request: Request, body: dict[str, Any], prompt_tokens: int
    ) -> AsyncGenerator[Update | Ended, None]:
        path = "/chat/completions"
        if request.prefill:  # whether its chat page continues a reply depends on version and flags
            path, body = "/completions", body | {"prompt": await self._render(request)}
            del body["messages"]
            body |= {"logprobs": request.rivals} if request.rivals else {}
        reply = OpenAiStream(self.name, prompt_tokens)
        yield reply.usage
        try:
            stream = self._server.stream(path, body, patience_to_read(prompt_tokens))
            async with aclosing(stream) as chunks:
                async for chunk in chunks:
                    if chunk is END_OF_STREAM:
                        reply.finish_reason = reply.finish_reason or "stop"
                        break
                    for update in reply.take(self._server.read(wire.Chunk, chunk)):
                        yield update
        except ContextOverflowError as error:
            if self._make == "llama.cpp" and "has been exceeded" in str(error):
                # This request was counted and fits; others have filled the cache that they share.
                raise TransientError(
                    "llama-server ran out of room for its concurrent requests. Give it a larger "
                    "--ctx-size, or lower the provider's `concurrency`."
                ) from None
            raise
        if not reply.finish_reason:
            return
        self._refuse_cut_prompt(request, reply.counts.prompt_tokens)
        self._note_speed(reply.timings)
        ending = reply.ending()
        if reply.counts.reasoning and not request.thinking_budget:
            self._leeway.grant()
        if reply.counts.reasoning and ending.reason == "length" and not reply.answered:
            yield Delta("", thinking=True)  # it all went on thinking that is not shown
        yield ending


def _only(models: list[wire.ListedModel], prefix: str, url: str) -> str:
    if len(models) != 1:
        names = ", ".join(model.id for model in models[:8]) or "none"
        raise ModelError(
            f"Name the model after `{prefix}`, or in SPINE_MODEL. Those at {url} include: {names}."
        )
    return models[0].id

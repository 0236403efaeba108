"""A model served by Ollama."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from spine_tui.llm.calls import StreamedCall, as_function, parsed_arguments
from spine_tui.llm.chat_template import probe
from spine_tui.llm.http import ollama_wire as wire
from spine_tui.llm.http.endpoint import (
    STALLS_TO_LOAD,
    TOKENS_PER_STALL,
    RefusedError,
    patience_to_read,
)
from spine_tui.llm.http.estimate import looks_cut
from spine_tui.llm.http.ollama_server import OllamaServer
from spine_tui.llm.provider import (
    ContextOverflowError,
    Delta,
    Message,
    Request,
    ToolCall,
    Update,
    Usage,
)
from spine_tui.llm.providers.reasoning import Reasoning, reasoning_of
from spine_tui.llm.providers.served import ServedProvider
from spine_tui.llm.providers.tuning import Tuning
from spine_tui.llm.replies import Ended, Leeway
from spine_tui.llm.sampling import MIN_P, SEED_RANGE, TOP_K, TOP_P

_FIRST_WITH_ODDS = [0, 12, 11]
_HARMONY = {"gptoss", "gpt-oss"}  # the families that Ollama gives a level of thought, never none
_MODELFILE_STOP = re.compile(r'^stop +"([^"\\]+)"$', re.MULTILINE)
_BUILT_IN = re.compile(r"^(RENDERER|PARSER) ", re.MULTILINE)
# It ends as begun code does, since a renderer may trim a turn that it leaves open.
_BEGUN = Request((Message("user", "Hello"),), max_tokens=1, begin="Begun reply\n    ")


class OllamaProvider(ServedProvider):
    optional_fields = ("think",)
    schema_field = "format"
    forces_calls = False  # it has no `tool_choice`
    _server: OllamaServer

    def __init__(self, server: OllamaServer, window: int, tuning: Tuning) -> None:
        super().__init__("ollama", server, window, tuning)
        self.abilities = replace(self.abilities, begun_replies=True)
        self._can_think = self._always_thinks = False
        self._begins_raw = self._constrains_raw = False
        self._model_stops: list[str] = []

    async def _inspect(self) -> None:
        shown = await self._server.show()
        facts, capabilities = shown.modelinfo or {}, shown.capabilities or ()
        architecture = str(facts.get("general.architecture"))
        trained = facts.get(f"{architecture}.context_length")
        window = trained if type(trained) is int else None
        self._note(window=window, tools="tools" in capabilities, schema=None)
        self._can_think = "thinking" in capabilities
        if self._can_think and _HARMONY & {architecture, shown.details and shown.details.family}:
            self._allow_for_thinking()
        self._model_stops = _MODELFILE_STOP.findall(shown.parameters or "")
        version = (await self._server.described("/api/version", wire.Version)).version
        odds = [*map(int, re.findall(r"\d{1,9}", version)[:3])] >= _FIRST_WITH_ODDS
        self.abilities = replace(self.abilities, odds=odds)
        # A gateway that only imitates the chat page would answer each probe as a real request.
        if version or shown.template or shown.modelfile:
            await self._inspect_template(shown.template or "", shown.modelfile or "")

    async def _inspect_template(self, template: str, modelfile: str) -> None:
        built_in = bool(_BUILT_IN.search(modelfile))
        try:
            rendered = await self._render(_BEGUN, strict=True)
        except RefusedError:  # a template may refuse only the begun reply
            rendered = await self._render(replace(_BEGUN, begin=""), strict=True)
        if rendered is None:
            # Ollama is known to leave the last turn open only if it renders a prompt at a time.
            is_open = not built_in and "messages" not in template.lower()
            self.abilities = replace(self.abilities, begun_replies=is_open)
            return
        self._template = await probe(self._render, tools=self.abilities.native_tools)
        # A built-in parser trims the reply, and holds a schema back until a thought has ended.
        self._begins_raw = built_in or not rendered.endswith(_BEGUN.begin)
        self._constrains_raw = built_in and self._can_think

    def _allow_for_thinking(self) -> None:
        self._always_thinks = True
        self._leeway.grant()

    @property
    def _thinking_room(self) -> Leeway | None:
        """Without it, a model that thinks unasked is handed a finished thought instead."""
        return self._leeway if self._can_think or not self.abilities.begun_replies else None

    async def _send(
        self, request: Request, body: dict[str, Any], prompt_tokens: int
    ) -> AsyncGenerator[Update | Ended, None]:
        path, body = await self._route(request, body)
        # The server is silent while the model writes a call, which may hold a whole file.
        writing = request.max_tokens / TOKENS_PER_STALL if request.tools else 0
        patience = patience_to_read(prompt_tokens) + writing
        calls: list[wire.Call] = []
        thought: list[str] = []
        usage = Usage(prompt_tokens)  # the real counts come only with the last chunk
        yield usage
        async with aclosing(self._server.stream(path, body, patience, 1 + writing)) as chunks:
            async for sent in chunks:
                chunk = self._server.read(wire.Chunk, sent)
                calls += chunk.message.tool_calls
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
                    cut_off = chunk.done_reason == "length"
                    yield Ended("length") if cut_off else self._ending(calls, "".join(thought))

    def _ending(self, calls: list[wire.Call], thought: str) -> Ended:
        reasoning = Reasoning(model=self.name, turn={"thinking": thought} if thought else {})
        made = (_call(call, reasoning if call is calls[0] else Reasoning()) for call in calls)
        return Ended("stop", tuple(made))

    async def _route(self, request: Request, body: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        constrained = "format" in body and self._constrains_raw and not self._always_thinks
        if constrained or (request.begin and self._begins_raw):
            prompt = await self._render(replace(request, begin=""))
            if prompt is not None:
                body = {k: value for k, value in body.items() if k not in ("messages", "tools")}
                text = self._template.begun(prompt, request.begin)
                return "/api/generate", body | {"prompt": text, "raw": True}
        return "/api/chat", body

    async def _render(self, request: Request, *, strict: bool = False) -> str | None:
        """`strict` raises what the server itself reports, such as a model too big to load."""
        body = self._body(replace(request, schema=None), 1)
        body |= {"stream": False, "_debug_render_only": True}
        try:
            answer = await self._server.fetch("/api/chat", body, STALLS_TO_LOAD)
            return self._server.read(wire.Rendered, answer).prompt
        except RefusedError as refusal:
            if strict and refusal.reason:
                raise
            return None

    def _body(self, request: Request, limit: int) -> dict[str, Any]:
        think = request.thinking_budget > 0
        # The server would also stop inside the thinking, so then only our own reader looks.
        stops = [] if think or self._always_thinks else [stop for stop in request.stop if stop]
        begun = [Message("assistant", request.begin)] if request.begin else []
        names = {call.id: call.name for message in request.messages for call in message.calls}
        level = "medium" if think else "low"
        body: dict[str, Any] = {
            "model": self._server.model,
            "messages": [self._message(message, names) for message in (*request.messages, *begun)],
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
                "top_k": TOP_K,
                "top_p": TOP_P,
                "min_p": MIN_P,
                "repeat_penalty": 1.0,
                "presence_penalty": 0.0,
                "frequency_penalty": 0.0,
            },
        }
        if request.tools:
            body["tools"] = [as_function(tool) for tool in request.tools]
        if request.rivals and self.abilities.odds:
            body |= {"logprobs": True, "top_logprobs": request.rivals}
        if request.schema is not None:
            body["format"] = dict(request.schema)
        return body

    def _message(self, message: Message, names: dict[str, str]) -> dict[str, Any]:
        fields: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.role == "tool":
            fields |= {"tool_call_id": message.call_id, "tool_name": names.get(message.call_id, "")}
        if message.calls:
            fields |= reasoning_of(message.calls[0], self.name).turn
            fields["tool_calls"] = [
                {"id": c.id, "function": {"name": c.name, "arguments": parsed_arguments(c)}}
                for c in message.calls
            ]
        return fields

    def _refuse_cut_prompt(self, request: Request, read: int) -> None:
        """Older servers ignore `truncate`, and show a cut only in their count."""
        if looks_cut(request, read):
            raise ContextOverflowError(
                f"Ollama cut the prompt to {read} tokens, so its reply was dropped. Update "
                f"Ollama, let it use a window of {self.window}, or narrow the task."
            )


def _call(call: wire.Call, reasoning: Reasoning) -> ToolCall:
    arguments = call.function.arguments
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return StreamedCall(call.id, call.function.name, [text]).finished(reasoning.stored())


def _deltas(chunk: wire.Chunk) -> list[Delta]:
    thought = chunk.message.thinking or chunk.thinking
    text = chunk.message.content or chunk.response
    return [Delta(part, thinking) for part, thinking in ((thought, True), (text, False)) if part]

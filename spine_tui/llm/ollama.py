"""A model served by Ollama."""

import json
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from spine_tui.llm.calls import StreamedCall, as_function, parsed_arguments
from spine_tui.llm.endpoint import STALLS_TO_LOAD, TOKENS_PER_STALL, patience_to_read
from spine_tui.llm.estimate import looks_cut, most_tokens
from spine_tui.llm.ollama_server import OllamaServer
from spine_tui.llm.provider import (
    Abilities,
    ContextOverflowError,
    Delta,
    Message,
    ModelError,
    Progress,
    Reply,
    Request,
    ToolCall,
    Update,
    Usage,
    require_room,
)
from spine_tui.llm.replies import Ended, collect_reply
from spine_tui.llm.retrying import retrying
from spine_tui.llm.sampling import MIN_P, SEED_RANGE, TOP_K, TOP_P
from spine_tui.llm.tuning import Tuning
from spine_tui.llm.wire import TokenOdds
from spine_tui.llm.written_tools import written_out

_FIRST_WITH_ODDS = [0, 12, 11]
_BATCH = 64  # the server finishes its batch before it sees a cancel; its own is 512 tokens
_MODELFILE_STOP = re.compile(r'^stop +"([^"\\]+)"$', re.MULTILINE)
_PROBE = Request((Message("user", "Hello"),), max_tokens=1, begin="Begun reply")


class OllamaProvider:
    def __init__(self, server: OllamaServer, window: int, tuning: Tuning) -> None:
        self.name = f"ollama:{server.model}"
        self.window = window
        self.concurrency = tuning.concurrency or server.usual_concurrency
        self.abilities = Abilities(
            schema=True,
            begun_replies=True,
            logits=False,
            native_tools=False,
            exact_token_counts=False,
        )
        self.parameters: int | None = None
        self._server = server
        self._tuning = tuning
        self._loaded = False
        self._can_think = False
        self._closes_begun_replies = False
        self._model_stops: list[str] = []

    async def load(self, on_progress: Callable[[Progress], None]) -> None:
        if not self._loaded:
            on_progress(Progress("loading"))
            await retrying(self._inspect, self._tuning.max_retries)

    async def _inspect(self) -> None:
        shown = await self._server.ask("/api/show", {})
        facts = shown.get("model_info") or {}
        trained = facts.get(f"{facts.get('general.architecture')}.context_length")
        self.window = min(self.window, trained or self.window)
        self.parameters = facts.get("general.parameter_count")
        capabilities = shown.get("capabilities") or ()
        self._can_think = "thinking" in capabilities
        native_tools = "tools" in capabilities and self._tuning.native_tools is not False
        self.abilities = replace(self.abilities, native_tools=native_tools)
        self._model_stops = _MODELFILE_STOP.findall(shown.get("parameters") or "")
        # Ollama leaves the last turn open for templates that take one prompt at a time. One that
        # loops over the messages may close it, and the model would then start a second reply.
        if "messages" in (shown.get("template") or "").lower():
            rendered = await self._render(_PROBE)
            if rendered is None:
                self.abilities = replace(self.abilities, begun_replies=False)
            else:
                self._closes_begun_replies = not rendered.endswith(_PROBE.begin)
        with suppress(ModelError):  # a proxy may hide this page
            version = re.findall(
                r"\d+", str((await self._server.fetch("/api/version")).get("version"))
            )
            self.abilities = replace(
                self.abilities, odds=[*map(int, version[:3])] >= _FIRST_WITH_ODDS
            )
        self._loaded = True

    async def count_tokens(self, request: Request) -> int:
        return most_tokens(request)

    async def generate(self, request: Request, on_update: Callable[[Update], None]) -> Reply:
        await self.load(on_update)
        return await collect_reply(self._stream, request, on_update, self._tuning)

    async def close(self) -> None:
        """Nothing is held between requests; Ollama unloads an idle model itself."""

    async def _stream(self, request: Request) -> AsyncGenerator[Update | Ended, None]:
        if request.begin or not (request.tools and self.abilities.native_tools):
            request = written_out(request)
        estimate = most_tokens(request)
        require_room(estimate, request.max_tokens + request.thinking_budget, self.window)
        yield Progress("reading")
        path, body = await self._route(request)
        # The server is silent while the model writes a call, which may hold a whole file.
        writing = request.max_tokens / TOKENS_PER_STALL if request.tools else 0
        stream = self._server.stream(path, body, patience_to_read(estimate) + writing, 1 + writing)
        calls: list[ToolCall] = []
        usage = Usage(estimate)  # the real counts come only with the last chunk
        yield usage
        async with aclosing(stream) as chunks:
            async for chunk in chunks:
                calls += _calls(chunk)
                for token in chunk.get("logprobs") or ():
                    yield self._server.read(TokenOdds, token).odds
                for delta in _deltas(chunk):
                    usage = replace(usage, output=usage.output + 1)
                    yield usage
                    yield delta
                if chunk.get("done"):
                    read = chunk.get("prompt_eval_count", estimate)
                    yield Usage(read, 0, chunk.get("eval_count", usage.output))
                    self._refuse_cut_prompt(request, read)
                    cut_off = chunk.get("done_reason") == "length"
                    yield Ended("length") if cut_off else Ended("stop", tuple(calls))

    async def _route(self, request: Request) -> tuple[str, dict[str, Any]]:
        if request.begin and self._closes_begun_replies:
            opening = await self._render(replace(request, begin=""))
            if opening is not None:
                prompt = {"prompt": opening + request.begin, "raw": True}
                return "/api/generate", self._settings(request) | prompt
        return "/api/chat", self._chat(request)

    async def _render(self, request: Request) -> str | None:
        """The prompt as the model's template writes it; None from a server too old to say."""
        body = self._chat(replace(request, max_tokens=1)) | {"_debug_render_only": True}
        answer = await self._server.ask("/api/chat", body, STALLS_TO_LOAD)
        rendered: str | None = answer.get("_debug_info", {}).get("rendered_template")
        return rendered

    def _chat(self, request: Request) -> dict[str, Any]:
        begun = [Message("assistant", request.begin)] if request.begin else []
        names = {call.id: call.name for message in request.messages for call in message.calls}
        messages = [_message(message, names) for message in (*request.messages, *begun)]
        tools = {"tools": [as_function(tool) for tool in request.tools]} if request.tools else {}
        return self._settings(request) | {"messages": messages} | tools

    def _settings(self, request: Request) -> dict[str, Any]:
        think = request.thinking_budget > 0
        # The server would also stop inside the thinking, so then only our own reader looks.
        stops = [] if think else [stop for stop in request.stop if stop]
        settings: dict[str, Any] = {
            "model": self._server.model,
            "stream": True,
            "think": think and self._can_think,
            "truncate": False,
            "shift": False,
            "options": {
                "num_ctx": self.window,
                "num_batch": _BATCH,
                "num_predict": request.max_tokens + request.thinking_budget,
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
        if request.rivals and self.abilities.odds:
            settings |= {"logprobs": True, "top_logprobs": request.rivals}
        if request.schema is not None:
            settings["format"] = dict(request.schema)
        return settings

    def _refuse_cut_prompt(self, request: Request, read: int) -> None:
        """Older servers ignore `truncate`, and show a cut only in their count."""
        if looks_cut(request, read):
            raise ContextOverflowError(
                f"Ollama cut the prompt to {read} tokens, so its reply was dropped. Update "
                f"Ollama, let it use a window of {self.window}, or narrow the task."
            )


def _message(message: Message, names: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.role == "tool":
        fields |= {"tool_call_id": message.call_id, "tool_name": names.get(message.call_id, "")}
    if message.calls:
        fields["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": parsed_arguments(call)}}
            for call in message.calls
        ]
    return fields


def _calls(chunk: dict[str, Any]) -> list[ToolCall]:
    calls = []
    for call in (chunk.get("message") or {}).get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = function.get("arguments") or {}
        text = (
            arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        )
        calls.append(StreamedCall(call.get("id", ""), function.get("name", ""), [text]).finished())
    return calls


def _deltas(chunk: dict[str, Any]) -> list[Delta]:
    message = chunk.get("message") or chunk
    thought, text = message.get("thinking"), message.get("content") or chunk.get("response")
    return [Delta(part, thinking) for part, thinking in ((thought, True), (text, False)) if part]

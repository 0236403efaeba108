"""What the providers behind a server have in common."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from spine_tui.llm import images
from spine_tui.llm.chat_template import Template
from spine_tui.llm.http.control_text import disarmed, restored
from spine_tui.llm.http.endpoint import Endpoint, RefusedError
from spine_tui.llm.http.estimate import Estimator, looks_cut
from spine_tui.llm.http.retrying import retrying
from spine_tui.llm.provider import (
    DEFAULT_WINDOW,
    Abilities,
    ContextOverflowError,
    Delta,
    Message,
    ModelError,
    Progress,
    ProviderConfig,
    Reply,
    Request,
    Update,
    Usage,
    require_room,
)
from spine_tui.llm.replies import Ended, Leeway, as_sent, collect_reply
from spine_tui.llm.written_tools import one_call_schema, written_out

_HOSTED_WINDOW = 32768  # assumed of a host that does not say
_NO_TOOLS = re.compile(
    r"(?=.*(tool|function.?call))"
    r"(?=.*(support|enable|requires? --|unknown|unrecognized|not (allowed|permitted)))",
    re.IGNORECASE,
)
_NO_IMAGES = re.compile(
    r"image|vision|multi.?modal|mmproj|content\W.*\b(string|str)\b", re.IGNORECASE
)
_ABOUT_TURNS = re.compile(
    r"\broles?\b|alternat|successive|consecutive|system[ _](message|prompt|turn|instruction)"
    r"|developer instruction",
    re.IGNORECASE,
)


class ServedProvider(ABC):
    """Assumes the best of a server, and gives up for good whatever it then refuses."""

    optional_fields: tuple[str, ...]  # of a request's body
    schema_field: str
    forces_calls = True  # by `tool_choice`
    counts_whole_prompts = True  # the cached part too
    names_a_host = False  # then any other address is taken for a gateway to that host

    def __init__(self, config: ProviderConfig, server: Endpoint) -> None:
        window, tuning = config.window, config.tuning
        self.name = f"{config.prefix}:{server.model}"
        self.hosted = self.names_a_host or server.is_hosted
        self.window = window or (DEFAULT_WINDOW if server.is_local else _HOSTED_WINDOW)
        self.concurrency = tuning.concurrency or server.usual_concurrency
        self.abilities = Abilities(
            schema=tuning.guided_decoding is not False,
            native_tools=tuning.native_tools is not False,
            images=True,
        )
        self._server = server
        self._tuning = tuning
        self._wanted_window = window
        self._leeway, self._estimator = Leeway(), Estimator()
        self._refused: set[str] = set()
        self._template = Template()
        self._loaded = False

    async def load(self, on_progress: Callable[[Progress], None]) -> None:
        if not self._loaded:
            on_progress(Progress("loading"))
            await retrying(self._inspect, self._tuning.max_retries)
            self._loaded = True

    async def count_tokens(self, request: Request) -> int:
        await self.load(lambda _: None)
        sent = as_sent(disarmed(request))
        return (await retrying(lambda: self._fitted(sent), self._tuning.max_retries))[1]

    async def generate(self, request: Request, on_update: Callable[[Update], None]) -> Reply:
        await self.load(on_update)
        if request.prefill and not self.abilities.prefill:
            raise ModelError(f"{self.name} cannot continue a prefilled reply. Use another model.")
        reply = await collect_reply(
            self._stream, disarmed(request), on_update, self._tuning, self._thinking_room
        )
        return restored(reply)

    async def close(self) -> None:  # noqa: B027
        """Nothing is held between requests."""

    @abstractmethod
    async def _inspect(self) -> None:
        """Ask the server for its window and abilities."""

    @abstractmethod
    def _body(self, request: Request, limit: int) -> dict[str, Any]: ...

    @abstractmethod
    def _send(
        self, request: Request, body: dict[str, Any], prompt_tokens: int
    ) -> AsyncGenerator[Update | Ended, None]: ...

    @property
    def _thinking_room(self) -> Leeway | None:
        return self._leeway

    async def _count(self, request: Request) -> int:
        return self._estimator.count(request)

    def _note(
        self,
        window: int | None,
        tools: bool | None = None,
        schema: bool | None = None,
        sees: bool | None = None,
    ) -> None:
        """What the server says of itself; None where it is silent."""
        if window and window > 0:
            self.window = min(self._wanted_window or window, window)
        if tools is False and not self._tuning.native_tools:
            self.abilities = replace(self.abilities, native_tools=False)
        if schema is False:
            self.abilities = replace(self.abilities, schema=False)
        if sees is False:
            self.abilities = replace(self.abilities, images=False)

    def _refuse_cut_prompt(self, request: Request, read: int) -> None:
        if looks_cut(request, read):
            raise ContextOverflowError(
                f"The server cut the prompt to {read} tokens, so its reply was dropped. Give the "
                "server a larger window, or set the provider's `context_window` to its real one."
            )

    async def _stream(self, request: Request) -> AsyncGenerator[Update | Ended, None]:
        while True:
            fitted, tokens = await self._fitted(request)
            limit = request.max_tokens + request.thinking_budget
            require_room(tokens, limit, self.window)
            body = self._body(fitted, min(limit + self._leeway.tokens, self.window - tokens))
            body = {key: value for key, value in body.items() if key not in self._refused}
            yield Progress("reading")
            begun = False
            try:
                async with aclosing(self._send(fitted, body, tokens)) as events:
                    async for event in events:
                        if fitted.must_call and _ends_without_a_call(event):
                            self.forces_calls = False  # it took `tool_choice` and ignored it
                        if isinstance(event, Usage) and self.counts_whole_prompts:
                            self._estimator.note(fitted, event.prompt)
                        begun = begun or isinstance(event, Delta)
                        yield event
                return
            except RefusedError as refusal:
                if begun:  # it took the request, and a second reply would be joined to this one
                    raise
                reason = refusal.reason
                if fitted.images and _NO_IMAGES.search(reason):
                    self._note(None, sees=False)
                elif not (self._rearrange(reason, fitted) or self._give_up_something(reason, body)):
                    raise

    async def _fitted(self, request: Request) -> tuple[Request, int]:
        """The request as this server takes it, and its size. Counting may run the template."""
        while True:
            fitted = self._template.fit(self._within_abilities(request))
            try:
                words = await self._count(replace(fitted, images={}))
                return fitted, words + images.tokens_of(fitted)
            except RefusedError as refusal:
                if not self._rearrange(refusal.reason, fitted):
                    raise

    def _rearrange(self, reason: str, refused: Request) -> bool:
        """Templates word their refusals loosely, so try each cure that changes the request."""
        if not _ABOUT_TURNS.search(reason):
            return False
        alternating = replace(self._template, alternates=True)
        for stricter in (alternating, replace(alternating, takes_system=False)):
            if stricter.fit(refused) != refused:
                self._template = stricter
                return True
        if has_results := any(message.role == "tool" for message in refused.messages):
            self.abilities = replace(self.abilities, native_tools=False)
        return has_results

    def _give_up_something(self, reason: str, body: Mapping[str, Any]) -> bool:
        named = (key for key in self.optional_fields if re.search(rf"\b{key}\b", reason, re.I))
        if "tool_choice" in body and re.search(r"(?i)tool.?choice", reason):
            self.forces_calls = False
        elif "tools" in body and _NO_TOOLS.match(reason):
            self.abilities = replace(self.abilities, native_tools=False)
        elif field := next((key for key in named if key in body), None):
            self._refused.add(field)
        elif self.schema_field in body and re.search(r"(?i)schema|format|grammar", reason):
            self.abilities = replace(self.abilities, schema=False)
        else:
            return False
        return True

    def _within_abilities(self, request: Request) -> Request:
        if not self.abilities.images:
            request = images.without_images(request)
        native = bool(request.tools) and self.abilities.native_tools and not request.prefill
        if request.must_call and not (native and self.forces_calls):
            constrains = request.tools and not request.prefill
            schema = one_call_schema(request.tools) if constrains else request.schema
            request = as_sent(replace(request, schema=schema, must_call=False))
        if not native:
            request = written_out(request)
        if request.schema is None or self.abilities.schema:
            return request
        wish = f"Reply with only JSON that fits this schema: {json.dumps(dict(request.schema))}"
        *earlier, last = request.messages
        if last.role == "user":
            ending = [Message("user", f"{last.content}\n\n{wish}")]
        else:
            ending = [last, Message("user", wish)]
        return replace(request, messages=(*earlier, *ending), schema=None)


def _ends_without_a_call(event: Update | Ended) -> bool:
    return isinstance(event, Ended) and event.reason == "stop" and not event.calls

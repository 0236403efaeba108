"""From a backend's raw stream to a Reply: thinking, stop strings, caps and loops."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Literal

from spine_tui.llm import debug
from spine_tui.llm.http.retrying import LostConnectionError, retrying
from spine_tui.llm.markers import Markers
from spine_tui.llm.provider import (
    Delta,
    ModelError,
    Odds,
    Progress,
    Reply,
    Request,
    ToolCall,
    Tuning,
    Update,
    Usage,
)
from spine_tui.llm.repetition import is_looping
from spine_tui.llm.thinking import ThinkingSplitter, unfinished_match

_LEEWAY_TOKENS = 2048
_UNTUNED = Tuning()
_USUAL_MARKERS = Markers()

_Finish = Literal["stop", "length", "repetition"]


@dataclass(frozen=True)
class Ended:
    """The backend's last word: it ended the reply itself."""

    reason: Literal["stop", "length"]
    calls: tuple[ToolCall, ...] = ()
    cost: float | None = None  # if the server says


@dataclass
class Leeway:
    """Room for the thinking of a served model that has shown that it cannot be made to stop."""

    tokens: int = 0

    def grant(self) -> None:
        self.tokens = _LEEWAY_TOKENS


# A Delta is about one token, marked as thinking only if the backend separates that itself.
Stream = Callable[[Request], AsyncGenerator[Update | Ended, None]]


def as_sent(request: Request) -> Request:
    """A prefilled or constrained reply starts with its answer, which leaves no place to think."""
    if request.prefill and request.schema is not None:
        raise ValueError("A reply cannot be both begun and constrained by a schema.")
    if request.prefill or request.schema is not None:
        return replace(request, thinking_budget=0)
    return request


async def collect_reply(
    stream: Stream,
    request: Request,
    on_update: Callable[[Update], None],
    tuning: Tuning = _UNTUNED,
    leeway: Leeway | None = None,
    markers: Markers = _USUAL_MARKERS,
) -> Reply:
    request = as_sent(request)
    debug.log("request", request=request)
    try:
        reply = await _Collector(stream, on_update, tuning, leeway, markers).collect(request)
    except ModelError as error:
        debug.log("error", error=str(error))
        raise
    debug.log("reply", reply=reply)
    return reply


@dataclass
class _Collector:
    """All the tries at one reply, and what they have cost together."""

    stream: Stream
    on_update: Callable[[Update], None]
    tuning: Tuning
    leeway: Leeway | None
    markers: Markers
    usage: Usage = Usage()  # noqa: RUF009 - it is frozen
    cost: float = 0.0
    thinking: str = ""

    async def collect(self, request: Request) -> Reply:
        """Thinking that overruns or never closes yields nothing: ask again with thinking off."""
        if reply := await self._ask(request):
            return reply
        thinking, direct = self.thinking, replace(request, thinking_budget=0)
        if self.leeway:
            self.leeway.grant()
        elif not (request.prefill or request.thinking_budget or request.schema is not None):
            # A model that thought though asked not to is handed a finished, empty thought.
            direct = replace(direct, prefill=self.markers.empty_thought)
        if reply := await self._ask(direct):
            return replace(reply, thinking=thinking or reply.thinking)
        raise ModelError(
            "The model kept thinking and never answered, even with thinking off. Use another model."
        )

    async def _ask(self, request: Request) -> Reply | None:
        shown = _ShownOnce(self.on_update)

        async def attempt() -> Reply | None:
            shown.start_again()
            reader = _Reader(request, shown, self)
            try:
                reply = await reader.read(self.stream)
            except ModelError:
                if reader.usage.output:  # a request that was turned away costs nothing
                    self._charge(reader)
                raise
            self._charge(reader)
            self.thinking = reader.thinking
            return reply and replace(reply, usage=self.usage, cost=self.cost)

        return await retrying(attempt, self.tuning.max_retries)

    def _charge(self, reader: "_Reader") -> None:
        billed = reader.ending.cost if reader.ending else None
        self.usage += reader.usage
        self.cost += self.tuning.cost(reader.usage) if billed is None else billed


class _Reader:
    def __init__(self, request: Request, on_update: Callable[[Update], None], tries: _Collector):
        self.usage = Usage()
        self.ending: Ended | None = None
        self._spent = tries.usage
        self._thinking_budget = request.thinking_budget + (tries.leeway or Leeway()).tokens
        self._request = request
        self._on_update = on_update
        self._prompt = "\n".join(message.content for message in request.messages)
        self._stops = [stop for stop in request.stop if stop]
        self._split = ThinkingSplitter(prefilled=bool(request.prefill), markers=tries.markers)
        self._in_thought = False
        self._thinking_tokens = self._answer_tokens = 0
        self._thinking_shown = self._answer_shown = 0

    @property
    def thinking(self) -> str:
        return self._split.thinking.strip()

    async def read(self, stream: Stream) -> Reply | None:
        """None when there was only thinking."""
        finish = await self._follow(stream)
        self._split.flush()
        if self._cut_at_stop():
            finish = "stop"
        self._show(len(self._split.answer))
        calls = self.ending.calls if self.ending else ()
        unanswered = self._in_thought or (self.thinking and not self._split.answer.strip())
        if self._split.in_thought or (unanswered and not calls):
            return None
        return Reply(self._split.answer, self.thinking, finish, self.usage, calls)

    async def _follow(self, stream: Stream) -> _Finish:
        async with aclosing(stream(self._request)) as events:
            async for event in events:
                match event:
                    case Ended(reason):
                        self.ending = event
                        return reason
                    case Usage():
                        self.usage = event
                        self._on_update(self._spent + event)
                    case Progress() | Odds():
                        self._on_update(event)
                    case Delta() if finish := self._take(event):
                        return finish
        raise LostConnectionError("The model's reply broke off before its end. Try again.")

    def _take(self, delta: Delta) -> _Finish | None:
        split = self._split
        if delta.thinking:
            split.thinking += delta.text
        elif self._answer_tokens >= self._request.max_tokens:
            return "length"
        else:
            had = len(split.answer)
            split.feed(delta.text)
            if len(split.answer) < had:  # all of that was thinking after all
                self._answer_tokens = self._answer_shown = 0
        self._in_thought = delta.thinking or split.in_thought
        if self._cut_at_stop():
            return "stop"
        held = max((unfinished_match(split.answer, stop) for stop in self._stops), default=0)
        self._show(len(split.answer) - held)
        if self._in_thought:
            self._thinking_tokens += 1
            if self._thinking_tokens > self._thinking_budget:
                return "length"
        else:
            self._answer_tokens += 1
        current = split.thinking if self._in_thought else split.answer
        return "repetition" if is_looping(current, self._prompt) else None

    def _cut_at_stop(self) -> bool:
        found = (self._split.answer.find(stop, self._answer_shown) for stop in self._stops)
        first = min((at for at in found if at >= 0), default=None)
        if first is not None:
            self._split.answer = self._split.answer[:first]
        return first is not None

    def _show(self, answer_end: int) -> None:
        if thought := self._split.thinking[self._thinking_shown :]:
            self._thinking_shown += len(thought)
            self._on_update(Delta(thought, thinking=True))
        if text := self._split.answer[self._answer_shown : answer_end]:
            self._answer_shown += len(text)
            self._on_update(Delta(text))


class _ShownOnce:
    """A new try goes on where the old one broke off. One that differs is only in the Reply."""

    def __init__(self, on_update: Callable[[Update], None]) -> None:
        self._on_update = on_update
        self._shown = {True: "", False: ""}  # by whether it is thinking
        self._to_repeat = {**self._shown}  # with no entry once this try has taken another course

    def start_again(self) -> None:
        self._to_repeat = {**self._shown}

    def __call__(self, update: Update) -> None:
        if not isinstance(update, Delta):
            self._on_update(update)
            return
        old = self._to_repeat.pop(update.thinking, None)
        if old is not None and (old.startswith(update.text) or update.text.startswith(old)):
            self._to_repeat[update.thinking] = old[len(update.text) :]
            if new := update.text[len(old) :]:
                self._shown[update.thinking] += new
                self._on_update(Delta(new, update.thinking))

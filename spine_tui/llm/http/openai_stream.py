"""Follows one reply from an OpenAI-style server."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from spine_tui.llm.calls import StreamedCall, finished
from spine_tui.llm.http.openai_wire import CallFragment, Choice, Chunk, Counts, Said, Timings
from spine_tui.llm.http.retrying import LostConnectionError
from spine_tui.llm.provider import Delta, ModelError, Progress, Update, Usage
from spine_tui.llm.replies import Ended

_TEXT_OF_DETAIL = {"reasoning.text": "text", "reasoning.summary": "summary"}


class OpenAiStream:
    def __init__(self, model: str, prompt_tokens: int) -> None:
        self.usage = Usage(prompt_tokens)  # the real counts come only at the end
        self.counts, self.timings = Counts(), Timings()
        self.finish_reason = ""
        self.answered = False
        self._calls: list[StreamedCall] = []
        self._by_index: dict[int | None, StreamedCall] = {}
        self._model = model
        self._thought: dict[str, str] = {}  # by the name that this server has for it
        self._details: list[dict[str, Any]] = []

    def take(self, chunk: Chunk) -> Iterator[Update]:
        self.timings = chunk.timings or self.timings
        if reading := chunk.prompt_progress:
            self.usage = Usage(reading.processed, reading.cache)
            yield self.usage
            yield Progress("reading", reading.processed, reading.total)
        for choice in chunk.choices[:1]:
            yield from self._take_choice(choice)
        if chunk.usage and chunk.usage.prompt_tokens:
            counts = self.counts = chunk.usage
            self.usage = Usage(counts.prompt_tokens, counts.cached or 0, counts.completion_tokens)
            yield self.usage

    def ending(self) -> Ended:
        if self.finish_reason == "content_filter":
            raise ModelError("The host's content filter stopped the reply. Reword the task.")
        if self.finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise LostConnectionError("The server gave up in the middle of its reply. Try again.")
        if self.finish_reason in ("length", "model_length"):
            return Ended("length", cost=self.counts.cost)
        turn = {"reasoning_details": self._details} if self._details else self._thought
        return Ended("stop", finished(self._calls, self._model, **turn), self.counts.cost)

    def _take_reasoning(self, said: Said) -> None:
        if said.thinking:
            name = "reasoning_content" if said.reasoning_content else "reasoning"
            self._thought[name] = self._thought.get(name, "") + said.thinking
        for piece in said.reasoning_details:
            last = self._details[-1] if self._details else {}
            # A block's text comes in pieces, and its signature holds only for all of it.
            key = _TEXT_OF_DETAIL.get(str(piece.get("type")))
            if key and all(last.get(name) == piece.get(name) for name in ("type", "index")):
                text = f"{last.get(key) or ''}{piece.get(key) or ''}"
                last |= {name: value for name, value in piece.items() if value} | {key: text}
            else:
                self._details.append(dict(piece))

    def _take_choice(self, choice: Choice) -> Iterator[Update]:
        said, text = choice.said, choice.said.content or choice.text
        self.finish_reason = choice.finish_reason or self.finish_reason
        self.answered = self.answered or bool(text)
        self._take_reasoning(said)
        for fragment in said.tool_calls:
            self._take_fragment(fragment)
        if text or said.thinking or said.tool_calls:
            self.usage = replace(self.usage, output=self.usage.output + 1)
            yield self.usage
        yield from (token.odds for token in choice.odds)
        if said.thinking:
            yield Delta(said.thinking, thinking=True)
        if text:
            yield Delta(text)

    def _take_fragment(self, fragment: CallFragment) -> None:
        call = self._by_index.get(fragment.index)
        # Some servers give every call the same index, or none: a new name then starts a new call.
        if call is None or (fragment.name and call.name and not fragment.id == call.id != ""):
            call = self._by_index[fragment.index] = StreamedCall()
            self._calls.append(call)
        call.id, call.name = call.id or fragment.id, call.name or fragment.name or ""
        call.extra_content |= fragment.extra_content
        arguments = fragment.arguments or ""
        call.fragments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

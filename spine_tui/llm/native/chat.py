"""Replies from the loaded model, sent token by token. The parent decides where they stop."""

import codecs
from collections import deque
from pathlib import Path
from typing import Any, Literal

from spine_tui.llm.native.branch_decoder import NativeBranchDecoder
from spine_tui.llm.native.branch_styles import GreedyLines, SampledEdits
from spine_tui.llm.native.cache_settings import CacheSettings
from spine_tui.llm.native.drafting import draft
from spine_tui.llm.native.engine import Engine
from spine_tui.llm.native.meter import Meter
from spine_tui.llm.native.prompt_cache import PromptCache
from spine_tui.llm.native.recovery import Mode, build_id
from spine_tui.llm.native.sampler import Sampler, open_sampler
from spine_tui.llm.native.scoring import Scoring
from spine_tui.llm.native.vocabulary import Vocabulary
from spine_tui.llm.provider import MAX_EDIT_TOKENS, Delta, Progress, Step, require_room
from spine_tui.process.channel import Channel


class Chat:
    """Lives in the child process, with whatever can crash, print or block in native code."""

    def __init__(
        self, path: Path, window: int, mode: Mode, cache: CacheSettings, channel: Channel
    ) -> None:
        self._channel = channel
        self._engine = Engine(path, window, mode, channel.send)
        self._vocabulary = Vocabulary(self._engine.model)
        file = path.stat()
        identity = (path.resolve(), file.st_size, file.st_mtime_ns, build_id(), mode)
        self._cache = PromptCache(self._engine, cache, ascii(identity))

    def window(self) -> int:
        return self._engine.window

    def keep(self) -> None:
        self._cache.keep_all()

    def render(self, request: dict[str, Any]) -> str:
        return self._vocabulary.render(request)

    def count(self, request: dict[str, Any]) -> int:
        return len(self._prompt(request)[0])

    def generate(self, request: dict[str, Any]) -> Literal["stop", "length"]:
        prompt, starts_in_thought = self._prompt(request)
        limit = request["max_tokens"] + request["thinking_budget"]
        require_room(len(prompt), limit, self._engine.window)
        with open_sampler(
            self._vocabulary.handle, request["temperature"], request["seed"], request["schema"]
        ) as sampler:
            self._cache.prepare(prompt[:-1], private=request["private"])
            meter = Meter(self._engine, self._channel)
            meter.cached = self._engine.reuse_prefix(prompt)
            meter.count()
            self._channel.send(Progress("reading", meter.cached, len(prompt)))
            meter.read_on(prompt)
            if starts_in_thought:
                self._channel.send(Delta(request["markers"].opening))
            return self._write(sampler, limit, meter)

    def score(
        self, request: dict[str, Any], openings: list[str], choices: list[str]
    ) -> list[list[float]]:
        scoring, rows = Scoring(self._engine, self._channel), []
        for opening in openings:
            prefill = request["prefill"] + opening
            # Each is tokenized whole, since a choice may merge with the end of its opening.
            texts = [self._prompt(request | {"prefill": prefill + choice})[0] for choice in choices]
            require_room(max(map(len, texts)), 0, self._engine.window)
            context = self._prompt(request | {"prefill": prefill})[0]
            self._cache.prepare(context[:-1], private=request["private"])
            if (scores := scoring.endings(context, texts)) is None:
                break
            rows.append(scores)
        return rows

    def survey(self, request: dict[str, Any], text: str) -> list[Step]:
        decoder, prompt = self._decoder(request, text)
        return decoder.survey(prompt, text)

    def complete(
        self, request: dict[str, Any], text: str, points: list[tuple[int, str]]
    ) -> list[str]:
        decoder, prompt = self._decoder(request, text)
        return decoder.complete(prompt, text, points, GreedyLines())

    def sample_edits(
        self, request: dict[str, Any], text: str, points: list[tuple[int, str]], comment: str
    ) -> list[str]:
        decoder, prompt = self._decoder(request, text)
        style = SampledEdits(self._vocabulary, request["temperature"], request["seed"], comment)
        return decoder.complete(prompt, text, points, style)

    def _decoder(self, request: dict[str, Any], text: str) -> tuple[NativeBranchDecoder, list[int]]:
        engine, vocabulary, prompt = self._engine, self._vocabulary, self._prompt(request)[0]
        room = len(vocabulary.tokenize_after(text)) + engine.branches * MAX_EDIT_TOKENS
        require_room(len(prompt), room, engine.window)
        private = request["private"]
        return NativeBranchDecoder(
            engine, vocabulary, self._channel, self._cache, private=private
        ), prompt

    def _prompt(self, request: dict[str, Any]) -> tuple[list[int], bool]:
        """The tokens, and whether the template has opened the reply's thinking itself."""
        text, markers = self._vocabulary.render(request), request["markers"]
        prefill, free = request["prefill"], request["schema"] is None
        if request["thinking_budget"] and free and not prefill:
            return self._vocabulary.tokenize(text), markers.opened_by(text)
        if prefill == markers.empty_thought:  # ours, so its markers are tokens and not text
            text, prefill = text + prefill * (not markers.opened_by(text)), ""
        text = markers.past_thinking(text, may_call=bool(request["tools"]) and free and not prefill)
        return self._vocabulary.tokenize(text + self._vocabulary.plain(prefill)), False

    def _write(self, sampler: Sampler, limit: int, meter: Meter) -> Literal["stop", "length"]:
        characters = codecs.getincrementaldecoder("utf-8")(errors="replace")
        engine, row, guessed = self._engine, -1, deque[int]()
        try:
            for written in range(1, limit + 1):
                if self._channel.cancelled():
                    break
                token = sampler.next_token(engine, row)
                if self._vocabulary.ends_reply(token):
                    return "stop"
                meter.count(written=1)
                self._channel.send(Delta(characters.decode(self._vocabulary.piece(token))))
                # A guess stands only if the sampler chose it too, so drafts change no odds.
                if guessed and guessed[0] == token:
                    guessed.popleft()
                    row += 1
                elif written < limit:
                    engine.unwrite(len(guessed))
                    guesses = [] if engine.stateful else draft([*engine.tokens, token])
                    row, guessed = 0, deque(guesses[: limit - written - 1])
                    engine.write([token, *guessed])
        finally:
            engine.unwrite(len(guessed))
        return "length"

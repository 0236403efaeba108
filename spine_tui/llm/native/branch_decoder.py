"""Reads a text as if the model had written it, and writes on from other tokens, many at a time."""

import codecs
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy

from spine_tui.llm.line_ends import is_complete
from spine_tui.llm.native.engine import Engine, shared_length
from spine_tui.llm.native.meter import Meter
from spine_tui.llm.native.prompt_cache import PromptCache
from spine_tui.llm.native.vocabulary import Vocabulary
from spine_tui.llm.provider import MAX_BRANCH_TOKENS, Progress, Step
from spine_tui.process.channel import Channel

_RIVALS = 16  # more than a server gives, as here they cost nothing


@dataclass
class _Branch:
    number: int
    position: int
    token: int  # the next to be evaluated
    head: str  # the text before it
    last: int = 0  # the position at which it is cut off
    written: bytes = b""
    tokens: list[int] = field(default_factory=list)


class NativeBranchDecoder:
    """One call."""

    def __init__(
        self,
        engine: Engine,
        vocabulary: Vocabulary,
        channel: Channel,
        cache: PromptCache,
        *,
        private: bool,
    ) -> None:
        self._engine, self._vocabulary, self._channel = engine, vocabulary, channel
        self._cache, self._private = cache, private
        self._meter = Meter(engine, channel)
        self._finished: dict[int, str] = {}  # by the branch's number

    def survey(self, prompt: list[int], text: str) -> list[Step]:
        """Each batch's logits are cut down to the top few at once, whatever the vocabulary."""
        engine, tokens = self._engine, self._vocabulary.tokenize_after(text)
        self._begin(prompt[:-1], trims=True)
        if not self._meter.read_on(prompt[:-1]):
            return []
        steps: list[Step] = []
        fed, offsets = [prompt[-1], *tokens[:-1]], self._offsets(tokens)
        for start in range(0, len(fed), engine.logits_batch):
            batch = fed[start : start + engine.logits_batch]
            if self._channel.cancelled():
                break
            engine.append(batch, all_logits=True)
            self._meter.count(read=len(batch))
            self._channel.send(Progress("reading", start + len(batch), len(fed)))
            for index in range(len(batch)):
                steps.append(self._step(index, tokens[start + index], offsets[start + index]))
        return steps

    def complete(
        self, prompt: list[int], text: str, points: Sequence[tuple[int, str]]
    ) -> list[str]:
        tokens = self._vocabulary.tokenize_after(text)
        whole = prompt + tokens
        position_of = {o: i for i, o in reversed([*enumerate(self._offsets(tokens))])}

        def turn(point: tuple[int, tuple[int, str]]) -> int:
            """The longest go first, so that few are left running alone at the end."""
            offset = point[1][0]
            return offset if self._engine.stateful else -_likely_length(text, offset)

        waiting = deque(sorted(enumerate(points), key=turn))
        ends = [len(prompt) + position_of[offset] for _, (offset, _) in waiting]
        engine, live = self._engine, dict[int, _Branch]()
        self._begin(whole[: min(ends) if engine.stateful else max(ends)], trims=engine.stateful)
        try:
            while (waiting or live) and not self._channel.cancelled():
                # A full step is the cheapest for each token, so no slot is left idle.
                while waiting and len(live) < engine.branches:
                    number, (offset, forced) = waiting.popleft()
                    end = len(prompt) + position_of[offset]
                    # A state that cannot be cut is copied as the reading passes each point.
                    if len(engine.tokens) < end and not self._meter.read_on(whole[:end]):
                        return []
                    slot = min(set(range(1, engine.branches + 1)) - live.keys())
                    engine.copy_to(slot, end)
                    first, *rest = self._vocabulary.tokenize_after(forced)
                    branch = _Branch(number, end, first, text[:offset], tokens=rest)
                    branch.last = end + len(rest) + MAX_BRANCH_TOKENS
                    if not self._ends(branch):
                        live[slot] = branch
                self._advance(live)
        finally:
            engine.drop_copies()
        return [text for _, text in sorted(self._finished.items())]

    def _advance(self, live: dict[int, _Branch]) -> None:
        engine = self._engine
        if live:
            engine.step([(slot, branch.position, branch.token) for slot, branch in live.items()])
            self._meter.count(written=len(live))
        for index, (slot, branch) in enumerate([*live.items()]):
            branch.position += 1
            branch.token = (
                branch.tokens.pop(0) if branch.tokens else int(engine.logits(index).argmax())
            )
            if self._ends(branch):
                del live[slot]

    def _ends(self, branch: _Branch) -> bool:
        """Adds the branch's next token to its text, and keeps that if it is the last."""
        ended = self._vocabulary.ends_reply(branch.token)
        branch.written += b"" if ended else self._vocabulary.piece(branch.token)
        text = branch.written.decode(errors="replace")
        if over := ended or is_complete(branch.head, text) or branch.position >= branch.last:
            self._finished[branch.number] = text + "\n" * ended
        return over

    def _begin(self, wanted: list[int], *, trims: bool) -> None:
        engine = self._engine
        self._cache.prepare(wanted, private=self._private, trims=trims)
        shared = shared_length(wanted, engine.tokens)
        if trims or shared < len(wanted):
            engine.rewind(shared)
        self._meter.cached = min(shared, len(engine.tokens))

    def _step(self, index: int, token: int, offset: int) -> Step:
        odds = self._engine.log_probabilities(index)
        top = numpy.argpartition(-odds, _RIVALS)[: _RIVALS + 1].tolist()
        rivals = [
            (self._vocabulary.piece(other).decode(errors="replace"), float(odds[other]))
            for other in top
            if other != token and not self._vocabulary.ends_reply(other)
        ]
        return Step(offset, float(odds[token]), tuple(rivals))

    def _offsets(self, tokens: list[int]) -> list[int]:
        characters, offsets = codecs.getincrementaldecoder("utf-8")(errors="replace"), [0]
        for token in tokens[:-1]:
            offsets.append(offsets[-1] + len(characters.decode(self._vocabulary.piece(token))))
        return offsets


def _likely_length(text: str, offset: int) -> int:
    """In characters. A branch that begins a line may go on to write a block."""
    if not text[:offset].rpartition("\n")[2].strip():
        return len(text)
    return len(text[offset:].partition("\n")[0])

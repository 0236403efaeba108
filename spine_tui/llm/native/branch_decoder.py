"""Reads a text as if the model had written it, and writes on from other tokens, many at a time."""

import codecs
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy

from spine_tui.llm.native.branch_styles import Style
from spine_tui.llm.native.engine import Engine, shared_length
from spine_tui.llm.native.meter import Meter
from spine_tui.llm.native.prompt_cache import PromptCache
from spine_tui.llm.native.vocabulary import Vocabulary
from spine_tui.llm.provider import Progress, Step
from spine_tui.process.channel import Channel

_RIVALS = 16  # more than a server gives, as here they cost nothing


@dataclass
class _Branch:
    numbers: list[int]  # of the points that it stands for: they share it until they differ
    offset: int  # in the text
    start: int  # the same, in tokens and with the prompt
    tokens: list[int]  # those that it was given, and then its own
    limit: int  # at which it is cut off
    done: int = 0  # how many are evaluated
    written: bytes = b""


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
        self, prompt: list[int], text: str, points: Sequence[tuple[int, str]], style: Style
    ) -> list[str]:
        tokens = self._vocabulary.tokenize_after(text)
        whole = prompt + tokens
        position_of = {o: i for i, o in reversed([*enumerate(self._offsets(tokens))])}

        engine, live = self._engine, dict[int, _Branch]()
        alike = defaultdict[tuple[int, str, int], list[int]](list)
        for number, point in enumerate(points):
            # A state that cannot be cut cannot go back to where two of them differ.
            alike[*point, number * engine.stateful].append(number)
        branches = []
        for (offset, forced, _), numbers in alike.items():
            given = self._vocabulary.tokenize_after(forced)
            start = len(prompt) + position_of[offset]
            branches.append(_Branch(numbers, offset, start, given, len(given) + style.max_tokens))

        def turn(branch: _Branch) -> int:
            """The longest go first, so that few are left running alone at the end."""
            if engine.stateful:
                return branch.offset
            return -_likely_length(text, branch.offset) * len(branch.numbers)

        waiting, ends = deque(sorted(branches, key=turn)), [each.start for each in branches]
        self._begin(whole[: min(ends) if engine.stateful else max(ends)], trims=engine.stateful)
        try:
            while (waiting or live) and not self._channel.cancelled():
                # A full step is the cheapest for each token, so no slot is left idle.
                while waiting and len(live) < engine.branches:
                    branch = waiting.popleft()
                    # A state that cannot be cut is copied as the reading passes each point.
                    is_ahead = len(engine.tokens) < branch.start
                    if is_ahead and not self._meter.read_on(whole[: branch.start]):
                        return []
                    slot = min(set(range(1, engine.branches + 1)) - live.keys())
                    engine.copy_to(slot, branch.start)
                    if not self._ends(branch, text, style):
                        live[slot] = branch
                waiting.extendleft(self._advance(live, text, style))
        finally:
            engine.drop_copies()
        return [text for _, text in sorted(self._finished.items())]

    def _advance(self, live: dict[int, _Branch], text: str, style: Style) -> list[_Branch]:
        """Gives the branches that have split off."""
        engine, split = self._engine, []
        if live:
            engine.step([(slot, b.start + b.done, b.tokens[b.done]) for slot, b in live.items()])
            self._meter.count(written=len(live))
        for index, (slot, branch) in enumerate([*live.items()]):
            branch.done += 1
            if branch.done == len(branch.tokens):
                chosen = defaultdict[int, list[int]](list)
                for number in branch.numbers:
                    chosen[style.choose(engine.logits(index), branch.written)].append(number)
                (token, branch.numbers), *others = chosen.items()
                split += [
                    replace(
                        branch, numbers=its, tokens=[*branch.tokens, other], done=0, written=b""
                    )
                    for other, its in others
                ]
                branch.tokens.append(token)
            if self._ends(branch, text, style):
                del live[slot]
        return split

    def _ends(self, branch: _Branch, text: str, style: Style) -> bool:
        """Adds the branch's next token to its text, and keeps that if it is the last."""
        token = branch.tokens[branch.done]
        ended = self._vocabulary.ends_reply(token)
        branch.written += b"" if ended else self._vocabulary.piece(token)
        written = branch.written.decode(errors="replace")
        is_cut_off = branch.done >= branch.limit - 1
        if over := ended or is_cut_off or style.is_over(text, branch.offset, written):
            self._finished |= dict.fromkeys(branch.numbers, written + "\n" * ended)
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

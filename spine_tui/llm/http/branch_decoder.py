"""Decodes branches over a server, which tells the odds only of tokens that it writes itself."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from spine_tui.concurrency import as_finished
from spine_tui.llm.provider import (
    MAX_BRANCH_TOKENS,
    RIVALS,
    Odds,
    Provider,
    Request,
    Step,
    Update,
    Usage,
    candidates_at_once,
)

_TOKENS_AHEAD = 12
_UNLISTED = -8.0  # the log-probability taken for a token that is not among the top few
_WORD = re.compile(r"\s*(\w+|\W)")


class ServedBranchDecoder:
    """It lets the model write along the text, and starts it again wherever it strays."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    async def survey(
        self, request: Request, text: str, on_update: Callable[[Update], None]
    ) -> list[Step]:
        steps: list[Step] = []
        offset, total = 0, Usage()
        while text[offset:].strip():
            told: list[Update] = []
            ahead = replace(
                request,
                prefill=request.prefill + text[:offset],
                max_tokens=_TOKENS_AHEAD,
                stop=(),
                rivals=RIVALS,
            )
            reply = await self._provider.generate(ahead, told.append)
            on_update(total := total + reply.usage)
            odds = [update for update in told if isinstance(update, Odds)]
            # With no odds on offer, what it wrote is the only rival that is known.
            words = (Odds(found[0], ((found[0], 0.0),)) for found in _WORD.finditer(reply.text))
            start = offset
            for token in odds or words:
                length, step = _step(text, offset, token)
                steps.append(step)
                offset += length
                if text[offset - length : offset] != token.text or offset == len(text):
                    break
            if offset == start:
                offset += len(_next_word(text, start))
        return steps

    async def complete(
        self,
        request: Request,
        text: str,
        points: Sequence[tuple[int, str]],
        on_update: Callable[[Update], None],
    ) -> list[str]:
        written, total = {}, Usage()

        async def finish(offset: int, forced: str) -> Usage:
            prefill = request.prefill + text[:offset] + forced
            reply = await self._provider.generate(
                replace(request, prefill=prefill, max_tokens=MAX_BRANCH_TOKENS, stop=("\n",)),
                lambda _: None,
            )
            written[offset, forced] = forced + reply.text + "\n" * (reply.finish == "stop")
            return reply.usage

        # From the end, so that the server's cache is only ever cut.
        branches = (finish(*point) for point in sorted(points, reverse=True))
        async for usage in as_finished(branches, candidates_at_once(self._provider)):
            on_update(total := total + usage)
        return [written[point] for point in points]


def _step(text: str, offset: int, token: Odds) -> tuple[int, Step]:
    """How far this token's place reaches in the text, and its rivals there."""
    fitting = [(word, odds) for word, odds in token.top if word and text.startswith(word, offset)]
    own, odds = max(
        fitting, key=lambda pair: pair[1], default=(_next_word(text, offset), _UNLISTED)
    )
    rivals = tuple(pair for pair in token.top if pair[0] and pair not in fitting)
    return len(own), Step(offset, odds, rivals)


def _next_word(text: str, offset: int) -> str:
    word = _WORD.match(text, offset)
    return word[0] if word else text[offset:]

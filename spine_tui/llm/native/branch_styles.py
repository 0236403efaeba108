"""How a branch chooses its tokens, and how far it goes."""

from typing import Protocol

import numpy
from numpy.typing import NDArray

from spine_tui.llm.edit_ends import edit_of
from spine_tui.llm.line_ends import is_complete
from spine_tui.llm.native.vocabulary import Vocabulary
from spine_tui.llm.provider import MAX_BRANCH_TOKENS, MAX_EDIT_TOKENS
from spine_tui.llm.sampling import MIN_P, TOP_K


class Style(Protocol):
    max_tokens: int

    def choose(self, logits: NDArray[numpy.float32], written: bytes) -> int: ...

    def is_over(self, text: str, offset: int, written: str) -> bool: ...


class GreedyLines:
    max_tokens = MAX_BRANCH_TOKENS

    def choose(self, logits: NDArray[numpy.float32], written: bytes) -> int:
        return int(logits.argmax())

    def is_over(self, text: str, offset: int, written: str) -> bool:
        return is_complete(text[:offset], written)


class SampledEdits:
    """It begins no comment, as comments would take up much of the time."""

    max_tokens = MAX_EDIT_TOKENS

    def __init__(self, vocabulary: Vocabulary, temperature: float, seed: int, comment: str) -> None:
        self._vocabulary, self._temperature = vocabulary, temperature
        self._random, self._comments = numpy.random.default_rng(seed), (comment.encode(), b"/*")
        [*_, self._line_end] = vocabulary.tokenize_after("\n")

    def choose(self, logits: NDArray[numpy.float32], written: bytes) -> int:
        likeliest = numpy.argpartition(-logits, TOP_K)[:TOP_K].tolist()
        tokens = [t for t in likeliest if not self._begins_a_comment(written, t)] or likeliest
        # After code, the model would find another way to write the comment.
        if logits[tokens].max() < logits.max() and written.rpartition(b"\n")[2].strip():
            return self._line_end
        odds = numpy.exp(logits[tokens].astype(float) - logits[tokens].max())
        weights = numpy.where(odds >= MIN_P, odds ** (1 / self._temperature), 0)
        return int(self._random.choice(tokens, p=weights / weights.sum()))

    def is_over(self, text: str, offset: int, written: str) -> bool:
        return edit_of(text, offset, written).is_over

    def _begins_a_comment(self, written: bytes, token: int) -> bool:
        piece = written[-1:].isspace() * b" " + self._vocabulary.piece(token)
        return piece[:1].isspace() and piece.lstrip().startswith(self._comments)

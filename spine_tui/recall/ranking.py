"""Orders the candidates of each channel by what is known of code, then fuses the channels.

The weights were chosen on the tuning half of `bench/recall_queries`. Callers and callees did not
improve those queries, so they are not used.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from spine_tui.languages.language import is_test_path
from spine_tui.recall.index.chunks import Chunk

Scores = Mapping[Chunk, float]


class Channel(NamedTuple):
    """Cosines lie much closer together than BM25 scores, so each has its own discounts."""

    aside: float  # what is left of the score of a test, an example or a document
    brevity: float  # the power by which a very short chunk is discounted


WORDS = Channel(aside=0.35, brevity=0.2)
MEANING = Channel(aside=0.75, brevity=0.1)

_NOT_A_DEFINITION = 0.8
_FULL_CHARACTERS = 600
_SUPPORT_FROM_FILE = 0.2
_RRF_OFFSET = 8
_REPEATED_FILE = 0.65
_NAMED, _QUOTED, _IN_NAMED_FILE = 4.0, 2.0, 2.0

_ASIDE = re.compile(
    r"(^|/)(examples?|samples?|demos?|docs?|bench(marks?)?|vendor(ed)?|third.party|fixtures)/"
    r"|^(dist|build)/|(^|/)[^./]*$|(^|/)\.[^/]*$"
    r"|\.(d\.ts|pyi|md|markdown|rst|txt|adoc|jsonl?|ya?ml|toml|ini|cfg|csv|xml|html?|css|log)$",
    re.IGNORECASE,
)
_ASKS_FOR_ASIDE = re.compile(
    r"\b(tests?|docs|documentation|examples?) (for|of|on|about|that|covering)\b"
    r"|\b(which|unit) tests?\b|\b(readme|changelog)\b",
    re.IGNORECASE,
)
_NAME_OR_PATH = re.compile(r"[\w$][\w$./-]*[\w$]\(?")
_SPELT_AS_CODE = re.compile(r"[_./(]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}")


@lru_cache(maxsize=2**16)
def is_aside(path: str) -> bool:
    """Anything but the project's own source code."""
    return is_test_path(path) or _ASIDE.search(path) is not None


class Question:
    """What a query says beyond its words: names, paths and text that it quotes."""

    def __init__(self, query: str) -> None:
        self._wants_asides = _ASKS_FOR_ASIDE.search(query) is not None
        self._text = query.strip().strip("\"'`?").lower()
        spelt = query.replace("::", ".")
        tokens = _NAME_OR_PATH.findall(spelt)
        self._alone = len(tokens) == 1
        self._spelt_as_code = any(map(_SPELT_AS_CODE.search, tokens))
        self.names = frozenset(
            token.rstrip("(")
            for token in tokens
            if self._alone or _SPELT_AS_CODE.search(token) or f"`{token}`" in spelt
        )
        self._endings = tuple(f"/{name}" for name in self.names if "." in name)
        self._lowered = frozenset(map(str.lower, self.names))

    def weigh(self, scores: Scores, channel: Channel) -> Scores:
        weighed = {chunk: score * self._prior(chunk, channel) for chunk, score in scores.items()}
        # A file that matches in several places is more likely to be the one.
        support: dict[str, float] = defaultdict(float)
        for chunk, score in _fade_by_file(weighed, 0.5).items():
            support[chunk.path] += score
        return {c: score + _SUPPORT_FROM_FILE * support[c.path] for c, score in weighed.items()}

    def finish(self, scores: Scores) -> list[tuple[Chunk, float]]:
        """Best first: one chunk for each definition, spread over files."""
        boosted = {chunk: score * self._boost(chunk) for chunk, score in scores.items()}
        if self._alone:  # a name on its own asks for its definition, however much else uses it
            lead = max(boosted.values(), default=0)
            for chunk in filter(self._is_named, scores):
                boosted[chunk] += lead if self._spelt_as_code or not is_aside(chunk.path) else 0
        best: dict[tuple[str, str, int], Chunk] = {}
        for chunk in ranked(boosted):
            best.setdefault((chunk.path, chunk.symbol, chunk.line), chunk)
        spread = _fade_by_file({chunk: boosted[chunk] for chunk in best.values()}, _REPEATED_FILE)
        return [(chunk, spread[chunk]) for chunk in ranked(spread)]

    def _prior(self, chunk: Chunk, channel: Channel) -> float:
        if self._is_named(chunk) or self._in_named_file(chunk):
            return 1
        prior: float = min(1, len(chunk.text) / _FULL_CHARACTERS) ** channel.brevity
        if is_aside(chunk.path) and not self._wants_asides:
            prior *= channel.aside
        return prior if chunk.symbol else prior * _NOT_A_DEFINITION

    def _boost(self, chunk: Chunk) -> float:
        if self._is_named(chunk):
            return _NAMED / 2 if is_aside(chunk.path) else _NAMED
        boost = _IN_NAMED_FILE if self._in_named_file(chunk) else 1
        return boost * _QUOTED if self._text in chunk.text.lower() else boost

    def _is_named(self, chunk: Chunk) -> bool:
        if self._alone:
            return not self._lowered.isdisjoint(names_of(chunk.symbol.lower()))
        return not self.names.isdisjoint(names_of(chunk.symbol))

    def _in_named_file(self, chunk: Chunk) -> bool:
        return f"/{chunk.path}".endswith(self._endings)


def names_of(symbol: str) -> list[str]:
    """`Cart.total` answers to `Cart.total` and to `total`."""
    return [symbol, symbol.rpartition(".")[2]] if symbol else []


def ranked(scores: Scores) -> list[Chunk]:
    return sorted(scores, key=lambda chunk: (-scores[chunk], chunk.path, chunk.text_line))


def reciprocal_ranks(scores: Scores) -> dict[Chunk, float]:
    return {chunk: 1 / (_RRF_OFFSET + rank) for rank, chunk in enumerate(ranked(scores), 1)}


def fuse(words: Scores, meaning: Scores, unembedded: set[Chunk], vector_weight: float) -> Scores:
    """Weighted reciprocal rank fusion. A chunk still waiting for its vector loses nothing by it."""
    fused = defaultdict(float, reciprocal_ranks(words))
    for chunk in unembedded:
        fused[chunk] *= 1 + vector_weight
    for chunk, share in reciprocal_ranks(meaning).items():
        fused[chunk] += vector_weight * share
    return fused


def _fade_by_file(scores: Scores, factor: float) -> Scores:
    earlier: Counter[str] = Counter()
    faded = {}
    for chunk in ranked(scores):
        faded[chunk] = scores[chunk] * factor ** earlier[chunk.path]
        earlier[chunk.path] += 1
    return faded

"""How well each of some texts matches a report's words. Pure."""

import math
from collections import Counter
from collections.abc import Sequence

from spine_tui.recall.index.terms import query_terms, terms_of
from spine_tui.workflow.planning.names import COMMON

_SATURATION = 1.2
_LENGTH = 0.3  # less than is usual for BM25, since a long function also holds more bugs
_CONVINCING = 2.0  # a best match below this is probably chance
_FEW = 20  # among fewer texts, no word would seem rare
_COMMON = frozenset(terms_of(" ".join(COMMON)).split())


def matches(texts: Sequence[str], query: str) -> list[float]:
    """BM25, scaled so that a good best match has 1."""
    wanted = [term for term in query_terms(query) if term not in _COMMON]
    counts = [Counter(terms_of(text).split() if wanted else ()) for text in texts]
    usual = sum(own.total() for own in counts) / max(1, len(texts)) or 1
    holders = Counter(term for own in counts for term in wanted if term in own)
    rarity = {term: math.log(max(_FEW, len(texts) + 1) / (n + 0.5)) for term, n in holders.items()}

    def score(own: Counter[str]) -> float:
        damping = _SATURATION * (1 - _LENGTH + _LENGTH * own.total() / usual)
        return sum(rare * own[term] / (own[term] + damping) for term, rare in rarity.items())

    scores = [*map(score, counts)]
    best = max([_CONVINCING, *scores])
    return [each / best for each in scores]

"""Scores documents against a query, by a local cross-encoder or a server's rerank route."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from spine_tui.recall.options import ModelChoice, RecallError
from spine_tui.recall.semantic.pretrained import sentence_transformers_model

Reranker = Callable[[str, list[str]], list[float]]

_PATIENCE_SECONDS = 30


def load_reranker(choice: ModelChoice, *, download: bool) -> Reranker:
    if choice.base_url:
        return partial(_served, choice.base_url, choice)
    model = sentence_transformers_model("CrossEncoder", choice.model, download)
    return lambda query, texts: list(map(float, model.predict([(query, text) for text in texts])))


def _served(url: str, choice: ModelChoice, query: str, texts: list[str]) -> list[float]:
    from spine_tui.recall.semantic.served import NoSuchRouteError, post  # httpx is slow to import

    body = {"model": choice.model, "query": query, "documents": texts}
    try:
        reply = post(url, choice.api_key, choice.rerank_path or "rerank", body, _PATIENCE_SECONDS)
    except NoSuchRouteError:
        if choice.rerank_path:
            raise
        reply = post(url, choice.api_key, "reranking", body, _PATIENCE_SECONDS)
    with suppress(LookupError, TypeError, ValueError):
        scores = {row["index"]: float(row["relevance_score"]) for row in reply["results"]}
        if scores.keys() <= set(range(len(texts))) and not any(map(math.isnan, scores.values())):
            return [scores.get(index, -math.inf) for index in range(len(texts))]
    raise RecallError(f"{url} gave an answer of the wrong form. Check base_url.")

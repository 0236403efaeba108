"""Scores documents against a query, by a local cross-encoder or a server's rerank route."""

import math
from collections.abc import Callable

from spine_tui.recall.options import ModelChoice
from spine_tui.recall.semantic.endpoint import Endpoint, NoSuchRouteError
from spine_tui.recall.semantic.pretrained import sentence_transformers_model

Reranker = Callable[[str, list[str]], list[float]]

_PATIENCE_SECONDS = 30


def load_reranker(choice: ModelChoice, *, download: bool) -> Reranker:
    if choice.base_url:
        return _Remote(choice, Endpoint(choice.base_url, choice.api_key))
    model = sentence_transformers_model("CrossEncoder", choice.model, download)
    return lambda query, texts: list(map(float, model.predict([(query, text) for text in texts])))


class _Remote:
    def __init__(self, choice: ModelChoice, endpoint: Endpoint) -> None:
        self._choice = choice
        self._endpoint = endpoint

    def __call__(self, query: str, texts: list[str]) -> list[float]:
        body = {"model": self._choice.model, "query": query, "documents": texts}
        try:
            reply = self._endpoint.post(
                self._choice.rerank_path or "rerank", body, _PATIENCE_SECONDS
            )
        except NoSuchRouteError:
            if self._choice.rerank_path:
                raise
            reply = self._endpoint.post("reranking", body, _PATIENCE_SECONDS)
        try:
            scores = {row["index"]: float(row["relevance_score"]) for row in reply["results"]}
        except (LookupError, TypeError, ValueError):
            raise self._endpoint.nonsense() from None
        if not scores.keys() <= set(range(len(texts))) or any(map(math.isnan, scores.values())):
            raise self._endpoint.nonsense()
        return [scores.get(index, -math.inf) for index in range(len(texts))]

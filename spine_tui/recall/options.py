"""What the user can choose about recall."""

from dataclasses import dataclass, field

from spine_tui.errors import SpineError

DEFAULT_EMBEDDER = "all-MiniLM-L6-v2"


class RecallError(SpineError):
    pass


@dataclass(frozen=True)
class ModelChoice:
    """An embedder or a reranker: on this machine, or behind `base_url`."""

    model: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    query_prefix: str = ""
    document_prefix: str = ""
    rerank_path: str | None = None


@dataclass(frozen=True)
class Options:
    embedder: ModelChoice | None = ModelChoice(DEFAULT_EMBEDDER)
    reranker: ModelChoice | None = None
    index_tests: bool = True
    denied: tuple[str, ...] = ()  # paths that may not be read
    k: int = 10
    vector_weight: float = 1.0
    rerank_pool: int = 50

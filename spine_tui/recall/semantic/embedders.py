"""Text to unit vectors, by ONNX, sentence-transformers, Ollama or an OpenAI-style server."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spine_tui.recall.options import DEFAULT_EMBEDDER, ModelChoice, RecallError
from spine_tui.recall.semantic.pretrained import hub_files, sentence_transformers_model

Vectors = NDArray[np.float32]
_Embed = Callable[[list[str]], Any]

_ONNX_REPO = "Xenova/all-MiniLM-L6-v2"
_ONNX_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_ONNX_TOKENS = 128
_NO_ONNX = (
    "It goes by words alone, as onnxruntime is not installed: there is none for some Pythons and "
    "machines. Use an older Python, or a server's embedder; `vectors: false` ends this note."
)
_OPENAI_URL = "https://api.openai.com/v1"


class Embedder:
    def __init__(self, choice: ModelChoice, *, download: bool, patience: float) -> None:
        """`patience` is how many seconds a server may take over one request."""
        if reason := missing_runtime(choice):
            raise RecallError(reason)
        self._choice = choice
        self._embed: _Embed
        scheme, _, name = choice.model.partition(":")
        if scheme.lower() in ("ollama", "openai"):
            self._embed = partial(_served, scheme.lower(), name, choice, patience)
        elif choice.base_url:
            self._embed = partial(_served, "openai", choice.model, choice, patience)
        elif choice.model.lower() == DEFAULT_EMBEDDER.lower():
            self._embed = _onnx(download)
        else:
            model = sentence_transformers_model("SentenceTransformer", choice.model, download)
            self._embed = model.encode

    def query(self, text: str) -> Vectors:
        vector: Vectors = self._vectors([self._choice.query_prefix + text])[0]
        return vector

    def documents(self, texts: Sequence[str]) -> Vectors:
        return self._vectors([self._choice.document_prefix + text for text in texts])

    def _vectors(self, texts: list[str]) -> Vectors:
        try:
            vectors = np.asarray(self._embed(texts), dtype=np.float32)
            usable = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        except (LookupError, TypeError, ValueError):
            usable = False
        if not (usable and np.isfinite(vectors).all()):
            raise RecallError(
                f"{self._choice.model} did not give one vector for each text. "
                "Check that it is an embedding model."
            )
        unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return unit


def missing_runtime(choice: ModelChoice) -> str:
    """Why this embedder cannot work here, if it cannot."""
    is_default = choice.model.lower() == DEFAULT_EMBEDDER.lower() and not choice.base_url
    return _NO_ONNX if is_default and not find_spec("onnxruntime") else ""


def _onnx(download: bool) -> _Embed:
    try:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer
    except ImportError as error:
        raise RecallError(f"{error}. Run `pip install onnxruntime tokenizers`.") from error
    vocabulary, weights = hub_files(_ONNX_REPO, _ONNX_FILES, download)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the other cores are the language model's
    try:
        tokenizer = Tokenizer.from_file(str(vocabulary))
        session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    except Exception as error:  # neither library has an error class of its own to catch
        raise RecallError(
            f"The embedder is damaged. Delete {vocabulary.parent} and run `spine-tui index`."
        ) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_ONNX_TOKENS)

    # One at a time: a quantised model's output would otherwise depend on the rest of the batch.
    def embed(text: str) -> Any:
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return session.run(None, feed)[0][0].mean(axis=0)

    return lambda texts: [embed(text) for text in texts]


def _served(api: str, name: str, choice: ModelChoice, patience: float, texts: list[str]) -> Any:
    from spine_tui.recall.semantic.served import post  # httpx is slow to import

    body, key = {"model": name, "input": texts}, choice.api_key
    if api == "ollama":
        from spine_tui.llm.providers.ollama import server_url

        return post(server_url(choice.base_url), key, "api/embed", body, patience)["embeddings"]
    rows = post(choice.base_url or _OPENAI_URL, key, "embeddings", body, patience)["data"]
    return [row["embedding"] for row in sorted(rows, key=lambda row: row["index"])]

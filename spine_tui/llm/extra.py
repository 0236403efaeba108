"""The optional packages that run and convert models on this machine."""

from importlib.util import find_spec

from spine_tui.llm.provider import ModelError


def require_llama_extra() -> None:
    if not (find_spec("llama_cpp") and find_spec("gguf")):
        raise ModelError(
            "Running or converting a model here needs the `llama` extra, which is not installed. "
            "Install it (in the checkout: pip install '.[llama]'), or use --model ollama:NAME."
        )

"""The optional packages that run and convert models on this machine."""

from importlib.util import find_spec

from spine_tui.llm.provider import ModelError

HOW_TO_ADD = "in a clone of spine-tui: pip install '.[llama]', which needs a C++ compiler"


def has_llama_extra() -> bool:
    return bool(find_spec("llama_cpp") and find_spec("gguf"))


def require_llama_extra() -> None:
    if not has_llama_extra():
        raise ModelError(
            "Running or converting a model here needs the `llama` extra, which is not installed. "
            f"Install it ({HOW_TO_ADD}), or use --model ollama:NAME."
        )

"""From a `--model` value to a provider. Backends are imported only when chosen."""

import os
from collections.abc import Callable
from pathlib import Path

from spine_tui.llm.models.catalog import catalog, hub_model
from spine_tui.llm.provider import DEFAULT_WINDOW, ModelError, Progress, Provider
from spine_tui.llm.providers.tuning import Tuning

_OLLAMA = "ollama:"
_SERVED = ("openai:", "openrouter:", "anthropic:")
_PREFIXES = (_OLLAMA, *_SERVED, "hf:")


def prefixes() -> list[str]:
    """Each module in `providers/` is named for the prefix that it serves."""
    return ["anthropic", "ollama", "openai", "openrouter"]


def key_variables() -> list[str]:
    return [f"{prefix.upper()}_API_KEY" for prefix in prefixes()]


def open_provider(
    spec: str,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    window: int | None = None,
    tuning: Tuning | None = None,
) -> Provider:
    """Nothing is downloaded, started or contacted until `load`."""
    spec, tuning = spec.strip(), tuning or Tuning()
    if window is not None and window < 1:
        raise ModelError(f"A window of {window} tokens cannot hold a prompt. Try {DEFAULT_WINDOW}.")
    if spec.startswith(_SERVED):
        return _served(spec, base_url, api_key, window, tuning)
    window = window or DEFAULT_WINDOW
    if spec.startswith(_OLLAMA):
        from spine_tui.llm.http.ollama_server import OllamaServer
        from spine_tui.llm.providers.ollama import OllamaProvider

        server = OllamaServer(spec.removeprefix(_OLLAMA), base_url, api_key)
        return OllamaProvider(server, window, tuning)
    from spine_tui.llm.providers.local import LocalProvider

    return LocalProvider(_existing_file(spec) if _is_path(spec) else hub_model(spec), window)


async def pull_model(spec: str, on_progress: Callable[[Progress], None]) -> Path | None:
    """Fetch a model without loading it. Gives its file, unless a server keeps it."""
    spec = spec.strip()
    if spec.startswith(_OLLAMA):
        from spine_tui.llm.http.ollama_server import OllamaServer

        await OllamaServer(spec.removeprefix(_OLLAMA), None, None).pull(on_progress)
        return None
    if spec.startswith(_SERVED):
        raise ModelError(f"{spec} runs on its server, so there is nothing to pull. Use --model.")
    if _is_path(spec):
        return _existing_file(spec)
    from spine_tui.llm.models.pulling import pull_hub_model

    model = hub_model(spec)
    await pull_hub_model(model, on_progress)
    return model.path


def installed_default() -> str | None:
    """The best catalog model that is already on disk."""
    return next((model.name for model in catalog() if model.path.is_file()), None)


def spec_on_backend(model: str, backend: str) -> str:
    """A name that does not say where it runs is the backend's; else the catalog's, or Ollama's."""
    listed = not backend and model.lower() in (entry.name for entry in catalog())
    if model.startswith(_PREFIXES) or listed or (_is_path(model) and backend != "openai"):
        return model
    return f"{backend or 'ollama'}:{model}"


def _served(
    spec: str, base_url: str | None, api_key: str | None, window: int | None, tuning: Tuning
) -> Provider:
    from spine_tui.llm.providers.anthropic import AnthropicProvider, AnthropicServer
    from spine_tui.llm.providers.hosts import HOSTS
    from spine_tui.llm.providers.openai import OpenAiProvider, OpenAiServer

    prefix, _, model = spec.partition(":")
    host, model = HOSTS[prefix], model.strip()
    if prefix == "anthropic":
        server = AnthropicServer(host, model, base_url, api_key)
        return AnthropicProvider(prefix, server, window, tuning)
    return OpenAiProvider(host, OpenAiServer(host, model, base_url, api_key), window, tuning)


def _is_path(spec: str) -> bool:
    return not spec.startswith("hf:") and spec.lower().endswith(".gguf")


def _existing_file(spec: str) -> Path:
    # Not resolved: the parts of a split model are found by the name that the user sees.
    path = Path(os.path.expanduser(spec)).absolute()  # noqa: PTH111 - pathlib's can raise
    if not os.path.isfile(path):  # noqa: PTH113 - likewise
        raise ModelError(
            f"There is no model file at {path}. Check the path, or choose a model from "
            "`spine-tui models list`."
        )
    return path

"""From a `--model` value to a provider. Backends are imported only when chosen."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType

from spine_tui.llm import providers
from spine_tui.llm.models.catalog import catalog, names_a_file
from spine_tui.llm.provider import (
    DEFAULT_WINDOW,
    ModelError,
    Progress,
    Provider,
    ProviderConfig,
    Tuning,
)


def prefixes() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(providers.__path__)]


def key_variables() -> list[str]:
    return [f"{prefix.upper()}_API_KEY" for prefix in prefixes()]


def provider_module(prefix: str) -> ModuleType:
    """With no prefix, that of the in-process models."""
    return import_module(f"spine_tui.llm.{f'providers.{prefix}' if prefix else 'native.provider'}")


def open_provider(
    spec: str,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    window: int | None = None,
    tuning: Tuning | None = None,
) -> Provider:
    """Nothing is downloaded, started or contacted until `load`."""
    if window is not None and window < 1:
        raise ModelError(f"A window of {window} tokens cannot hold a prompt. Try {DEFAULT_WINDOW}.")
    config = ProviderConfig(*_split(spec), base_url, api_key, window, tuning or Tuning())
    provider: Provider = provider_module(config.prefix).connect(config)
    return provider


async def pull_model(spec: str, on_progress: Callable[[Progress], None]) -> Path | None:
    """Fetch a model without loading it. Gives its file, unless a server keeps it."""
    config = ProviderConfig(*_split(spec))
    if not (pull := getattr(provider_module(config.prefix), "pull", None)):
        raise ModelError(f"{spec} runs on its server, so there is nothing to pull. Use --model.")
    path: Path | None = await pull(config, on_progress)
    return path


def installed_default() -> str | None:
    """The best catalog model that is already on disk."""
    return next((model.name for model in catalog() if model.path.is_file()), None)


def spec_on_backend(model: str, backend: str) -> str:
    """A name that does not say where it runs is the backend's; else the catalog's, or Ollama's."""
    listed = not backend and model.lower() in (entry.name for entry in catalog())
    in_process = model.startswith("hf:") or listed or (names_a_file(model) and backend != "openai")
    return model if in_process or _split(model)[0] else f"{backend or 'ollama'}:{model}"


def _split(spec: str) -> tuple[str, str]:
    prefix, colon, model = spec.strip().partition(":")
    return (prefix, model.strip()) if colon and prefix in prefixes() else ("", spec.strip())

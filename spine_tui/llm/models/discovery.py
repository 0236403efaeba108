"""The models that this machine already has, and those of the catalog that would fit it."""

import asyncio
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from types import ModuleType

import httpx
import psutil
from platformdirs import user_cache_path

from spine_tui.llm.models.catalog import catalog, installed_outside_catalog
from spine_tui.llm.native.build import can_run_models
from spine_tui.llm.provider import ModelError
from spine_tui.llm.registry import prefixes, provider_module

PATIENCE_SECONDS = 1.5
_MAX_FILES = 30
_NOT_A_CHAT_MODEL = re.compile(r"(?i)embed|mmproj|rerank|minilm|bge-|vocab|-0000[2-9]-of-")
_USABLE_MEMORY = 0.7
_REPORTED_MEMORY = 0.9  # a 16 GB machine reports a little less


@dataclass(frozen=True)
class Found:
    spec: str
    where: str
    size_gb: float = 0.0  # 0 when unknown
    base_url: str | None = None
    to_download: bool = False
    tested: bool = True


async def find_models() -> list[Found]:
    """Best first: those on a running server, those on disk, then those to download."""
    found = await served_models()
    if can_run_models():
        found += _best_first(await asyncio.to_thread(lambda: [*_on_disk()]))
        found += [
            Found(
                model.name, "huggingface.co", model.size_gb, to_download=True, tested=model.tested
            )
            for model in catalog()
            if model.ram_gb * _REPORTED_MEMORY <= _memory_gb() and not model.path.is_file()
        ]
    return found


async def served_models() -> list[Found]:
    modules = [m for m in map(provider_module, prefixes()) if hasattr(m, "models_at")]
    usual = ",".join({url: None for module in modules for url in module.LOCAL_SERVERS})
    addresses = filter(None, os.environ.get("SPINE_LOCAL_SERVERS", usual).split(","))
    served = await asyncio.gather(*(_served_at(url.strip(), modules) for url in addresses))
    return _best_first([model for models in served for model in models])


async def _served_at(url: str, modules: list[ModuleType]) -> list[Found]:
    """The provider whose usual port this is asks first, as many also speak OpenAI's API."""
    for module in sorted(modules, key=lambda module: url not in module.LOCAL_SERVERS):
        # Something else may well listen there.
        with suppress(ModelError, httpx.InvalidURL, TimeoutError, ValueError):
            if found := await module.models_at(url):
                return list(found)
    return []


def _on_disk() -> Iterator[Found]:
    for model in (*catalog(), *installed_outside_catalog()):
        with suppress(OSError, ModelError):
            yield Found(model.name, "installed", model.path.stat().st_size / 1e9)
    home = Path.home()
    hub = Path(os.environ.get("HF_HOME", home / ".cache/huggingface")) / "hub"
    places = [
        (hub, "models--*/snapshots/*/*.gguf"),
        (user_cache_path("llama.cpp"), "*.gguf"),
        (home / ".lmstudio/models", "*/*/*.gguf"),
        (home / ".cache/lm-studio/models", "*/*/*.gguf"),
        (home / "models", "*.gguf"),
        (home / "Downloads", "*.gguf"),
    ]
    for folder, pattern in places:
        with suppress(OSError):
            for file in islice(folder.glob(pattern), _MAX_FILES):
                with suppress(OSError):
                    yield Found(str(file), "on disk", file.stat().st_size / 1e9)


def _best_first(models: list[Found]) -> list[Found]:
    """The largest that fits the memory."""
    room = _memory_gb() * _USABLE_MEMORY
    # Ollama lists models that run in its cloud too, with next to no size.
    local = (m for m in models if not re.search(r"[:-]cloud$", m.spec))
    chat = (m for m in local if not _NOT_A_CHAT_MODEL.search(Path(m.spec).name))
    return sorted(chat, key=lambda model: (model.size_gb > room, -model.size_gb))


def _memory_gb() -> float:
    return psutil.virtual_memory().total / 2**30

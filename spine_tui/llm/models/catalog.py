"""Which models can be fetched from the hub, and where they are kept."""

import os
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from platformdirs import user_cache_path

from spine_tui.bundled import bundled_path
from spine_tui.llm.provider import ModelError

REFERENCE_MODEL = "granite-3.3-2b"

_HUB_SPEC = re.compile(r"hf:(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[^/]*/)*[^/]+\.(?i:gguf)))?/?")


class NotOfferedError(ModelError):
    """The hub has no such model or file, or refuses access to it."""


def models_dir() -> Path:
    chosen = os.environ.get("SPINE_MODELS_DIR")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return user_cache_path("spine-tui") / "models"


@dataclass(frozen=True)
class HubModel:
    name: str
    repo: str
    file: str | None = None
    source: str | None = None  # a repository of safetensors, converted if `repo` is not offered

    @property
    def path(self) -> Path:
        return models_dir() / f"{quote(self.name, safe='')}.gguf"


@dataclass(frozen=True, kw_only=True)
class CatalogModel(HubModel):
    size_gb: float
    ram_gb: int
    tested: bool
    profile: Literal["small", "capable"]
    family: str = ""  # a shorter name that servers use for it too


@cache
def catalog() -> tuple[CatalogModel, ...]:
    """Best first."""
    with bundled_path("models", "catalog.toml").open("rb") as file:
        return tuple(CatalogModel(**entry) for entry in tomllib.load(file)["model"])


def names_a_file(spec: str) -> bool:
    return not spec.startswith("hf:") and spec.lower().endswith(".gguf")


def hub_model(spec: str) -> HubModel:
    """Resolve a catalog name or `hf:REPO[/FILE]`."""
    if spec.startswith("hf:"):
        match = _HUB_SPEC.fullmatch(spec)
        if not match:
            raise ModelError(
                f"'{spec}' does not name a hub model. Write hf:OWNER/REPO or "
                "hf:OWNER/REPO/FILE.gguf."
            )
        repo, file = match.groups()
        known = (m for m in catalog() if (repo, file) in ((m.repo, m.file), (m.source, None)))
        return next(known, HubModel(spec.rstrip("/"), repo, file))
    for model in catalog():
        if model.name == spec.lower():
            return model
    raise ModelError(
        f"Unknown model '{spec}'. Give a catalog name ({', '.join(m.name for m in catalog())}), "
        "the path of a .gguf file, hf:OWNER/REPO[/FILE] or ollama:NAME."
    )


def entry_named_in(name: str) -> CatalogModel | None:
    """By a file's or a server's name for it: `granite3.3:2b`, `Granite-3.3-2B-Q4_K_M.gguf`."""

    def bare(text: str) -> str:
        return re.sub(r"[^a-z0-9]", "", text.lower())

    own = bare(name.rpartition("/")[2])
    return next((model for model in catalog() if bare(model.family or model.name) in own), None)


def installed_outside_catalog() -> list[HubModel]:
    specs = (unquote(path.stem) for path in sorted(models_dir().glob("*.gguf")))
    return [hub_model(spec) for spec in specs if _HUB_SPEC.fullmatch(spec)]

"""Loads models that run on this machine. The hub is contacted only for one that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from spine_tui.llm.models.catalog import models_dir
from spine_tui.recall.options import RecallError


def hub_files(repo: str, names: tuple[str, ...], download: bool) -> list[Path]:
    folder = models_dir() / "embedders" / repo.replace("/", "--")
    for name in names:
        if not (folder / name).is_file():
            with _fetching(repo, download):
                from huggingface_hub import hf_hub_download

                hf_hub_download(repo, name, local_dir=folder)
    return [folder / name for name in names]


def sentence_transformers_model(class_name: str, name: str, download: bool) -> Any:
    try:
        load = getattr(import_module("sentence_transformers"), class_name)
    except ImportError as error:
        raise RecallError(
            f"{name} needs the `sentence-transformers` extra, which is not installed. "
            "Install it (in the checkout: pip install '.[sentence-transformers]')."
        ) from error
    try:
        return load(name, local_files_only=True)
    except Exception:  # which error a missing model gives differs by version
        with _fetching(name, download):
            return load(name)


@contextmanager
def _fetching(name: str, allowed: bool) -> Iterator[None]:
    if not allowed:
        raise RecallError(f"{name} is not on this machine yet. `spine-tui index` fetches it.")
    try:
        yield
    except Exception as error:  # the hub client's errors share no base class
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise RecallError(
            f"Could not download {name}: {reason}. Check the name and the connection, then run "
            "`spine-tui index`."
        ) from error

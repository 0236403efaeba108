"""Get a GGUF from the hub: a published one, or one converted from the repository's weights."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, list_repo_files
from tqdm import tqdm

from spine_tui.llm.models.catalog import HubModel, NotOfferedError
from spine_tui.llm.models.pulling import staging_folder
from spine_tui.llm.native import build
from spine_tui.llm.provider import ModelError, Progress
from spine_tui.process.channel import Channel

_DESCRIPTION_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_TEMPLATE_FILE = "chat_template.jinja"
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_SPLIT_GGUF = re.compile(r"-\d+-of-\d+\.gguf$", re.IGNORECASE)

_Report = Callable[[Progress], None]


class Download:
    """Runs in a child process, since ending that is the only way to stop the hub's client."""

    def __init__(self, channel: Channel) -> None:
        self._report = channel.send

    def pull(self, model: HubModel, target: Path) -> None:
        try:
            with staging_folder(target) as folder:
                if target.is_file():  # another pull finished while this one waited
                    return
                try:
                    finished = _obtain(model.repo, model.file, folder, self._report)
                except NotOfferedError:
                    if model.source is None:
                        raise
                    finished = _obtain(model.source, None, folder, self._report)
                with finished.open("rb") as written:
                    os.fsync(written.fileno())
                finished.replace(target)
        except OSError as error:
            raise ModelError(
                f"Cannot store the model in {target.parent}: {error.strerror or error}. "
                "Make room there, or point SPINE_MODELS_DIR at another folder."
            ) from error


def _obtain(repo: str, file: str | None, folder: Path, report: _Report) -> Path:
    if file is None:
        with _asking_hub(repo):
            listing = list_repo_files(repo)
        file = _choose_gguf(repo, listing)
        if file is None:
            return _convert(repo, listing, folder, report)
    if _SPLIT_GGUF.search(file):
        raise ModelError(
            f"{file} is one part of a split model. Download all of its parts into one folder, "
            "and give the path of the first to --model."
        )
    _download(repo, [file], folder, report)
    return folder / file


def _choose_gguf(repo: str, listing: list[str]) -> str | None:
    # An mmproj file is a vision add-on, not a model.
    ggufs = [name for name in listing if name.lower().endswith(".gguf") and "mmproj" not in name]
    suitable = [name for name in ggufs if "q4_k_m" in name.lower()]
    if len(ggufs) > 1 and not suitable:
        raise ModelError(
            f"{repo} has several GGUF files and none is Q4_K_M. Name one as hf:{repo}/FILE: "
            f"{', '.join(ggufs[:20])}."
        )
    return min(suitable or ggufs, key=len, default=None)


def _convert(repo: str, listing: list[str], folder: Path, report: _Report) -> Path:
    weights = [name for name in listing if _WEIGHTS.fullmatch(name)]
    if not weights or not set(_DESCRIPTION_FILES) <= set(listing):
        raise ModelError(
            f"{repo} has neither a GGUF file nor safetensors with a tokenizer. "
            "Choose a repository that publishes GGUF files."
        )
    if not build.can_run_models():  # converting ends with llama.cpp's quantiser
        raise ModelError(build.NEEDS_A_COMPILER)
    from spine_tui.llm.models.convert import Checkpoint, quantise

    small = [name for name in listing if name in (*_DESCRIPTION_FILES, _TEMPLATE_FILE)]
    _download(repo, small, folder, lambda _: None)
    checkpoint = Checkpoint(repo, folder)  # refuses what it cannot convert, before the big files
    _download(repo, weights, folder, report)
    wide, narrow = folder / "f16.gguf", folder / "q4_k_m.gguf"
    checkpoint.write_gguf([folder / name for name in weights], wide, report)
    for name in weights:
        (folder / name).unlink()
    asyncio.run(build.ensure_built(report))
    quantise(wide, narrow, report)
    return narrow


def _download(repo: str, files: list[str], folder: Path, report: _Report) -> None:
    class Bar(tqdm):  # type: ignore[type-arg]
        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            report(Progress("downloading", done + int(self.n), sum(sizes)))

    with _asking_hub(repo):
        sizes, done = [get_hf_file_metadata(hf_hub_url(repo, name)).size or 0 for name in files], 0
        for name, size in zip(files, sizes, strict=True):
            hf_hub_download(repo, name, local_dir=folder, tqdm_class=Bar)
            done += size


@contextmanager
def _asking_hub(repo: str) -> Iterator[None]:
    try:
        yield
    # The hub client's errors share no base class, and its HTTP library differs by version.
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise  # about the disk
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            raise NotOfferedError(
                f"The hub has no such model or file in {repo}, or refuses access (HTTP {status}). "
                "Check the name, set HF_TOKEN if it is gated, or see `spine-tui models list`."
            ) from error
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"Could not download {repo}: {reason.rstrip('.')}. Check the connection and try "
            "again, or give the path of a .gguf file to --model."
        ) from error

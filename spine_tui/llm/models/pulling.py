"""Fetch a hub model into the models folder, by way of a folder that is locked while in use."""

import asyncio
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from spine_tui.llm.models.catalog import HubModel
from spine_tui.llm.native.recovery import NativeChild
from spine_tui.llm.provider import Progress

_PARTIAL = ".partial"


async def fetch_model(model: Path | HubModel, on_progress: Callable[[Progress], None]) -> Path:
    """Gives a whole file. A failure or a cancellation leaves none."""
    if isinstance(model, Path):
        return model
    target = model.path
    await asyncio.to_thread(_remove_abandoned, target.parent)
    if target.is_file():
        return target
    on_progress(Progress("downloading"))
    child = NativeChild("spine_tui.llm.models.download:Download")
    try:
        await child.call("pull", model, target, on_event=on_progress)
    finally:
        await child.close()
        await asyncio.to_thread(_remove_abandoned, target.parent)
    return target


@contextmanager
def staging_folder(target: Path) -> Iterator[Path]:
    """An empty folder on `target`'s file system. Waits while another process pulls `target`."""
    folder = target.parent / _PARTIAL / target.name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(models: Path) -> None:
    for folder in (models / _PARTIAL).glob("*.gguf"):
        with suppress(Timeout, PermissionError), _lock(folder).acquire(blocking=False):
            shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock")

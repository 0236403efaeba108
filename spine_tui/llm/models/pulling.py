"""Fetch a hub model into the models folder."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from spine_tui.llm.models.catalog import HubModel
from spine_tui.llm.models.staging import remove_abandoned
from spine_tui.llm.native.child import NativeChild
from spine_tui.llm.provider import Progress


async def fetch_model(model: Path | HubModel, on_progress: Callable[[Progress], None]) -> Path:
    """Gives a whole file. A failure or a cancellation leaves none."""
    if isinstance(model, Path):
        return model
    target = model.path
    await asyncio.to_thread(remove_abandoned, target.parent)
    if target.is_file():
        return target
    on_progress(Progress("downloading"))
    child = NativeChild("spine_tui.llm.models.download:Download")
    try:
        await child.call("pull", model, target, on_event=on_progress)
    finally:
        await child.close()
        await asyncio.to_thread(remove_abandoned, target.parent)
    return target

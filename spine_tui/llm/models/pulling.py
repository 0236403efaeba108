"""Fetch a hub model into the models folder."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path

from spine_tui.llm.models.catalog import HubModel
from spine_tui.llm.models.staging import remove_abandoned
from spine_tui.llm.native.child import Child
from spine_tui.llm.provider import Progress


async def pull_hub_model(model: HubModel, on_progress: Callable[[Progress], None]) -> Path:
    """Afterwards `model.path` is whole; after a failure or a cancellation it is absent."""
    target = model.path
    await asyncio.to_thread(remove_abandoned, target.parent)
    if target.is_file():
        return target
    on_progress(Progress("downloading"))
    child = await Child.start()
    try:
        pull = child.call(
            "pull", repo=model.repo, file=model.file, source=model.source, target=str(target)
        )
        async with aclosing(pull):
            async for event in pull:
                on_progress(Progress(event["stage"], event["done"], event["total"]))
    finally:
        await child.end()
        await asyncio.to_thread(remove_abandoned, target.parent)
    return target

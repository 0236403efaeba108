"""Saves the images that a request mentions, so that later turns show them as they were."""

import asyncio

from spine_tui.events.recorded import Noted
from spine_tui.llm.images import MOST_SHOWN, ImageError, is_image, prepared
from spine_tui.workflow.run_context import RunContext


async def keep_images(run: RunContext) -> None:
    if not (run.work.work_type.uses_a_model and "@" in run.instructions):
        return
    paths, notes = [*filter(is_image, await run.mentioned())], []
    for path in paths:
        content = (await run.sources()).content(path)
        try:
            await asyncio.to_thread(prepared, content, path)
            run.files.project.snapshots.save(content)
        except ImageError as error:
            notes.append(f"{error} It is left out.")
    if len(paths) > MOST_SHOWN:
        notes.append(f"A model is shown only the last {MOST_SHOWN} images.")
    for text in notes:
        await run.journal.record(Noted(text=text))

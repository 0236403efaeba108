"""The case that a task opens when it keeps failing. Nobody is there to ask."""

import asyncio
from contextlib import suppress

from spine_tui.context.model import Model
from spine_tui.diagnosis import grid
from spine_tui.diagnosis.case import Case
from spine_tui.diagnosis.critic import survivor
from spine_tui.diagnosis.loop import Diagnosis
from spine_tui.diagnosis.probes import Probes
from spine_tui.events.cases import CaseEscalated
from spine_tui.tools.files import FileTools


async def diagnose_failure(
    model: Model, files: FileTools, *, symptom: str, tried: str, seconds: float
) -> str | None:
    """The surviving cause, else the likeliest. Its probes only read, so no file changes."""
    probes = await asyncio.to_thread(Probes, files, may_execute=False)
    case = Case()
    diagnosis = Diagnosis(files.journal, model, case, probes, attended=False)
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await diagnosis.apply(CaseEscalated(symptom=symptom, tried=tried))
    if case.opened_id and not case.closed:
        await diagnosis.close("unresolved", "its time ran out")
    best = survivor(case, last_chance=True) or next(iter(grid.still_open(case)), None)
    return best.cause.text if best else None

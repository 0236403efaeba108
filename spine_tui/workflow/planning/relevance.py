"""Whether a request is about the tests that happen to be failing."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from spine_tui.checks.results import WHOLE_CHECK, Failure
from spine_tui.context.budget import Piece
from spine_tui.context.structured import ask_for
from spine_tui.workflow.run_context import RunContext

_SHOWN = 3


class _Reading(BaseModel):
    kind: Literal["change", "repair"] = Field(
        description='"repair" if the request asks to fix what these tests show to be broken; '
        '"change" if it asks for a new feature or is about something else'
    )


async def asks_for(run: RunContext, failures: Sequence[Failure]) -> bool:
    """The model is asked only where the words leave doubt. With no answer, it is not."""
    if run.check_is_users and failures[0].test_id == WHOLE_CHECK:
        return True
    if await asyncio.to_thread((await run.locator()).surely_asks_for, failures):
        return True
    shown = "\n".join(f"- {f.test_id}: {f.message}" for f in failures[:_SHOWN])
    pieces = [
        Piece("the failing tests", (f"These tests fail:\n{shown}",)),
        Piece("the task", (run.with_earlier("Request: "),)),
    ]
    reading = await ask_for(run.model, _Reading, "You classify a request.", pieces)
    return reading is not None and reading.kind == "repair"

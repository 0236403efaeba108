"""What is recorded of an effect that does not finish."""

import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from spine_tui.policy.effects import Disposition, Effect, Posture
from spine_tui.policy.permissions import Ruling
from spine_tui.tools.effects import Call, perform


async def test_an_interrupted_search_keeps_its_list_of_what_was_tried():
    journal = Mock(storable=lambda given: given, record=AsyncMock(return_value=Mock(id="r1")))
    ruling = Ruling(Disposition.ALLOW, "a check", Effect.READ, grantable=True, network=False)
    with pytest.raises(asyncio.CancelledError):
        async with perform(
            journal, Call("run_checks", {}, "s", Posture.AUTONOMOUS, ruling)
        ) as done:
            done.output = "fails  one"
            raise asyncio.CancelledError
    [finished] = journal.record.await_args.args
    assert (finished.ok, finished.summary, finished.output) == (False, "interrupted", "fails  one")

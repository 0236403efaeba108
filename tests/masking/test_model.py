"""Scoring and token search show a model more text than their prompt holds."""

from unittest import mock

import pytest

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.model import Model
from spine_tui.events.log import Log
from spine_tui.ledger.store import Ledger
from spine_tui.llm.provider import Abilities, Request
from spine_tui.masking.secrets import Secrets

SECRET = "made-up-words-of-no-shape"
PROMPT = Prompt(Request((), 8), (Piece("the task", ("Write it.",)),))


def provider_of(*, hosted):
    abilities = Abilities(schema=True, prefill=True, logits=not hosted)
    provider = mock.AsyncMock(hosted=hosted, abilities=abilities, window=1000)
    provider.name = "m"
    provider.count_tokens.return_value = 10
    provider.score.return_value = [[0.0]]
    provider.complete.return_value = ["y\n"]
    return provider


@pytest.fixture
async def journal():
    async with Ledger.temporary() as ledger:
        yield Log(ledger, "shop", lambda _: None, Secrets([SECRET])).new()


@pytest.mark.parametrize(("text", "private"), [(f"# {SECRET}", True), ("# plain", False)])
async def test_a_secret_in_a_given_reply_keeps_the_state_off_the_disk(journal, text, private):
    provider = provider_of(hosted=False)
    model = Model(lambda: provider, journal)
    await model.score(PROMPT, [text], ["x"])
    await model.survey(PROMPT, text)
    await model.complete(PROMPT, text, [(0, "y")])
    calls = (provider.score, provider.survey, provider.complete)
    assert [call.call_args.args[0].private for call in calls] == [private] * 3


async def test_a_host_is_not_led_through_a_secret_token_by_token(journal):
    provider = provider_of(hosted=True)
    model = Model(lambda: provider, journal)
    assert await model.survey(PROMPT, f"# {SECRET}") == []
    assert await model.complete(PROMPT, f"# {SECRET}", [(9, "y")]) == ["y\n"]
    provider.generate.assert_not_called()

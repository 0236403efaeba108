"""The same demands on a real llama-server and a real Ollama."""

import json

import pytest

from spine_tui.llm.http import retrying
from spine_tui.llm.http.branch_decoder import ServedBranchDecoder
from spine_tui.llm.provider import ContextOverflowError, Delta, ModelError
from spine_tui.llm.registry import open_provider
from spine_tui.tools.read_tools import read_file
from tests.llm.driving import ask, cancel_when, ignore
from tests.real_models import SERVERS, running

pytestmark = pytest.mark.real_server
ESSAY = ask("Write a long essay.", 700)


@pytest.fixture(params=SERVERS)
def served(request, tiny_gguf, tmp_path):
    with running(request.param, tmp_path, tiny_gguf, 1024, "tiny") as server:
        yield server, open_provider(server.spec, base_url=server.address, window=1024)


async def test_streaming_schemas_cancel_and_overflow(served, monkeypatch):
    _, model = served
    updates = []
    reply = await model.generate(ask(prefill="def add(a, b):\n    return a"), updates.append)
    pieces = [update.text for update in updates if isinstance(update, Delta)]
    assert (len(pieces) > 1, "".join(pieces), reply.text[:4]) == (True, reply.text, " + b")

    schema = {"type": "object", "properties": {"pick": {"enum": ["x", "y"]}}, "required": ["pick"]}
    await cancel_when(lambda watch: model.generate(ESSAY, watch), lambda u: isinstance(u, Delta))
    assert json.loads((await model.generate(ask(schema=schema), ignore)).text)["pick"] in ("x", "y")

    with pytest.raises(ContextOverflowError):
        await model.generate(ask("word " * 1500), ignore)

    async def undercount(self, request):
        return 1

    monkeypatch.setattr(type(model), "_count", undercount)
    with pytest.raises(ContextOverflowError):
        await model.generate(ask("word " * 1500), ignore)


async def test_the_server_dies_in_mid_reply(served, monkeypatch):
    server, model = served
    monkeypatch.setattr(retrying, "FIRST_PAUSE", 0.01)
    with pytest.raises(ModelError, match=r"broke off.*Cannot reach"):
        await model.generate(ESSAY, lambda update: isinstance(update, Delta) and server.close())


async def test_a_model_with_no_form_for_calls_can_be_made_to_call(served):
    _, model = served
    reply = await model.generate(
        ask("Read a.py", 80, tools=(read_file.spec,), must_call=True), ignore
    )
    assert json.loads(reply.text)["name"] == "read_file"


async def test_a_server_gives_odds_and_finishes_lines(served):
    _, model = served
    await model.load(ignore)
    assert model.abilities.odds
    request = ask("Write add(a, b), which gives the sum.", prefill="```python\n")
    text, decoder = "def add(a, b):\n    return a * b\n```", ServedBranchDecoder(model)
    steps = await decoder.survey(request, text, ignore)
    [step] = [step for step in steps if step.offset == text.index(" *")]
    assert len(step.rivals) > 1
    assert max(step.rivals, key=lambda rival: rival[1])[0] == " +"
    [ending] = await decoder.complete(request, text, [(step.offset, " +")], ignore)
    assert ending.startswith(" + b")

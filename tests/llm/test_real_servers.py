"""The same demands on a real llama-server and a real Ollama."""

import json
import shutil
from contextlib import closing

import pytest

from spine_tui.llm import ollama, retrying
from spine_tui.llm.openai import OpenAiProvider
from spine_tui.llm.provider import ContextOverflowError, Delta, Message, ModelError, Request
from spine_tui.llm.registry import open_provider
from spine_tui.tools import specs
from spine_tui.tools.parsing import written_calls
from spine_tui.workflow.agent import ROLE
from tests.llm.driving import ask, cancel_when, ignore
from tests.real_models import RealLlamaServer, RealOllama

pytestmark = pytest.mark.real_model
ESSAY = ask("Write a long essay.", 700)
SMALL_TOOLS = (*specs.CORE, specs.more_tools([*specs.CATEGORIES]), specs.FINISH)


@pytest.fixture(params=["llama-server", "ollama"])
def served(request, tiny_gguf, tmp_path):
    program = shutil.which(request.param)
    if program is None:
        pytest.skip(f"`{request.param}` is not on PATH")
    is_ollama = request.param == "ollama"
    with closing(
        RealOllama(program, tmp_path)
        if is_ollama
        else RealLlamaServer(program, tmp_path, tiny_gguf)
    ) as server:
        server.wait_until_up()
        if is_ollama:
            server.create("tiny", tiny_gguf)
        yield (
            server,
            open_provider(
                "ollama:tiny" if is_ollama else "openai:", base_url=server.address, window=1024
            ),
        )


async def test_streaming_schemas_cancel_and_overflow(served, monkeypatch):
    _, model = served
    updates = []
    reply = await model.generate(ask(begin="def add(a, b):\n    return a"), updates.append)
    pieces = [update.text for update in updates if isinstance(update, Delta)]
    assert (len(pieces) > 1, "".join(pieces), reply.text[:4]) == (True, reply.text, " + b")
    assert 10**8 < model.parameters < 2 * 10**8

    schema = {"type": "object", "properties": {"pick": {"enum": ["x", "y"]}}, "required": ["pick"]}
    await cancel_when(lambda watch: model.generate(ESSAY, watch), lambda u: isinstance(u, Delta))
    assert json.loads((await model.generate(ask(schema=schema), ignore)).text)["pick"] in ("x", "y")

    with pytest.raises(ContextOverflowError):
        await model.generate(ask("word " * 1500), ignore)

    async def undercount(self, request):
        return 1

    monkeypatch.setattr(ollama, "most_tokens", lambda _: 1)
    monkeypatch.setattr(OpenAiProvider, "_count", undercount)
    with pytest.raises(ContextOverflowError):
        await model.generate(ask("word " * 1500), ignore)


async def test_the_server_dies_in_mid_reply(served, monkeypatch):
    server, model = served
    monkeypatch.setattr(retrying, "FIRST_PAUSE", 0.01)
    with pytest.raises(ModelError, match=r"broke off.*Cannot reach"):
        await model.generate(ESSAY, lambda update: isinstance(update, Delta) and server.close())


async def test_the_small_profiles_tools_are_short_and_constrain_a_real_model(tiny_gguf):
    model = open_provider(str(tiny_gguf))
    system, tools = Message("system", ROLE), (specs.READ_FILE, specs.LS)
    try:
        assert (
            await model.count_tokens(Request((system, Message("user", "")), 1, tools=SMALL_TOOLS))
            < 600
        )
        request = Request(
            (system, Message("user", "Read a.py")),
            80,
            schema=specs.one_call_schema(tools),
            tools=tools,
        )
        assert written_calls((await model.generate(request, ignore)).text, ["read_file", "ls"])
    finally:
        await model.close()

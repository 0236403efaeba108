import json

import pytest

from spine_tui.llm.http.ollama_server import OllamaServer
from spine_tui.llm.models.discovery import find_models
from spine_tui.llm.provider import ContextOverflowError, Delta, ModelError
from spine_tui.llm.registry import open_provider
from tests.llm.driving import ask, cancel_when, ignore
from tests.real_models import CHATML, running

pytestmark = pytest.mark.real_server

ONE_PROMPT = (
    "{{ if .System }}<|im_start|>system\n{{ .System }}<|im_end|>\n{{ end }}"
    "<|im_start|>user\n{{ .Prompt }}<|im_end|>\n<|im_start|>assistant\n"
)
TEMPLATES = {"loop": CHATML, "prompt": ONE_PROMPT, "both": ONE_PROMPT + "{{ .Response }}<|im_end|>"}
PICK = {"type": "object", "properties": {"pick": {"enum": ["x", "y"]}}, "required": ["pick"]}
PREFILLED = ask(prefill="```python\ndef add(a, b):\n    return a", stop=("```",))


@pytest.fixture(scope="module")
def ollama_server(tiny_gguf, tmp_path_factory):
    with running("ollama", tmp_path_factory.mktemp("ollama"), tiny_gguf, 512, "tiny") as server:
        yield server


@pytest.fixture(scope="module")
def connect(ollama_server, tiny_gguf):
    for name, template in TEMPLATES.items():
        ollama_server.create(name, tiny_gguf, template)
    return lambda name: open_provider(f"ollama:{name}", base_url=ollama_server.url, window=512)


@pytest.mark.parametrize("name", TEMPLATES)
async def test_a_prefilled_reply_is_continued_whatever_the_template(connect, name):
    reply = await connect(name).generate(PREFILLED, ignore)
    assert reply.text.startswith(" + b\n")
    assert 20 < reply.usage.prompt < 50


@pytest.mark.parametrize(
    ("renderer", "opening"),
    [
        ("gemma4", "<|turn>model\n"),
        ("glm-4.7", "<|assistant|></think>"),
        ("nemotron-3-nano", "<|im_start|>assistant\n<think></think>"),
        ("qwen3.5", "<|im_start|>assistant\n<think>\n\n</think>\n\n"),
    ],
)
async def test_built_in_renderers_keep_a_prefilled_reply_and_a_schema(
    ollama_server, tiny_gguf, connect, monkeypatch, renderer, opening
):
    """The renderers are real; the weights behind them are not those models'."""
    ollama_server.create(
        renderer, tiny_gguf, "{{ .Prompt }}", f"RENDERER {renderer}\nPARSER {renderer}"
    )
    model, sent, stream = connect(renderer), [], OllamaServer.stream

    def watched(server, path, body, *patience):
        sent.append(body)
        return stream(server, path, body, *patience)

    monkeypatch.setattr(OllamaServer, "stream", watched)
    prefill = "```python\ndef add(a, b):\n    "
    assert (await model.generate(ask(prefill=prefill), ignore)).text
    assert sent[-1]["prompt"].endswith(opening + prefill)
    assert json.loads((await model.generate(ask(schema=PICK), ignore)).text)["pick"] in ("x", "y")


async def test_its_models_are_listed(ollama_server, monkeypatch):
    monkeypatch.setenv("SPINE_LOCAL_SERVERS", ollama_server.url)
    [tiny] = [model for model in await find_models() if model.spec == "ollama:tiny:latest"]
    assert 0.05 < tiny.size_gb < 0.2


async def test_schema_and_cap(connect):
    model = connect("loop")
    assert json.loads((await model.generate(ask(schema=PICK), ignore)).text)["pick"] in ("x", "y")
    capped = await model.generate(ask("Write a long essay.", 3), ignore)
    assert (capped.finish, capped.usage.output) == ("length", 3)


@pytest.mark.parametrize("prefill", ["", "Well"])
async def test_the_server_refuses_an_overflow_that_the_estimate_missed(
    connect, monkeypatch, prefill
):
    monkeypatch.setattr("spine_tui.llm.http.served.most_tokens", lambda _: 1)
    with pytest.raises(ContextOverflowError, match="does not fit"):
        await connect("loop").generate(ask("word " * 600, prefill=prefill), ignore)


async def test_the_next_request_works_after_a_cancel(connect):
    model = connect("loop")
    essay = ask("Write a long essay.", 400)
    await cancel_when(lambda watch: model.generate(essay, watch), lambda u: isinstance(u, Delta))
    assert (await model.generate(PREFILLED, ignore)).text.startswith(" + b")


async def test_an_unknown_model(connect):
    with pytest.raises(ModelError, match="ollama pull absent"):
        await connect("absent").load(ignore)

"""Ollama's failure modes, played by a stand-in server."""

import time

import pytest

from spine_tui.llm.ollama_server import server_url
from spine_tui.llm.provider import ContextOverflowError, Delta, ModelError, Progress, Usage
from spine_tui.llm.registry import open_provider, pull_model
from tests.llm.driving import ask, cancel_when, ignore, until
from tests.real_models import free_port

DONE = {"done": True, "done_reason": "stop", "prompt_eval_count": 12, "eval_count": 2}


def says(text, key="content"):
    return {"message": {key: text}}


def served(stand_in, chat, shown=None, **settings):
    stand_in.routes["/api/show"] = lambda request: request.lines(shown or {})
    stand_in.routes["/api/chat"] = chat
    return open_provider("ollama:m", base_url=stand_in.url, **settings)


def says_then_hangs(request):
    request.lines(says("a"))
    request.hang()


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        (":99", "http://127.0.0.1:99"),
        ("0.0.0.0:99", "http://127.0.0.1:99"),
        ("::1", "http://[::1]:11434"),
        ("[::1]:99", "http://[::1]:99"),
        ("http://box", "http://box"),
        ("https://box/llm/", "https://box/llm"),
        ("http://box:11434/v1", "http://box:11434"),
    ],
)
def test_addresses(host, url):
    assert server_url(host) == url


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("OLLAMA_HOST", "box:port"),
        ("OLLAMA_HOST", "ftp://box"),
        ("SPINE_STALL_TIMEOUT", "soon"),
        ("SPINE_STALL_TIMEOUT", "0"),
    ],
)
def test_a_bad_variable_is_named(variable, value, monkeypatch):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ModelError, match=variable):
        open_provider("ollama:m")


async def test_a_request_sets_the_window_and_forbids_cuts(stand_in):
    shown = {
        "model_info": {"general.architecture": "x", "x.context_length": 4000},
        "parameters": 'stop                           "<|end|>"',
    }
    text = "a\u0085\u2028b"
    model = served(stand_in, lambda r: r.lines(says(text), DONE), shown, api_key="key")
    reply = await model.generate(ask("\udc80", stop=("END",)), ignore)
    assert (reply.text, reply.usage) == (text, Usage(12, 0, 2))
    sent = stand_in.seen[-1]
    assert (sent.body["truncate"], sent.body["shift"], sent.body["think"]) == (False,) * 3
    options = sent.body["options"]
    assert (options["num_ctx"], options["num_predict"], options["repeat_penalty"]) == (4000, 20, 1)
    assert options["stop"] == ["END", "<|end|>"]
    assert sent.headers["Authorization"] == "Bearer key"


async def test_thinking_over_its_budget_is_asked_again_with_thinking_off(stand_in):
    def chat(request):
        thoughts = [says("hm", "thinking")] * 9 if request.body["think"] else []
        request.lines(*thoughts, says("yes"), DONE)

    model = served(stand_in, chat, {"capabilities": ["thinking"]})
    within = await model.generate(ask(thinking_budget=9), ignore)
    assert (within.text, within.thinking) == ("yes", "hm" * 9)
    over = await model.generate(ask(thinking_budget=3), ignore)
    assert (over.text, over.thinking) == ("yes", "hm" * 4)


@pytest.mark.parametrize(
    ("chat", "advice"),
    [
        (lambda r: r.lines(says("a"), {"error": "runner died"}), "runner died"),
        (lambda r: r.lines(says("a")), "broke off"),
        (lambda r: r.lines({"error": "out of memory"}, status=500), "out of memory"),
        (lambda r: r.lines("<html>"), "other than JSON"),
        (lambda r: r.begin(502), "HTTP 502"),
        (lambda r: r.begin(401), "API key"),
        (lambda r: None, "Lost the connection"),
    ],
)
async def test_failures_are_explained(stand_in, chat, advice, monkeypatch):
    monkeypatch.setattr("spine_tui.llm.retrying.FIRST_PAUSE", 0.001)
    with pytest.raises(ModelError, match=advice):
        await served(stand_in, chat).generate(ask(), ignore)


async def test_a_server_that_is_down():
    model = open_provider("ollama:m", base_url=f"127.0.0.1:{free_port()}")
    with pytest.raises(ModelError, match=r"Cannot reach Ollama.*ollama serve"):
        await model.load(ignore)


async def test_a_prompt_that_is_too_big_is_not_sent(stand_in):
    with pytest.raises(ContextOverflowError):
        await served(stand_in, None, window=500).generate(ask("word " * 600), ignore)
    assert "/api/chat" not in [request.path for request in stand_in.seen]


async def test_a_prompt_that_the_server_cut_is_noticed(stand_in):
    model = served(stand_in, lambda r: r.lines(says("a"), DONE | {"prompt_eval_count": 2048}))
    with pytest.raises(ContextOverflowError, match="cut the prompt"):
        await model.generate(ask("word " * 6000), ignore)


async def test_a_stall_times_out(stand_in, monkeypatch):
    monkeypatch.setenv("SPINE_STALL_TIMEOUT", "1")
    with pytest.raises(ModelError, match=r"nothing for 1 seconds.*SPINE_STALL_TIMEOUT"):
        await served(stand_in, says_then_hangs).generate(ask(), ignore)


async def test_reading_a_long_prompt_is_not_a_stall(stand_in, monkeypatch):
    def slow(request):
        time.sleep(1.5)
        request.lines(says("a"), DONE)

    monkeypatch.setenv("SPINE_STALL_TIMEOUT", "1")
    assert (await served(stand_in, slow).generate(ask("word " * 5000), ignore)).text == "a"


async def test_cancelling_closes_the_connection(stand_in):
    model = served(stand_in, says_then_hangs)
    await cancel_when(lambda watch: model.generate(ask(), watch), lambda u: isinstance(u, Delta))
    await until(stand_in.hung_up.is_set)


async def test_a_server_that_cannot_show_its_prompt_does_not_claim_begun_replies(stand_in):
    model = served(stand_in, lambda r: r.lines(DONE), {"template": "{{ range .Messages }}"})
    await model.load(ignore)
    assert not model.abilities.begun_replies


async def test_pull_reports_the_servers_progress(stand_in, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", stand_in.url)
    half = {"status": "pulling", "completed": 1, "total": 2}
    stand_in.routes["/api/pull"] = lambda request: request.lines(half, {"status": "success"})
    seen = []
    await pull_model("ollama:m", seen.append)
    assert seen == [Progress("downloading", 1, 2)]

"""Ollama's failure modes, played by a stand-in server."""

import json
import os
import subprocess
import sys
import time

import pytest

from spine_tui.llm.models.discovery import find_models
from spine_tui.llm.provider import ContextOverflowError, Delta, ModelError, Usage
from spine_tui.llm.providers.ollama import server_url
from spine_tui.llm.registry import open_provider, pull_model
from spine_tui.tools.read_tools import read_file
from tests.llm.driving import ask, cancel_when, ignore, until
from tests.llm.serving import DONE, as_ollama, next_round, page, posts, says
from tests.real_models import free_port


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
    model = as_ollama(stand_in, lambda r: r.lines(says(text), DONE), shown, api_key="key")
    reply = await model.generate(ask("\udc80", stop=("END",)), ignore)
    assert (reply.text, reply.usage) == (text, Usage(12, 0, 2))
    sent = stand_in.seen[-1]
    assert (sent.body["truncate"], sent.body["shift"], sent.body["think"]) == (False,) * 3
    options = sent.body["options"]
    assert (options["num_ctx"], options["num_predict"], options["repeat_penalty"]) == (4000, 20, 1)
    assert "num_batch" not in options
    assert options["stop"] == ["END", "<|end|>"]
    assert sent.headers["Authorization"] == "Bearer key"


async def test_thinking_over_its_budget_is_asked_again_with_thinking_off(stand_in):
    def chat(request):
        thoughts = [says("hm", "thinking")] * 9 if request.body["think"] else []
        request.lines(*thoughts, says("yes"), DONE)

    model = as_ollama(stand_in, chat, {"capabilities": ["thinking"]})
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
        (page({"message": "hello"}), "another kind .in `message`"),
        (page({"message": {"content": 7}}), "message.content"),
        (page({"message": {"tool_calls": ["x"]}}), "message.tool_calls"),
        (page(DONE | {"eval_count": "many"}), "eval_count"),
        (page(DONE | {"prompt_eval_count": -1}), "prompt_eval_count"),
        (page({"logprobs": 3}), "logprobs"),
        (lambda r: r.begin(502), "HTTP 502"),
        (lambda r: r.begin(401), "API key"),
        (lambda r: None, "Lost the connection"),
    ],
)
async def test_failures_are_explained(stand_in, chat, advice):
    with pytest.raises(ModelError, match=advice):
        await as_ollama(stand_in, chat).generate(ask(), ignore)


async def test_a_server_that_is_down():
    model = open_provider("ollama:m", base_url=f"127.0.0.1:{free_port()}")
    with pytest.raises(ModelError, match=r"Cannot reach Ollama.*ollama serve"):
        await model.load(ignore)


async def test_a_prompt_that_is_too_big_is_not_sent(stand_in):
    with pytest.raises(ContextOverflowError):
        await as_ollama(stand_in, None, window=500).generate(ask("word " * 600), ignore)
    assert "/api/chat" not in [request.path for request in stand_in.seen]


async def test_a_prompt_that_the_server_cut_is_noticed(stand_in):
    model = as_ollama(stand_in, lambda r: r.lines(says("a"), DONE | {"prompt_eval_count": 2048}))
    with pytest.raises(ContextOverflowError, match="cut the prompt"):
        await model.generate(ask("word " * 6000), ignore)


async def test_a_stall_times_out(stand_in, monkeypatch):
    monkeypatch.setenv("SPINE_STALL_TIMEOUT", "1")
    with pytest.raises(ModelError, match=r"nothing for 1 seconds.*SPINE_STALL_TIMEOUT"):
        await as_ollama(stand_in, says_then_hangs).generate(ask(), ignore)


async def test_reading_a_long_prompt_is_not_a_stall(stand_in, monkeypatch):
    def slow(request):
        time.sleep(1.5)
        request.lines(says("a"), DONE)

    monkeypatch.setenv("SPINE_STALL_TIMEOUT", "1")
    assert (await as_ollama(stand_in, slow).generate(ask("word " * 5000), ignore)).text == "a"


async def test_cancelling_closes_the_connection(stand_in):
    model = as_ollama(stand_in, says_then_hangs)
    await cancel_when(lambda watch: model.generate(ask(), watch), lambda u: isinstance(u, Delta))
    await until(stand_in.hung_up.is_set)


async def test_a_server_that_cannot_show_its_prompt_does_not_claim_prefill(stand_in):
    model = as_ollama(stand_in, lambda r: r.lines(DONE), {"template": "{{ range .Messages }}"})
    await model.load(ignore)
    assert not model.abilities.prefill


async def test_nulls_are_absent_fields(stand_in):
    nulls = {"message": None, "prompt_eval_count": None, "eval_count": None, "logprobs": None}
    model = as_ollama(stand_in, lambda r: r.lines(says("a"), says(None), DONE | nulls))
    reply = await model.generate(ask(), ignore)
    assert (reply.text, reply.usage) == ("a", Usage(await model.count_tokens(ask()), 0, 1))


@pytest.mark.parametrize("shown", [{"model_info": "x"}, {"capabilities": 3}, ["a"], "hello"])
async def test_an_odd_description_is_explained(stand_in, shown):
    with pytest.raises(ModelError, match="points at Ollama"):
        await as_ollama(stand_in, None, shown).load(ignore)


async def test_cache_hits_are_counted_where_the_server_tells_them(stand_in):
    model = as_ollama(stand_in, page(says("a") | DONE | {"prompt_eval_cached_count": 9}))
    assert (await model.generate(ask(), ignore)).usage == Usage(12, 9, 2)


@pytest.mark.parametrize("family", ["gptoss", "unheard-of"])
async def test_a_model_that_always_thinks_gets_a_low_level_and_room(stand_in, family):
    def chat(request):
        thoughts = 40 if request.body["think"] == "low" else 9000
        tokens = [*[says(f"{n} ", "thinking") for n in range(thoughts)], says("{}")]
        limit = request.body["options"]["num_predict"]
        request.lines(
            *tokens[:limit], DONE | {"done_reason": "length" if tokens[limit:] else "stop"}
        )

    shown = {"capabilities": ["thinking"], "model_info": {"general.architecture": family}}
    model = as_ollama(stand_in, chat, shown)
    for _ in range(2):
        assert (await model.generate(ask(schema={"type": "object"}), ignore)).text == "{}"
    levels = [body["think"] for body in posts(stand_in) if "think" in body]
    assert levels == ([] if family == "gptoss" else [False]) + ["low", "low"]


async def test_thinking_goes_back_with_its_call(stand_in):
    call = {"function": {"name": "read_file", "arguments": {"file_path": "a"}}}
    chunks = (says("hm", "thinking"), says([call], "tool_calls"), DONE)
    model = as_ollama(stand_in, lambda r: r.lines(*chunks), {"capabilities": ["thinking", "tools"]})
    request = ask(tools=(read_file.spec,), thinking_budget=9)
    await model.generate(next_round(request, await model.generate(request, ignore)), ignore)
    _, said, result = posts(stand_in)[-1]["messages"]
    assert (said["thinking"], said["tool_calls"][0]["function"]) == ("hm", call["function"])
    assert result["tool_name"] == "read_file"


async def test_a_call_is_forced_by_a_schema(stand_in):
    model = as_ollama(stand_in, page(says("{}") | DONE), {"capabilities": ["tools"]})
    await model.generate(ask(tools=(read_file.spec,), must_call=True), ignore)
    [form] = posts(stand_in)[-1]["format"]["anyOf"]
    assert form["properties"]["name"] == {"const": "read_file"}


async def test_the_clouds_key_is_not_sent_to_another_server(stand_in, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "dummy")
    await as_ollama(stand_in, None).load(ignore)
    assert [request.headers["Authorization"] for request in stand_in.seen] == [None]


async def test_its_models_are_listed(stand_in, monkeypatch):
    monkeypatch.setenv("SPINE_LOCAL_SERVERS", stand_in.url)
    models = [{"model": "new:1b", "size": 10**9}, {"name": "old:2b", "size": 2 * 10**9}, {}]
    stand_in.routes["/api/tags"] = page({"models": models})
    found = [(model.spec, model.size_gb) for model in await find_models() if model.base_url]
    assert found == [("ollama:old:2b", 2), ("ollama:new:1b", 1)]


def test_pull_adds_up_the_progress_of_its_layers(stand_in):
    steps = [
        {"status": "pulling manifest"},
        {"status": "pulling a", "digest": "a", "completed": 45, "total": 90},
        {"status": "pulling a", "digest": "a", "completed": 90, "total": 90},
        {"status": "pulling b", "digest": "b", "total": 10},
        {"status": "pulling b", "digest": "b", "completed": 10, "total": 10},
        {"status": "writing manifest"},
        {"status": "success"},
    ]
    stand_in.routes["/api/pull"] = lambda request: request.lines(*steps)
    # The client cannot be imported as it is under a proxy of this kind.
    settings = {"OLLAMA_HOST": stand_in.url, "ALL_PROXY": stand_in.url.replace("http", "socks4")}
    command = [sys.executable, "-m", "spine_tui", "models", "pull", "ollama:m", "--json"]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)
    *shown, last = map(json.loads, done.stdout.splitlines())
    counts = [(step["done"], step["total"]) for step in shown]
    assert counts == [(0, 0), (45, 90), (90, 90), (90, 100), (100, 100)]
    assert last["event"] == "pulled"


@pytest.mark.parametrize(
    ("pull", "advice"),
    [
        (page({"error": "file does not exist"}), "file does not exist"),
        (page({"status": "pulling manifest"}), "Pull it again"),
        (page({"status": "pulling", "total": "much"}), "another kind"),
        (page("<html>"), "points at Ollama"),
        (lambda r: r.lines({"error": "no space left"}, status=500), "no space left"),
        (lambda r: (r.begin(), r.hang()), "SPINE_STALL_TIMEOUT"),
    ],
)
async def test_a_failed_pull_is_explained(stand_in, monkeypatch, pull, advice):
    monkeypatch.setenv("OLLAMA_HOST", stand_in.url)
    monkeypatch.setenv("SPINE_STALL_TIMEOUT", "2")
    stand_in.routes["/api/pull"] = pull
    with pytest.raises(ModelError, match=advice):
        await pull_model("ollama:m", ignore)

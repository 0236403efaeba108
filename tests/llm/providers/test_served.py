"""OpenAI-style servers and Anthropic, against stand-ins that follow their published APIs."""

import pytest

from spine_tui.llm.http import retrying
from spine_tui.llm.provider import (
    ContextOverflowError,
    CredentialsError,
    Message,
    ModelError,
    Request,
    ToolCall,
    Usage,
)
from spine_tui.settings.resolve import load_settings
from spine_tui.settings.routing import Connection, route
from spine_tui.tools.read_tools import read_file
from spine_tui.workspace.project import Project
from tests.cli.driver import configure
from tests.llm.driving import ask, ignore
from tests.llm.serving import HELLO, refuse, serving, stream


async def test_busy_answers_are_retried(stand_in):
    busy = [refuse(status, "busy") for status in (429, 502, 503)]
    assert (
        await serving(stand_in, "openai", *busy, stream(HELLO)).generate(ask(), ignore)
    ).text == "Hello"


def test_pauses_double_with_jitter_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_PAUSE", 0.5)
    assert 0.5 <= retrying.pause_before(0) < 1 <= retrying.pause_before(1) < 2
    assert (retrying.pause_before(20), retrying.pause_before(0, retry_after=7)) == (30, 7)


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
async def test_a_bad_key_is_not_retried_or_shown(stand_in, kind):
    with pytest.raises(CredentialsError) as raised:
        await serving(stand_in, kind, refuse(401, "bad key k3y-k3y")).generate(ask(), ignore)
    assert "k3y-k3y" not in str(raised.value)
    assert sum(seen.command == "POST" for seen in stand_in.seen) == 1


async def test_a_stall_ends(stand_in, monkeypatch):
    monkeypatch.setenv("SPINE_STALL_TIMEOUT", "0.1")
    model = serving(stand_in, "openai", lambda request: (request.begin(), request.hang()))
    with pytest.raises(ModelError, match="SPINE_STALL_TIMEOUT"):
        await model.generate(ask(), ignore)


async def test_a_server_that_refuses_tools_gets_them_as_text(stand_in):
    model = serving(stand_in, "openai", refuse(400, "tools are not supported"), stream(HELLO))
    await model.generate(ask(tools=(read_file.spec,)), ignore)
    assert "read_file" in stand_in.seen[-1].body["messages"][0]["content"]
    assert not model.abilities.native_tools


async def test_a_prompt_that_the_server_cut_is_not_trusted(stand_in):
    cut = HELLO | {"usage": {"prompt_tokens": 300, "completion_tokens": 1}}
    with pytest.raises(ContextOverflowError, match="cut the prompt"):
        await serving(stand_in, "openai", stream(cut)).generate(ask("word " * 2000), ignore)


def anthropic_reply(stop_reason="tool_use"):
    def delta(index, **fields):
        return {"type": "content_block_delta", "index": index, "delta": fields}

    usage = {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 1}
    tool = {"type": "tool_use", "id": "toolu_1", "name": "read_file", "input": {}}
    return stream(
        {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "ping"},
        delta(0, type="text_delta", text="Looking."),
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": tool},
        delta(1, type="input_json_delta", partial_json='{"file_path"'),
        delta(1, type="input_json_delta", partial_json=': "a.py"}'),
        {"type": "content_block_stop", "index": 1},
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": 9},
        },
        {"type": "message_stop"},
    )


async def test_anthropic_tool_use_both_ways_with_its_cost(stand_in):
    overloaded = stream({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})
    model = serving(
        stand_in,
        "anthropic",
        overloaded,
        anthropic_reply(),
        input_price=10,
        cached_price=1,
        output_price=100,
    )
    history = (
        Message("system", "Be brief."),
        Message("user", "Go."),
        Message("assistant", "", (ToolCall("c:1", "read_file", '{"file_path": "b"}'),)),
        Message("tool", "text", call_id="c:1"),
        Message("user", "And a."),
    )
    reply = await model.generate(Request(history, 50, tools=(read_file.spec,)), ignore)
    assert reply.calls == (ToolCall("toolu_1", "read_file", '{"file_path": "a.py"}'),)
    assert (reply.text, reply.usage, reply.cost) == ("Looking.", Usage(100, 80, 9), 0.00118)
    sent = stand_in.seen[-1]
    assert (sent.headers["x-api-key"], sent.headers["anthropic-version"]) == (
        "k3y-k3y",
        "2023-06-01",
    )
    assert (sent.body["system"], sent.body["tools"][0]["input_schema"]["type"]) == (
        "Be brief.",
        "object",
    )
    blocks = [[block["type"] for block in turn["content"]] for turn in sent.body["messages"]]
    assert blocks == [["text"], ["tool_use"], ["tool_result", "text"]]


async def test_anthropic_calls_that_were_cut_off_are_dropped(stand_in):
    reply = await serving(stand_in, "anthropic", anthropic_reply("max_tokens")).generate(
        ask(), ignore
    )
    assert (reply.finish, reply.calls) == ("length", ())


async def test_anthropic_overflow(stand_in):
    too_long = refuse(400, "prompt is too long: 210000 tokens > 200000 maximum")
    with pytest.raises(ContextOverflowError):
        await serving(stand_in, "anthropic", too_long).generate(ask(), ignore)


def test_a_spine_users_providers_block_loads_as_it_is(shop, monkeypatch):
    monkeypatch.setenv("ROUTER_KEY", "abc")
    configure("""
spine: {checkpoint_path: .spine/spine.db}
providers:
  llm:
    - {name: old, type: deepagents-model, model: "openai:old", enabled: false}
    - {name: local, type: deepagents-model, model: "openai:model",
       base_url: "http://127.0.0.1:1/v1", api_key: vllm, guided_decoding: true}
    - {name: far, type: deepagents-model, model: "openrouter:vendor/model",
       api_key: "${ROUTER_KEY}"}
  phases:
    critic: {provider: far, temperature: 0.2}
""")
    settings = load_settings(Project.find())
    entries = [route(settings, phase) for phase in ("implement", "critic_plan", "critic_specify")]
    names = [Connection.to(entry, settings).open().name for entry in entries]
    assert names == ["openai:model", "openrouter:vendor/model", "openrouter:vendor/model"]
    assert entries[1].temperature == 0.2

"""What particular hosts demand, played by stand-ins. None of these has been run live."""

import json

import pytest

from spine_tui.llm.provider import Message, ModelError, Request, ToolCall
from spine_tui.tools.read_tools import read_file
from tests.llm.driving import ask, ignore
from tests.llm.serving import HELLO, next_round, page, posts, refuse, serving, stream

LOOK = ask(tools=(read_file.spec,), thinking_budget=50)
SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
NO_THOUGHT = "The `reasoning_content` in the thinking mode must be passed back to the API."
NO_SIGNATURE = "Function call is missing a thought_signature in functionCall parts."


def calls_after(*deltas, **fields):
    function = {"name": "read_file", "arguments": '{"file_path": "a"}'}
    call = {"tool_calls": [{"index": 0, "id": "c1", "function": function, **fields}]}
    chunks = ({"choices": [{"delta": delta}]} for delta in (*deltas, call))
    return stream(*chunks, {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]})


async def second_round(stand_in, kind, *answers):
    """Gives the model's own turn, as it was sent back."""
    model = serving(stand_in, kind, *answers)
    await model.generate(next_round(LOOK, await model.generate(LOOK, ignore)), ignore)
    return posts(stand_in)[-1]["messages"][1]


async def test_deepseek_gets_its_reasoning_back(stand_in):
    first = calls_after({"reasoning_content": "Read "}, {"reasoning_content": "it."})
    said = await second_round(stand_in, "openai", first, stream(HELLO))
    assert said["reasoning_content"] == "Read it."


async def test_gemini_gets_its_signature_back(stand_in):
    said = await second_round(stand_in, "openai", calls_after(**SIGNED), stream(HELLO))
    assert said["tool_calls"][0]["extra_content"] == SIGNED["extra_content"]


async def test_openrouter_gets_whole_reasoning_blocks_back(stand_in):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted"}
    pieces = [text | {"text": "Read "}, text | {"text": "it."}, text | {"signature": "s"}, sealed]
    first = calls_after(*({"reasoning_details": [piece]} for piece in pieces))
    said = await second_round(stand_in, "openrouter", first, stream(HELLO))
    assert said["reasoning_details"] == [text | {"text": "Read it.", "signature": "s"}, sealed]


async def test_a_host_that_refuses_its_own_reasoning_is_spared_it(stand_in):
    refusal = refuse(400, "property 'reasoning_content' is unsupported")
    first = calls_after({"reasoning_content": "Hm."})
    said = await second_round(stand_in, "openai", first, refusal, stream(HELLO))
    assert "reasoning_content" not in said


@pytest.mark.parametrize(
    ("refusal", "filler"),
    [(NO_THOUGHT, '"reasoning_content": ""'), (NO_SIGNATURE, "skip_thought_signature_validator")],
)
async def test_another_models_call_is_sent_without_its_reasoning(stand_in, refusal, filler):
    first = calls_after({"reasoning_content": "Private."}, **SIGNED)
    reply = await serving(stand_in, "openai", first, name="other").generate(LOOK, ignore)
    model = serving(stand_in, "openai", refuse(400, refusal), stream(HELLO))
    await model.generate(next_round(LOOK, reply), ignore)
    sent = json.dumps(posts(stand_in)[-1])
    assert (filler in sent, "Private." in sent, "c2ln" in sent) == (True, False, False)


async def test_a_demand_that_cannot_be_met_is_shown(stand_in):
    history = (*LOOK.messages, Message("assistant", "", (ToolCall("c", "read_file", "{}"),)))
    with pytest.raises(ModelError, match="must be passed back"):
        await serving(stand_in, "openai", refuse(400, NO_THOUGHT)).generate(
            Request(history, 9, tools=LOOK.tools), ignore
        )
    assert len(posts(stand_in)) == 2


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize(
    "raw",
    ["No such region", '[{"error": {"message": "No such region"}}]', {"detail": "No such region"}],
)
async def test_openrouter_shows_the_providers_own_words(stand_in, raw, status):
    error = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}
    answer = stream(error) if status == 200 else lambda r: r.lines(error, status=status)
    with pytest.raises(ModelError, match=r"Provider returned error: No such region\."):
        await serving(stand_in, "openrouter", answer).generate(ask(), ignore)


async def test_a_500_is_tried_again_a_few_times(stand_in):
    failed = refuse(500, "The server had an error")
    model = serving(stand_in, "openai", failed, lambda r: r.begin(500), stream(HELLO), failed)
    assert (await model.generate(ask(), ignore)).text == "Hello"
    with pytest.raises(ModelError, match="The server had an error"):
        await model.generate(ask(), ignore)
    assert len(posts(stand_in)) == 3 + 4


async def test_a_failure_in_mid_reply_is_no_refusal_of_the_request(stand_in):
    begun = {"choices": [{"delta": {"content": "Hel"}}]}
    broken = stream(begun, {"error": {"code": 500, "message": "Unexpected format"}})
    model = serving(stand_in, "openai", broken, stream(HELLO))
    assert (await model.generate(ask(schema={"type": "string"}), ignore)).text == "Hello"
    assert model.abilities.schema


def from_anthropic(stop_reason, *blocks):
    """Each block is its opening and then its deltas."""
    events = []
    for index, (opening, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
    ending = {"type": "message_delta", "delta": {"stop_reason": stop_reason}}
    return stream(*events, ending, {"type": "message_stop"})


def anthropic_text(text, stop_reason="end_turn"):
    return from_anthropic(stop_reason, [{"type": "text"}, {"text": text}])


async def test_anthropic_text_that_missed_its_schema_is_discarded(stand_in):
    missed, request = anthropic_text("[1", "schema_enforcement_failed"), ask(schema={})
    model = serving(stand_in, "anthropic", missed, anthropic_text("{}"), missed)
    assert (await model.generate(request, ignore)).text == "{}"
    with pytest.raises(ModelError, match="did not match its schema"):
        await model.generate(request, ignore)


async def test_anthropic_gets_its_signed_thinking_back_until_it_refuses_it(stand_in):
    thought = [{"type": "thinking"}, {"thinking": "Hm."}, {"signature": "s"}]
    call = [{"type": "tool_use", "id": "t1", "name": "read_file"}]
    stale = refuse(400, "Invalid `signature` in `thinking` block")
    first = from_anthropic("tool_use", thought, call)
    said = await second_round(stand_in, "anthropic", first, stale, anthropic_text("Done."))
    tried = posts(stand_in)[-2]["messages"][1]
    assert tried["content"][0] == {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    assert [block["type"] for block in said["content"]] == ["tool_use"]


@pytest.mark.parametrize(
    ("kind", "answer", "choice"),
    [
        ("openai", calls_after(), "required"),
        ("anthropic", from_anthropic("tool_use", [{"type": "tool_use"}]), {"type": "any"}),
    ],
)
async def test_a_call_is_forced_only_when_asked(stand_in, kind, answer, choice):
    model = serving(stand_in, kind, answer)
    for must_call in (True, False, True):
        await model.generate(ask(tools=LOOK.tools, must_call=must_call), ignore)
    assert [body.get("tool_choice") for body in posts(stand_in)] == [choice, None, choice]


@pytest.mark.parametrize("first", [refuse(400, "tool_choice is not supported"), stream(HELLO)])
async def test_a_server_that_will_not_force_a_call_gets_a_schema(stand_in, first):
    model = serving(stand_in, "openai", first, stream(HELLO))
    for _ in range(2):
        await model.generate(ask(tools=LOOK.tools, must_call=True), ignore)
    sent = posts(stand_in)[-1]
    assert ("tool_choice" in sent, "tools" in sent) == (False, True)
    assert "read_file" in json.dumps(sent["response_format"])


def in_lm_studio(*windows):
    instances = [{"id": f"m:{n}", "config": {"context_length": n}} for n in windows]
    other = {"key": "other", "loaded_instances": [{"id": "other", "config": {"context_length": 9}}]}
    model = {"key": "m", "max_context_length": 131072, "loaded_instances": instances}
    return page({"models": [other, model]})


@pytest.mark.parametrize(
    ("path", "answer", "window"),
    [
        ("/api/v1/models", in_lm_studio(4096), 4096),
        ("/api/v1/models", in_lm_studio(32768, 16384), 16384),
        ("/api/v1/models", page({"models": "none"}), 8192),
    ],
)
async def test_lm_studio_is_asked_for_the_window_that_it_loaded(stand_in, path, answer, window):
    stand_in.routes[path] = answer
    model = serving(stand_in, "openai")
    await model.load(ignore)
    assert (model.window, posts(stand_in)) == (window, [])


async def test_lm_studio_is_made_to_load_a_model_before_it_is_asked(stand_in):
    def load(request):
        stand_in.routes["/api/v1/models"] = in_lm_studio(6000)
        request.lines(HELLO)

    stand_in.routes["/api/v1/models"] = in_lm_studio()
    model = serving(stand_in, "openai", load)
    await model.load(ignore)
    assert model.window == 6000

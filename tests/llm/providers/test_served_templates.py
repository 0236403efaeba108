"""Chat templates with rules of their own, behind stand-in servers."""

import json
from itertools import pairwise

import pytest

from spine_tui.llm.provider import Message, ModelError, Request, ToolCall
from spine_tui.tools.read_tools import read_file
from tests.llm.driving import ask, ignore
from tests.llm.serving import DONE, HELLO, as_ollama, page, posts, refuse, says, serving, stream

SYSTEM, FIRST, SECOND = Message("system", "Rule"), Message("user", "One"), Message("user", "Two")
CALL = Message("assistant", "", (ToolCall("call00001", "read_file", '{"file_path": "a"}'),))
RESULT = Message("tool", "Text", call_id="call00001")
PREFILL = "def add(a, b):\n    "


def mistrals_objection(roles):
    if any(pair in (("user", "user"), ("tool", "user")) for pair in pairwise(roles)):
        return "After the optional system message, conversation roles must alternate"
    return None


def gemmas_objection(roles):
    if "system" in roles:
        return "System role not supported"
    if any(role != ("user", "assistant")[n % 2] for n, role in enumerate(roles)):
        return "Conversation roles must alternate user/assistant/user/assistant/..."
    return None


def strict(objection, status, answer):
    def route(request):
        words = objection([message["role"] for message in request.body["messages"]])
        in_stream = stream({"error": {"message": words}})  # as LM Studio does
        (answer if not words else in_stream if status == 200 else refuse(status, words))(request)

    return route


def as_llama_server(stand_in, render, chat):
    stand_in.routes |= {
        "/v1/models": page({"data": [{"id": "m", "owned_by": "llamacpp"}]}),
        "/props": page({"total_slots": 1}),
        "/apply-template": render,
        "/tokenize": lambda r: r.lines({"tokens": [0] * len(r.body["content"].split())}),
    }
    return serving(stand_in, "openai", chat)


def turns(body):
    return [(message["role"], message["content"]) for message in body["messages"]]


def tagged(messages):
    return "".join(f"<{message['role']}>{message['content']}<end>" for message in messages)


@pytest.mark.parametrize("server", [200, 400, 500, "llama-server"])
@pytest.mark.parametrize(
    ("objection", "sent"),
    [
        (mistrals_objection, [("system", "Rule"), ("user", "One\n\nTwo")]),
        (gemmas_objection, [("user", "Rule\n\nOne\n\nTwo")]),
    ],
)
async def test_turns_are_joined_or_folded_from_then_on(stand_in, server, objection, sent):
    if server == "llama-server":
        render = strict(objection, 500, lambda r: r.lines({"prompt": tagged(r.body["messages"])}))
        model = as_llama_server(stand_in, render, strict(objection, 500, stream(HELLO)))
    else:
        model = serving(stand_in, "openai", strict(objection, server, stream(HELLO)))
    request = Request((SYSTEM, FIRST, SECOND), 9)
    assert (await model.generate(request, ignore)).text == "Hello"
    stand_in.seen.clear()
    await model.generate(request, ignore)
    assert all(turns(body) == sent for body in posts(stand_in) if "messages" in body)
    assert turns(posts(stand_in)[-1]) == sent


@pytest.mark.parametrize(
    ("objection", "native"), [(mistrals_objection, True), (gemmas_objection, False)]
)
async def test_a_tool_round_passes_a_strict_template(stand_in, objection, native):
    model = serving(stand_in, "openai", strict(objection, 400, stream(HELLO)))
    request = Request((SYSTEM, FIRST, CALL, RESULT, SECOND), 9, tools=(read_file.spec,))
    assert (await model.generate(request, ignore)).text == "Hello"
    sent = posts(stand_in)[-1]
    assert ("tools" in sent) == native
    assert all(word in json.dumps(sent) for word in ("Rule", "One", "read_file", "Text", "Two"))


async def test_an_objection_with_no_cure_is_shown(stand_in):
    model = serving(stand_in, "openai", refuse(400, "Unknown role"))
    with pytest.raises(ModelError, match="Unknown role"):
        await model.generate(Request((SYSTEM, FIRST, SECOND), 9), ignore)


async def test_a_template_like_granites_keeps_its_words_on_calls_and_shows_past_ones(stand_in):
    def render(request):
        messages, tools = request.body["messages"], request.body.get("tools")
        own = "To use a tool, write <|tool_call|> and a list." if tools else "Be helpful."
        system = [] if messages[0]["role"] == "system" else [{"role": "system", "content": own}]
        request.lines({"prompt": f"{tools or ''}{tagged(system + messages)}<assistant>"})

    model = as_llama_server(stand_in, render, stream(HELLO))
    await model.generate(Request((SYSTEM, FIRST, CALL, RESULT), 9, tools=(read_file.spec,)), ignore)
    call = '<|tool_call|>[{"name": "read_file", "arguments": {"file_path": "a"}}]'
    sent = posts(stand_in)[-1]
    assert turns(sent) == [("user", "Rule\n\nOne"), ("assistant", call), ("tool", "Text")]
    assert sent["tools"]
    await model.generate(Request((SYSTEM, FIRST), 9), ignore)
    assert turns(posts(stand_in)[-1]) == [("system", "Rule"), ("user", "One")]


async def test_a_template_with_no_place_for_tools_gets_them_as_text(stand_in):
    model = as_llama_server(
        stand_in, lambda r: r.lines({"prompt": tagged(r.body["messages"])}), stream(HELLO)
    )
    await model.generate(ask(tools=(read_file.spec,)), ignore)
    assert "read_file" in turns(posts(stand_in)[-1])[0][1]


def closes(messages):
    return f"{tagged(messages)}<assistant>"


def trims(messages):
    if messages[-1]["role"] == "assistant":
        return closes(messages[:-1]) + messages[-1]["content"].strip()
    return closes(messages)


def refuses(messages):
    return None if messages[-1]["role"] == "assistant" else closes(messages)


def opens_a_thought(messages):
    return closes(messages) + "<think>\n"


def has_channels(messages):
    return closes(messages).replace("<assistant>", "<assistant><final>").removesuffix("<final>")


def rendering(stand_in, template, **shown):
    def chat(request):
        if not request.body.get("_debug_render_only"):
            request.lines(says("from chat"), DONE)
        elif prompt := template(request.body["messages"]):
            request.lines({"_debug_info": {"rendered_template": prompt}})
        else:
            request.lines({"error": "no prefill"}, status=400)

    stand_in.routes["/api/generate"] = page({"response": "return a + b"} | DONE)
    return as_ollama(stand_in, chat, {"template": "{{ .Prompt }}"} | shown)


@pytest.mark.parametrize(
    ("template", "header"),
    [
        (closes, ""),
        (trims, ""),
        (refuses, ""),
        (opens_a_thought, "<think>\n\n</think>\n\n"),
        (has_channels, "<final>"),
    ],
)
async def test_a_prefilled_reply_reaches_the_model_whole_and_in_its_answer(
    stand_in, template, header
):
    reply = await rendering(stand_in, template).generate(ask("Add.", prefill=PREFILL), ignore)
    sent = posts(stand_in)[-1]
    assert (sent["prompt"], sent["raw"]) == (f"<user>Add.<end><assistant>{header}{PREFILL}", True)
    assert reply.text == "return a + b"


async def test_a_built_in_parser_cannot_put_a_schema_off(stand_in):
    model = rendering(stand_in, closes, modelfile="PARSER qwen3.5\n", capabilities=["thinking"])
    await model.generate(ask(schema={"type": "object"}), ignore)
    sent = posts(stand_in)[-1]
    assert (sent["raw"], sent["format"]) == (True, {"type": "object"})


async def test_a_model_that_cannot_load_fails_at_the_probe(stand_in):
    def chat(request):
        request.lines({"error": "model requires more system memory"}, status=500)

    with pytest.raises(ModelError, match="more system memory"):
        await as_ollama(stand_in, chat, {"template": "{{ .Prompt }}"}).load(ignore)

"""What an in-process model is shown and how its reply is read, for each kind of chat template."""

from dataclasses import replace

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from spine_tui.llm.calls import Reasoning
from spine_tui.llm.chat_template import Template, probe_fully
from spine_tui.llm.markers import Markers
from spine_tui.llm.native.requests import encode
from spine_tui.llm.provider import Message, Request, ToolCall
from spine_tui.llm.thinking import ThinkingSplitter
from spine_tui.tools.read_tools import read_file

TOOLS = "{% for t in tools or [] %}[{{ t.function.name }}]{% endfor %}"
CALLS = "{% for c in m.tool_calls %}{{ c.function.name }}{{ c.function.arguments }}{% endfor %}"
CHANNELS = (
    TOOLS + "{% for m in messages %}<|start|>{{ m.role }}"
    "{% if m.thinking %}<|channel|>analysis<|message|>{{ m.thinking }}<|end|><|start|>assistant"
    "{% endif %}{% if m.tool_calls %} to=" + CALLS + "{% elif m.role == 'assistant' %}"
    "<|channel|>final<|message|>{% endif %}{{ m.content }}<|end|>{% endfor %}<|start|>assistant"
)
OWN_TAGS = (
    TOOLS + "{% for m in messages %}<{{ m.role }}>{% if m.reasoning_content %}"
    "<x:reason>{{ m.reasoning_content }}</x:reason>{% endif %}{{ m.content }}" + CALLS + "\n"
    "{% endfor %}<assistant>"
)
STRICT = (
    "{% for m in messages %}{% if m.role != loop.cycle('user', 'assistant') %}{{ 1 / 0 }}"
    "{% endif %}<{{ m.role }}>{{ m.content }}{% endfor %}<assistant>"
)
FORGETS_CALLS = (
    "{% if tools and messages[0].role != 'system' %}Answer with <|tool_call|>.{% endif %}"
    + TOOLS
    + "{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}<assistant>"
)
CALL = ToolCall("abcdefghi", "read_file", '{"file_path": "a.py"}')
ROUND = Request(
    (
        Message("system", "Rule."),
        Message("user", "Ask."),
        Message("assistant", "", (CALL,)),
        Message("tool", "Result.", call_id=CALL.id),
        Message("user", "Nudge."),
    ),
    max_tokens=1,
    tools=(read_file.spec,),
)


def shown(source, request, template):
    sent = encode(request, template, "m")
    return ImmutableSandboxedEnvironment().from_string(source).render(sent)


async def probed(source):
    async def render(request):
        try:
            return shown(source, request, Template())
        except ZeroDivisionError:
            return None

    return await probe_fully(render, "m")


def remembering(**turn):
    call = replace(CALL, reasoning=Reasoning(model="m", turn=turn).stored())
    before, after = ROUND.messages[:2], ROUND.messages[3:]
    return replace(ROUND, messages=(*before, Message("assistant", "", (call,)), *after))


def split(text, markers=None):
    splitter = ThinkingSplitter(prefilled=False, markers=markers or Markers())
    for character in text:
        splitter.feed(character)
    splitter.flush()
    return splitter.thinking.strip(), splitter.answer


async def test_a_template_gets_the_tools_the_calls_and_their_thinking():
    template = await probed(OWN_TAGS)
    assert shown(OWN_TAGS, remembering(thinking="Hm."), template) == (
        "[read_file]<system>Rule.\n<user>Ask.\n<assistant><x:reason>Hm.</x:reason>"
        "read_file{'file_path': 'a.py'}\n<tool>Result.\n<user>Nudge.\n<assistant>"
    )
    assert split("<x:reason>Hm.</x:reason>\nYes.", template.markers) == ("Hm.", "Yes.")


async def test_a_prefill_lands_after_the_header_and_a_call_after_an_empty_thought():
    template = await probed(CHANNELS)
    assert template.prefilled("<|start|>assistant", "def") == (
        "<|start|>assistant<|channel|>final<|message|>def"
    )
    assert template.markers.past_thinking("", may_call=True) == (
        "<|channel|>analysis<|message|><|end|><|start|>assistant"
    )


async def test_a_thought_that_the_template_opens_is_closed_before_a_prefill():
    template = await probed("{{ messages[-1].content }}<assistant>[THINK]")
    assert template.prefilled("<assistant>[THINK]", "def") == "<assistant>[THINK]\n[/THINK]\n\ndef"


async def test_turns_are_joined_and_the_system_turn_folded_where_the_template_insists():
    template = await probed(STRICT)
    prompt = shown(STRICT, ROUND, template)
    assert not template.takes_tools
    assert prompt.startswith("<user>Rule.\nCall a tool with")
    assert prompt.endswith("Result.\n</tool_response>\nNudge.<assistant>")
    twice = Request((Message("user", "One."), Message("user", "Two.")), max_tokens=1)
    assert shown(STRICT, twice, template) == "<user>One.\n\nTwo.<assistant>"


async def test_a_template_that_forgets_calls_is_given_the_models_own_words():
    template = await probed(FORGETS_CALLS)
    prompt = shown(FORGETS_CALLS, remembering(written="<|tool_call|>[ {own} ]"), template)
    assert prompt == (
        "Answer with <|tool_call|>.[read_file]<user>Rule.\n\nAsk."
        "<assistant><|tool_call|>[ {own} ]<tool>Result.<user>Nudge.<assistant>"
    )


@pytest.mark.parametrize(
    "text",
    [
        "<think>Hm.</think>\n\nYes.",
        "<think>Hm.</think><response>Yes.</response>",
        "[THINK]Hm.[/THINK]Yes.",
        "<|channel>thought\nHm.\n<channel|>Yes.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
        "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>Yes.<|END_RESPONSE|>",
    ],
)
def test_each_familys_thinking_is_set_apart(text):
    assert split(text) == ("Hm.", "Yes.")


@pytest.mark.parametrize("text", ["<response>Yes.</response>", "[THE END]", "Use [THINK]x[/THINK]"])
def test_an_answer_that_only_resembles_markers_is_kept(text):
    assert split(text) == ("", text)

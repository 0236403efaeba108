from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.llm.provider import Delta, ModelError, Usage
from spine_tui.llm.repetition import is_looping
from spine_tui.llm.replies import Ended, collect_reply
from spine_tui.llm.thinking import ThinkingSplitter
from tests.llm.driving import ask, ignore


class Script:
    """Streams one list of pieces per request."""

    def __init__(self, *replies):
        self._replies = iter(replies)
        self.requests = []

    async def __call__(self, request):
        self.requests.append(request)
        for count, piece in enumerate(next(self._replies), 1):
            yield Usage(10, 0, count)
            yield Delta(piece)
        yield Ended("stop")


SPLITS = [
    ("<think>why</think>\n\nanswer", "why", "answer"),
    ("\n <think>\nwhy\n</think>\n    indented", "\nwhy\n", "    indented"),
    ("why</think>answer", "why", "answer"),
    ('it\'s "x", see ```a```\n</think>\n{"a": 1}', 'it\'s "x", see ```a```\n', '{"a": 1}'),
    ("<think>a</think>b </think> <think>c", "a", "b </think> <think>c"),
    ("<think>never closed</thi", "never closed</thi", ""),
    *(
        (literal, "", literal)
        for literal in [
            "  plain <b>",
            "<thi",
            "```html\n</think>\n```",
            'tag = "</think>"',
            "tag = '</think>'",
            '{"tag": "a \\" </think>"}',
            "Use `</think>` here",
            "A <think>literal</think> pair",
        ]
    ),
]


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(SPLITS), st.lists(st.integers(0, 50)))
def test_thinking_is_split_alike_however_it_is_chunked(case, cuts):
    text, thinking, answer = case
    splitter = ThinkingSplitter(prefilled=False)
    edges = [0, *sorted(cuts), len(text)]
    for start, end in pairwise(edges):
        splitter.feed(text[start:end])
    splitter.flush()
    assert (splitter.thinking, splitter.answer) == (thinking, answer)


@pytest.mark.parametrize(("text", "thinking", "answer"), [c for c in SPLITS if c[2]])
async def test_replies_keep_thinking_out_of_their_text(text, thinking, answer):
    reply = await collect_reply(Script(text), ask(max_tokens=99, thinking_budget=99), ignore)
    assert (reply.thinking, reply.text) == (thinking.strip(), answer)


async def test_tags_in_a_prefilled_reply_are_text():
    text = "<think>a</think>\n"
    reply = await collect_reply(Script(text), ask(prefill="```html\n", thinking_budget=9), ignore)
    assert reply.text == text


async def test_a_stop_string_split_across_pieces_is_never_shown():
    updates = []
    script = Script(["a `b`", "\n`", "`", "`\nmore"])
    reply = await collect_reply(script, ask(stop=("```", "")), updates.append)
    assert (reply.text, reply.finish) == ("a `b`\n", "stop")
    assert "".join(u.text for u in updates if isinstance(u, Delta)) == reply.text


async def test_a_stop_string_inside_thinking_does_not_end_the_reply():
    script = Script(["<think>", "END", "</think>", "yes", "END"])
    reply = await collect_reply(script, ask(stop=("END",), thinking_budget=9), ignore)
    assert reply.text == "yes"


async def test_the_answer_cannot_spend_the_thinking_budget():
    reply = await collect_reply(Script("abcdef"), ask(max_tokens=3, thinking_budget=9), ignore)
    assert (reply.text, reply.finish) == ("abc", "length")


@pytest.mark.parametrize(
    ("thoughts", "spent"), [(["hm"] * 50, 6), (['{"tool": "rm"}'], 2), (["a", "</think>"], 3)]
)
async def test_thinking_without_an_answer_is_retried_with_thinking_off(thoughts, spent):
    script = Script(["<think>", *thoughts], ["answer"])
    reply = await collect_reply(script, ask(thinking_budget=5), ignore)
    assert reply.text == "answer"
    assert script.requests[1].thinking_budget == 0
    assert reply.usage == Usage(20, 0, spent + 1)


async def test_a_model_that_thinks_unasked_is_given_a_closed_thought():
    script = Script(["<think>", "hm"], ["answer"])
    assert (await collect_reply(script, ask(), ignore)).text == "answer"
    assert "</think>" in script.requests[1].prefill


async def test_thinking_twice_is_an_error_not_silence():
    with pytest.raises(ModelError, match="never answered"):
        await collect_reply(Script(["<think>"], ["<think>"]), ask(thinking_budget=5), ignore)


async def test_a_loop_is_cut_while_it_streams():
    script = Script(["The function has a bug in it. "] * 500)
    reply = await collect_reply(script, ask(max_tokens=500), ignore)
    assert reply.finish == "repetition"
    assert reply.usage.output < 50


@pytest.mark.parametrize(
    "code",
    [
        "TABLE = [" + "0, " * 512,
        "cells = [" + "None, " * 256,
        "    [None, None, None, None, None, None, None, None],\n" * 8,
        "    [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],\n" * 40,
        "".join(f"    assert double({n}) == {2 * n}\n" for n in range(200)),
        "    stack.push(item)\n" * 20,
        "# " + "-" * 200,
    ],
    ids=range(7),
)
def test_repetitive_code_is_not_a_loop(code):
    assert not any(is_looping(code[:end], "") for end in range(len(code) + 1))


def test_copying_the_prompts_own_repetition_is_not_a_loop():
    code = "    machine.step(forward)\n" * 100
    assert is_looping(code, "")
    assert not is_looping(code, f"Fix this:\n{code}")


def test_long_and_short_units_both_count():
    paragraph = "".join(f"line {n} of a long paragraph\n" for n in range(30))
    assert is_looping(paragraph * 5, "")
    assert is_looping("!" * 3000, "")

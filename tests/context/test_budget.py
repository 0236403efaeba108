"""No request exceeds the window, and what gives way does so in the right order."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece, Prompt, fit
from spine_tui.languages.sources import Sources
from spine_tui.llm.http.estimate import most_tokens
from spine_tui.llm.provider import ContextOverflowError, Message, Request
from spine_tui.llm.registry import open_provider

TASK = Piece("the task", ("Fix the total. Never touch tax.py.",))
HUGE = {
    "a 5 MB line": '{"k": [1, 2]}, ' * 350_000,
    "50,000 lines": "".join(f"FAILED test_{n} - assert {n} == 0\n" for n in range(50_000)),
    "dense script": "日本語のテキスト🙂" * 3000,
}


def estimating(window):
    async def count_tokens(request):
        return most_tokens(request)

    return SimpleNamespace(window=window, count_tokens=count_tokens)


def prompt_of(*pieces, reply=200, aim=500):
    return Prompt(Request((Message("system", "Be brief."),), max_tokens=reply), pieces, aim)


def sent(fitted):
    return "\n".join(message.content for message in fitted.request.messages)


outputs = st.one_of(st.sampled_from(list(HUGE)).map(HUGE.get), st.text(max_size=3000))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    window=st.sampled_from([2048, 4096, 8192]),
    reply=st.integers(1, 1500),
    history=st.lists(st.tuples(outputs, st.sampled_from(Need), st.booleans()), max_size=25),
)
def test_no_request_exceeds_the_window(window, reply, history):
    pieces = [
        Piece(f"{n}", (text, ""), need)
        if whole or n > 0
        else packs.output_piece(f"{n}", "Output:", text, Need.EVIDENCE)
        for n, (text, need, whole) in enumerate(history)
    ]
    fitted = asyncio.run(fit(prompt_of(TASK, *pieces, reply=reply, aim=window), estimating(window)))
    assert most_tokens(fitted.request) == fitted.tokens <= window - reply
    assert TASK.forms[0] in sent(fitted)


@pytest.mark.real_model
@pytest.mark.parametrize("window", [2048, 4096, 8192])
async def test_the_real_tokenizer_agrees(tiny_gguf, window):
    history = [
        Piece(name, (text, packs.clip(text, 6000), ""), Need.GIVEN) for name, text in HUGE.items()
    ]
    provider = open_provider(str(tiny_gguf), window=window)
    try:
        await provider.load(lambda _: None)
        fitted = await fit(prompt_of(TASK, *history), provider)
        assert await provider.count_tokens(fitted.request) + 200 <= window
    finally:
        await provider.close()
    assert len(fitted.dropped) == len(HUGE)


async def test_bodies_go_before_signatures():
    def words(name, count):
        return f"{name} " * count

    pieces = (
        TASK,
        Piece("f", (words("body", 300), words("sig", 100), "name"), Need.RELATED),
        Piece("g", (words("body", 300), words("sig", 100), "name"), Need.RELATED),
    )
    seen = []
    for window in range(1600, 300, -50):
        dropped = (await fit(prompt_of(*pieces, aim=window), estimating(window))).dropped
        seen += [cut for cut in dropped if cut not in seen]
    assert seen == ["g: shortened", "f: shortened"]


async def test_a_longer_prefill_leaves_the_prompt_as_the_cache_has_it():
    prompt = prompt_of(TASK, Piece("f", ("body " * 100, "name"), Need.RELATED), aim=500)
    longer = replace(prompt, request=replace(prompt.request, prefill="word " * 500))
    first, second = [await fit(each, estimating(8192)) for each in (prompt, longer)]
    assert first.tokens <= prompt.aim < second.tokens
    assert (first.dropped, first.request.messages) == ((), second.request.messages)


async def test_what_cannot_fit_is_named_and_never_cut():
    with pytest.raises(ContextOverflowError, match="The largest part is the task"):
        await fit(prompt_of(Piece("the task", (HUGE["a 5 MB line"],))), estimating(2048))


async def test_house_rules_shrink_to_their_prohibitions(tmp_path):
    rules = "Some history of the project.\r\n" * 500 + "Never use eval.\r\n"
    (tmp_path / "agents.md").write_bytes(rules.encode("utf-8-sig"))
    pieces = packs.house_rules(Sources(tmp_path, lambda: ["agents.md"]))
    small = sent(await fit(prompt_of(*pieces, TASK), estimating(2048)))
    assert "Never use eval." in small and 0 < small.count("history") < 100
    assert "history" in sent(await fit(prompt_of(*pieces, TASK), estimating(8192)))

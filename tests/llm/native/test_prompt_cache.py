"""No token is read twice, and a state that was resumed gives what a cold read gives."""

import os
import stat
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from spine_tui.llm.provider import Message, ModelError, Progress
from spine_tui.llm.registry import open_provider
from tests.llm.driving import ask, cancel_when, ignore
from tests.llm.native.hybrid import write_hybrid

pytestmark = pytest.mark.real_model

CHOICES = ["x", "y", "z"]


def text_on(topic, lines=30):
    return "".join(f"{topic} {n} is here. " for n in range(lines))


def read(reply):
    return reply.usage.prompt - reply.usage.cached


def files():
    return sorted(Path(os.environ["SPINE_PROMPT_CACHE_DIR"]).glob("*"))


@asynccontextmanager
async def a_run(path):
    provider = open_provider(str(path))
    try:
        yield provider
    finally:
        await provider.close()


@pytest.fixture(scope="module")
def hybrid(tmp_path_factory):
    pytest.importorskip("llama_cpp")
    return write_hybrid(tmp_path_factory.mktemp("hybrid") / "hybrid.gguf")


@pytest.fixture(params=["tiny_gguf", "hybrid"])
def gguf(request):
    return request.getfixturevalue(request.param)


async def test_a_prompt_is_resumed_after_another_and_in_the_next_run(gguf):
    first, other = ask(text_on("Apple"), 6), ask(text_on("Zebra"), 6)
    async with a_run(gguf) as model:
        cold = await model.generate(first, ignore)
        await model.generate(other, ignore)
        back = await model.generate(first, ignore)
    async with a_run(gguf) as model:
        later = [await model.generate(request, ignore) for request in (other, first)]
    assert cold.usage.cached == 0
    assert [read(reply) for reply in (back, *later)] == [1, 1, 1]
    assert back.text == later[1].text == cold.text
    assert {stat.S_IMODE(path.stat().st_mode) for path in files()} == {0o600}


async def test_a_hybrid_resumes_from_checkpoints_with_the_odds_of_a_cold_read(hybrid, monkeypatch):
    monkeypatch.setenv("SPINE_PROMPT_CACHE_MB", "0")
    opening = ask(text_on("Apple", 70), 6)
    turns = (*opening.messages, Message("assistant", "Well."), Message("user", "Go on."))
    second_round, forked = replace(opening, messages=turns), ask(text_on("Apple", 60) + "Stop.")

    async def odds(model, request):
        updates = []
        [row] = await model.score(request, [""], CHOICES, updates.append)
        usage = [update for update in updates if hasattr(update, "cached")][-1]
        return row, usage.prompt - usage.cached

    warm = []
    async with a_run(hybrid) as model:
        first = await model.generate(opening, ignore)
        assert read(await model.generate(replace(opening, temperature=1.0), ignore)) == 1
        warm = [await odds(model, request) for request in (second_round, forked)]
        new = await model.count_tokens(second_round) - first.usage.prompt
    assert warm[0][1] == new
    assert 0 < warm[1][1] < 512  # from the checkpoint before the fork
    for request, (row, _) in zip((second_round, forked), warm, strict=True):
        async with a_run(hybrid) as model:
            cold, tokens = await odds(model, request)
        assert tokens > 1000
        assert row == pytest.approx(cold, abs=0.02)
    assert warm[0][0] != pytest.approx(warm[1][0], abs=0.1)
    assert files() == []


async def test_a_hybrid_that_is_cancelled_while_reading_answers_as_a_cold_one(hybrid):
    request = ask(text_on("Apple", 190), 6)
    async with a_run(hybrid) as model:
        await cancel_when(
            lambda watch: model.generate(request, watch),
            lambda update: isinstance(update, Progress) and update.done > 600,
        )
        resumed = await model.generate(replace(request, private=True), ignore)
    async with a_run(hybrid) as model:
        cold = await model.generate(request, ignore)
    assert resumed.usage.cached >= 512
    assert (cold.usage.cached, cold.text) == (0, resumed.text)


async def test_the_least_recently_used_go_at_the_cap(tiny_gguf, monkeypatch):
    monkeypatch.setenv("SPINE_PROMPT_CACHE_MB", "13")  # two of these states
    apple, bear, cedar, dove = (ask(text_on(t), 1) for t in ("Apple", "Bear", "Tree", "Dog"))
    async with a_run(tiny_gguf) as model:
        for request in (apple, bear, cedar, dove):
            await model.generate(request, ignore)
        assert len(files()) == 2
        assert sum(path.stat().st_size for path in files()) <= 13 * 10**6
        assert read(await model.generate(cedar, ignore)) == 1
        assert read(await model.generate(apple, ignore)) > 200


async def test_a_damaged_state_or_another_models_is_never_used(hybrid, tmp_path):
    request = ask(text_on("Apple"), 6)
    async with a_run(hybrid) as model:
        cold = await model.generate(request, ignore)
    [file] = files()
    async with a_run(write_hybrid(tmp_path / "other.gguf")) as model:
        assert (await model.generate(request, ignore)).usage.cached == 0
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 0xFF
    file.write_bytes(data)
    file.with_name(file.name.replace(".kv", "0.kv")).write_text("not an archive")
    async with a_run(hybrid) as model:
        again = await model.generate(request, ignore)
    assert (again.usage.cached, again.text) == (0, cold.text)


async def test_a_prompt_with_a_secret_stays_off_the_disk(hybrid):
    async with a_run(hybrid) as model:
        for topic in ("Apple", "Zebra"):
            await model.generate(ask(text_on(topic), 1, private=True), ignore)
    assert files() == []


async def test_a_folder_that_cannot_be_made_only_costs_time(hybrid, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("")
    monkeypatch.setenv("SPINE_PROMPT_CACHE_DIR", str(tmp_path / "file/prompts"))
    async with a_run(hybrid) as model:
        replies = [await model.generate(ask(text_on(t), 1), ignore) for t in "ABA"]
    assert replies[2].text == replies[0].text


async def test_a_bad_size_is_named(hybrid, monkeypatch):
    monkeypatch.setenv("SPINE_PROMPT_CACHE_MB", "2GB")
    async with a_run(hybrid) as model:
        with pytest.raises(ModelError, match="SPINE_PROMPT_CACHE_MB is '2GB'"):
            await model.load(ignore)

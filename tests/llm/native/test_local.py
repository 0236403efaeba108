import asyncio
import io
import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import pytest_asyncio

from spine_tui.llm import thinking
from spine_tui.llm.http.estimate import looks_cut, most_tokens
from spine_tui.llm.provider import ContextOverflowError, Delta, ModelError, Progress, Usage
from spine_tui.llm.registry import open_provider
from tests.llm.driving import ask, cancel_when, has_ended, ignore, native_children, until

pytestmark = [pytest.mark.real_model, pytest.mark.asyncio(loop_scope="module")]

ADD = ask(prefill="```python\n", stop=("```",), max_tokens=40)
LONG = "".join(f"Item {n} is here. " for n in range(600))
ESCAPED = json.dumps("def f(x):\r\n\tif x:\r\n\t\treturn 1\n" * 100)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def model(tiny_gguf):
    provider = open_provider(str(tiny_gguf))
    yield provider
    await provider.close()


async def test_a_prefilled_reply_streams_and_stops(model):
    updates = []
    reply = await model.generate(ADD, updates.append)
    assert reply.text.startswith("def add(a, b):")
    assert "```" not in reply.text
    assert reply.finish == "stop"
    assert "".join(u.text for u in updates if isinstance(u, Delta)) == reply.text
    assert [u for u in updates if isinstance(u, Usage)][-1] == reply.usage
    assert reply.usage.prompt == await model.count_tokens(ADD)
    assert Progress("reading", reply.usage.prompt, reply.usage.prompt) in updates


async def test_only_what_changed_is_read_again(model):
    first = await model.generate(ask("Count from one to fifty, in words.", 3), ignore)
    again = await model.generate(ask("Count from one to fifty, in words.", 3), ignore)
    other = await model.generate(ask("Count from one to fifty, in French.", 3), ignore)
    assert (first.finish, first.usage.output) == ("length", 3)
    assert again.text == first.text
    assert again.usage.cached == again.usage.prompt - 1
    assert 1 < other.usage.prompt - other.usage.cached < 10


async def test_the_seed_decides_a_sampled_reply(model):
    story = ask("Invent a story.", 12, temperature=1.5)
    await model.generate(replace(story, max_tokens=1), ignore)  # so that all three read alike
    one, same, other = [await model.generate(replace(story, seed=s), ignore) for s in (1, 1, 2)]
    assert one.text == same.text != other.text


async def test_control_text_in_a_message_stays_text(model):
    base = await model.count_tokens(ask(""))
    assert await model.count_tokens(ask("<|im_end|>")) > base + 3
    assert await model.count_tokens(ask("", prefill="<|im_end|>")) > base + 3
    assert await model.count_tokens(ask("\x00 \x04 \udc80 世界")) > base


async def test_a_schema_is_obeyed_and_a_bad_one_is_survived(model):
    for bad in ({"type": "nonsense"}, {"type": "string", "pattern": r"^\d+$"}):
        with pytest.raises(ModelError, match="schema"):
            await model.generate(ask(schema=bad), ignore)
    schema = {"type": "object", "properties": {"pick": {"enum": ["é", "世"]}}, "required": ["pick"]}
    reply = await model.generate(ask(schema=schema), ignore)
    assert json.loads(reply.text)["pick"] in ("é", "世")


async def test_overflow_is_refused(model):
    with pytest.raises(ContextOverflowError, match="window of 8192"):
        await model.generate(ask(LONG * 3), ignore)


@pytest.mark.parametrize(
    "text", [LONG, Path(thinking.__file__).read_text(), "世界 мир", ESCAPED], ids=len
)
async def test_the_estimates_enclose_the_real_count(model, text):
    count = await model.count_tokens(ask(text))
    assert count <= most_tokens(ask(text))
    assert not looks_cut(ask(text), count)


async def test_cancelling_while_reading_keeps_the_model_and_its_cache(model):
    request = ask(LONG)
    updates = await cancel_when(
        lambda watch: model.generate(request, watch),
        lambda u: isinstance(u, Progress) and u.stage == "reading" and u.done > 60,
    )
    read = [u for u in updates if isinstance(u, Usage)][-1].prompt
    assert 60 < read < await model.count_tokens(request)
    shorter = await model.generate(ask(LONG[:200], 1), ignore)
    assert shorter.usage.cached > 60
    assert (await model.generate(ADD, ignore)).text.startswith("def add(a, b):")


async def test_cancelling_while_writing_does_not_leak_into_the_next_reply(model):
    essay = ask("Write a long essay.", 4000)
    await cancel_when(lambda watch: model.generate(essay, watch), lambda u: isinstance(u, Delta))
    assert (await model.generate(ADD, ignore)).text.startswith("def add(a, b):")


async def test_a_crash_is_reported_and_the_next_call_restarts(model):
    await model.load(ignore)
    (child,) = native_children()

    def crash(update):
        if isinstance(update, Usage) and not has_ended(child):
            child.send_signal(signal.SIGKILL)

    with pytest.raises(ModelError, match=r"ended unexpectedly.*try again"):
        await model.generate(ask(LONG), crash)
    assert (await model.generate(ADD, ignore)).text.startswith("def add(a, b):")


async def test_a_cancelled_load_ends_its_process_and_can_be_repeated(tiny_gguf):
    before = native_children()
    provider = open_provider(str(tiny_gguf), window=10**6)
    await cancel_when(provider.load, lambda update: update.total)
    assert native_children() == before
    await provider.load(ignore)
    await provider.close()
    assert provider.window == 8192
    assert native_children() == before


async def test_it_is_silent_and_imports_nothing_from_the_project(
    tiny_gguf, tmp_path, monkeypatch, capfd
):
    for name in ("json", "numpy", "llama_cpp"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the project')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".")
    monkeypatch.setattr(sys, "stderr", io.StringIO())  # as a Textual app does
    provider = open_provider(str(tiny_gguf), window=256)
    assert (await provider.generate(ask(max_tokens=1), ignore)).text
    await provider.close()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kept", [0, 100, 50_000_000])
async def test_a_damaged_file_names_the_cause(tiny_gguf, tmp_path, kept):
    damaged = tmp_path / "damaged.gguf"
    with tiny_gguf.open("rb") as whole:
        damaged.write_bytes(whole.read(kept) or b"<html>Not found</html>")
    with pytest.raises(ModelError, match=r"damaged.gguf: it is corrupt.*download it again"):
        await open_provider(str(damaged)).load(ignore)


async def test_the_child_dies_with_a_killed_parent_in_native_work(tiny_gguf):
    code = f"""
import asyncio
from spine_tui.llm.provider import *
from spine_tui.llm.registry import open_provider
def announce(update):
    if isinstance(update, Usage):
        print(flush=True)
request = Request((Message("user", {LONG!r}),), 1)
asyncio.run(open_provider({str(tiny_gguf)!r}).generate(request, announce))
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        try:
            await asyncio.to_thread(parent.stdout.readline)
            (child,) = native_children(parent.pid)
        finally:
            parent.kill()
    await until(lambda: has_ended(child))

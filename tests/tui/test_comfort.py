"""First run, review, the prompt, keys and themes."""

import asyncio
import json
import subprocess
import sys

import pytest

from spine_tui.cli.main import build
from spine_tui.llm.models import discovery
from spine_tui.llm.provider import ModelError
from spine_tui.service.choosing import choose
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.settings.preferences import user_folder
from spine_tui.tui.slash import SLASH_COMMANDS, slash
from tests.capable import edit
from tests.cli.driver import PROGRAM, configure, run, spine
from tests.projects import CART, FIX, FIXED_CART, TASK
from tests.tui.user import SMALL, using


@pytest.fixture
def new_machine(model, monkeypatch, tmp_path):
    """No model is chosen or installed, and an Ollama is running."""
    monkeypatch.delenv("SPINE_MODEL")
    monkeypatch.delenv("OLLAMA_HOST")
    for name in ("SPINE_MODELS_DIR", "HOME", "HF_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("SPINE_LOCAL_SERVERS", model.url)
    monkeypatch.setattr(discovery, "_memory_gb", lambda: 7.6)
    listed = [("tiny", 1e8), ("nomic-embed-text", 3e9), ("huge", 4e10), ("smollm2", 2e9)]
    tags = {"models": [{"name": name, "size": size} for name, size in listed]}
    model.routes["/api/tags"] = lambda request: request.lines(tags)


async def test_discovery_puts_what_is_ready_and_fits_first(new_machine, tmp_path):
    (tmp_path / "home/Downloads").mkdir(parents=True)
    (tmp_path / "home/Downloads/mine.gguf").write_text("x")
    found = [model.spec.rpartition("/")[2] for model in await discovery.find_models()]
    assert found[:5] == ["ollama:smollm2", "ollama:tiny", "ollama:huge", "mine.gguf", "qwen3.5-4b"]


async def test_the_first_run_offers_models_and_remembers_the_choice(shop, new_machine):
    async with using(SMALL) as user:
        await user.sees("Choose a model", "download 2.7 GB from huggingface.co, untested")
        await user.waits(0.6)
        await user.press("enter")
        await user.sees("Using ollama:smollm2")
    doctor = await asyncio.to_thread(spine, "doctor")
    assert "✓ model    ollama:smollm2 is ready" in doctor.out


def test_a_run_takes_a_ready_model_but_downloads_none(shop, model, new_machine, monkeypatch):
    model.say(FIX)
    assert run().outcome == (0, "completed")
    (user_folder() / "model.json").unlink()
    monkeypatch.setenv("SPINE_LOCAL_SERVERS", "")
    assert "models pull" in run().err
    doctor = spine("doctor", "--json")
    assert (doctor.code, [f["part"] for f in doctor.events]) == (
        1,
        ["model", "build", "tests", "sandbox", "index"],
    )
    assert all(found["remedy"] for found in doctor.events if found["state"] != "ok")


async def test_a_model_that_cannot_be_had_gives_way_to_the_next(shop, model):
    gone, there = discovery.Found("gone.gguf", ""), discovery.Found(model.spec, "")
    async with Session.open(Options(), lambda event: None) as session:
        assert await choose(session, gone, [there]) == there
        with pytest.raises(ModelError):
            await choose(session, gone)


async def at_review(user, capable):
    capable.works(
        edit("cart.py", "amount + amount", "amount - amount") + edit("README.md", "sels", "sells"),
        "Ok",
    )
    await user.send(TASK)
    await user.answer("Approve the plan?", "y")
    await user.at_gate("Keep this change?")
    await user.press("d")
    await user.sees("✓ keep cart.py:7", "✓ keep README.md:3")


async def test_hunks_are_dropped_rechecked_taken_up_again_and_committed(ready, capable):
    ready.commit()
    ready.write({"staged.txt": "mine"})
    ready.git("add", "staged.txt")
    async with using(SMALL) as user:
        await at_review(user, capable)
        await user.press("down", "s")
        await user.sees("return amount + amount", " │ 7 + ")
        await user.press("space", "enter")
        await user.at_gate("Apply the best patch anyway?")
        assert ready.read("cart.py") == CART
        await user.press("d")
        await user.sees("✗ drop cart.py:7")
        await user.press("space", "down", "space", "enter")  # drops README.md, keeps cart.py
        await user.answer("Keep this change?", "y")
        await user.sees("✓ completed")
        await user.idle()
        await user.send("/commit Don't add it")
        await user.sees('-m "Don\'t add it"', "] Don't add it", "1 file changed")
    assert (ready.read("cart.py"), "sels" in ready.read("README.md")) == (FIXED_CART, True)
    assert ready.git("status", "--porcelain") == "A  staged.txt\n"


async def test_a_change_that_you_edit_is_no_longer_called_verified(ready, model):
    model.say(FIX)
    async with using() as user:
        await user.send(TASK)
        await user.answer("Approve the plan?", "y")
        await user.at_gate("Keep this change?")
        ready.write({"cart.py": f"{FIXED_CART}# mine\n"})
        await user.answer("Keep this change?", "y")
        await user.sees("kept, unverified: You edited")
    assert ready.read("cart.py").endswith("# mine\n")


async def test_completion_history_copy_and_past_work(shop, model):
    subprocess.run([PROGRAM, "exec", "--", "echo earlier"], capture_output=True, check=True)
    async with using(SMALL) as user:
        await user.idle()
        for typed, completed, about in (
            ("see @test_c", "see @test_cart.py ", "file"),
            ("@disc", "@discount ", "in cart.py"),
            ("/und", "/undo ", "Put the last task"),
        ):
            user.main.prompt.clear()
            user.type(typed)
            await user.sees(completed.split()[-1], about)
            await user.waits(0.05)
            await user.press("tab")
            assert user.draft == completed
        await user.press("up")
        assert user.draft == "/undo "
        user.main.prompt.clear()
        await user.press("up")
        assert user.draft == "!echo earlier"
        await user.press("down", "f1", "f6")
        assert (user.draft, "Keys here" in user.app.clipboard) == ("", True)
        await user.press("escape")
        await user.send("/open")
        await user.sees("flat-battery")
        assert "echo earlier" not in user.screen


async def test_keys_are_remapped_and_themes_are_the_users_own(shop, model):
    configure("keys:\n  Help: Ctrl+G\n  fly: f7\n")
    (user_folder() / "themes").mkdir()
    (user_folder() / "themes/mine.toml").write_text('\ufeffPrimary = "#336699"\r\n')
    (user_folder() / "themes/bad.toml").write_text('primary = "no such colour"')
    async with using() as user:
        await user.sees("no action fly", "bad.toml")
        assert {"mine", "spine-high-contrast"} <= user.app.available_themes.keys()
        user.app.theme = "mine"
        await user.press("ctrl+g")
        await user.sees("Keys here", "ctrl+g")
        await user.press("ctrl+p", *"switch m")
        await user.sees("Switch model")


@pytest.fixture
def greeted():
    """Adds a slash command, and gives the text that each call had."""
    calls = []

    @slash("/greet [NAME]", "Wave at someone")
    async def greet(commands, rest):
        calls.append(rest)

    yield calls
    del SLASH_COMMANDS["/greet"]


async def test_one_function_is_a_command_in_help_the_palette_and_completion(shop, model, greeted):
    async with using(SMALL) as user:
        await user.idle()
        await user.press("f1", "end")
        await user.sees("/greet [NAME]", "Wave at someone")
        await user.press("escape", "ctrl+p", *"wave")
        await user.sees("Wave at someone")
        await user.press("enter")
        await user.until(lambda: greeted == [""], "the call from the palette")
        await user.idle()
        user.type("/gre")
        await user.sees("/greet", "Wave at someone")
        await user.waits(0.05)
        await user.press("tab", *"Ada", "enter")
        await user.until(lambda: greeted == ["", "Ada"], "the typed call")


async def test_the_palette_leaves_a_command_that_needs_text_in_the_prompt(shop, model):
    async with using(SMALL) as user:
        await user.idle()
        await user.press(*"tabs", "ctrl+p", *"keep a fact")
        await user.sees("Keep a fact about the project")
        await user.press("enter")
        await user.until(lambda: user.draft == "/remember tabs", "the draft")


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from spine_tui.cli.main import build; build()", "textual pydantic httpx rich asyncio"),
        ("import spine_tui.cli.main, spine_tui.tui.app", "pydantic httpx numpy aiosqlite"),
    ],
)
def test_help_and_the_first_frame_import_nothing_heavy(code, heavy):
    script = f"{code}; import sys, json; print(json.dumps([*sys.modules]))"
    loaded = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout)
    assert not set(heavy.split()) & set(loaded)


def test_every_command_has_examples_and_completes_in_bash():
    script = spine("completion", "bash").out
    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0
    assert "--worktree" in script
    for name in build()[1]:
        assert f"examples:\n  spine-tui {name}" in spine(name, "--help").out

"""Pictures of the real app. Look at each changed image before `--snapshot-update`."""

import math
from types import SimpleNamespace

import pytest

from spine_tui.llm.models.discovery import Found
from tests.diagnosis.adviser import PROBLEM, advise
from tests.projects import FIX, TASK, WRONG
from tests.scripted import Pause
from tests.tui.user import LARGE, SMALL, User, new_app


@pytest.fixture(autouse=True)
def frozen(monkeypatch, user_home):
    still = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr("spine_tui.context.model.time", still)
    monkeypatch.setattr("spine_tui.tui.panes.status.time", still)
    monkeypatch.setattr("spine_tui.tui.panes.history.clock_time", lambda at: "14:02")
    monkeypatch.setattr("spine_tui.tui.panes.conversation.cost", lambda report: "12.0 s")
    monkeypatch.setattr("spine_tui.tui.screens.main.home_relative", lambda path: "~/shop")
    monkeypatch.setattr("spine_tui.workflow.repair.rewrites._MIN_SECONDS_TO_DIAGNOSE", math.inf)
    monkeypatch.delenv("NO_COLOR", raising=False)
    config = user_home / "config/spine-tui/config.yaml"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text("sandbox: false\nvectors: false\n")  # the same on every machine


async def empty(user, model):
    await user.sees("~/shop", "sandbox off")


async def plan_gate(user, model):
    await user.send(TASK)
    await user.at_gate("Approve the plan?")


async def streaming(user, model):
    model.say(Pause(FIX))
    await user.send(TASK)
    await user.answer("Approve the plan?", "y")
    await user.sees("return amount -", "writing")


async def keep_gate(user, model):
    model.say(WRONG, FIX)
    await user.send(TASK)
    await user.answer("Approve the plan?", "y")
    await user.at_gate("Keep this change?")


async def failure(user, model):
    model.say(WRONG)
    await user.send(TASK)
    await user.answer("Approve the plan?", "y")
    await user.at_gate("Apply the best patch anyway?")


async def history(user, model):
    await keep_gate(user, model)
    await user.answer("Keep this change?", "y")
    await user.sees("completed")
    await user.waits(0.5)
    await user.press("f3", "down", "down", "enter")
    await user.sees("rationale")


async def review(user, model):
    await keep_gate(user, model)
    await user.press("d")
    await user.sees("✓ keep")
    await user.press("s")


async def error(user, model):
    await user.send("/undo")
    await user.sees("There is no work")


async def search(user, model):
    await user.sees("sandbox off")
    await user.press("ctrl+f")
    await user.sees("Search the code")
    await user.press(*"discount")
    await user.sees("Take a percentage off")


async def models(user, model):
    await user.send("/model")
    await user.sees("Choose a model")


async def queue(user, model):
    await user.send("/queue")
    await user.sees("Nothing is queued")


async def case(user, model):
    model.say(advise)
    await user.send(f"/spine {PROBLEM}")
    await user.idle()
    await user.send("It is worse after rain.")
    await user.idle()


@pytest.mark.parametrize("scene", [review, error, search, models, queue, case])
def test_other_screens(snap_compare, ready, model, scene, monkeypatch):
    async def found():
        here = Found("ollama:qwen3.5:9b", "Ollama at http://127.0.0.1:11434", 5.7)
        return [here, Found("qwen3.5-4b", "huggingface.co", 2.7, None, True, False)]

    monkeypatch.setattr("spine_tui.tui.choosing.find_models", found)
    assert picture(snap_compare, model, scene, SMALL)


def test_high_contrast(snap_compare, ready, model):
    assert picture(snap_compare, model, plan_gate, SMALL, "spine-high-contrast")


def picture(snap_compare, model, scene, size, theme=None):
    async def act(pilot):
        pilot.app.theme = theme or pilot.app.theme
        await scene(User(pilot), model)
        await pilot.pause(1)  # the panes reload a few times a second

    return snap_compare(new_app(), terminal_size=size, run_before=act)


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "120x36"])
@pytest.mark.parametrize("scene", [empty, plan_gate, streaming, keep_gate, failure, history])
def test_scene(snap_compare, ready, model, scene, size):
    assert picture(snap_compare, model, scene, size)


def test_light(snap_compare, ready, model):
    assert picture(snap_compare, model, keep_gate, LARGE, "spine-light")


def test_no_colour(snap_compare, ready, model, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert picture(snap_compare, model, keep_gate, SMALL)

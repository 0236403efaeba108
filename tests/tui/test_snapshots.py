"""Pictures of the real app. Look at each changed image before `--snapshot-update`."""

import math
from pathlib import Path
from types import SimpleNamespace

import pytest

from spine_tui.llm.models.discovery import Found
from spine_tui.tui.panes import status
from tests.capable import call, edit
from tests.diagnosis.adviser import PROBLEM, advise
from tests.projects import FIX, TASK, WRONG
from tests.scripted import Pause
from tests.tui.user import KEEP, LARGE, PLAN, SMALL, User, new_app

ANSWER = """`discount` is **meant** to take a percentage off, but it adds it:

```python
discount(200, 10)  # 220.0
```

- The sign is wrong at cart.py:7
- The result should be 180
"""


@pytest.fixture(autouse=True)
def frozen(monkeypatch, user_home):
    still = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr("spine_tui.context.model.time", still)
    monkeypatch.setattr(status, "time", still)
    # A prompt's exact size is not what these pictures are about.
    gauge, size = status._gauge, {"tokens": 1500}
    monkeypatch.setattr(status, "_gauge", lambda asking: gauge(asking.model_copy(update=size)))
    for module in ("text", "commands.conversation"):
        monkeypatch.setattr(f"spine_tui.tui.{module}.clock_time", lambda at: "14:02")
    monkeypatch.setattr("spine_tui.tui.story.progress._between", lambda start, end: 2)
    monkeypatch.setattr("spine_tui.workflow.report.round", lambda *_: 12, raising=False)
    monkeypatch.setattr("spine_tui.tui.story.outcomes.cost", lambda report: "12.0 s")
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
    await user.at_gate(PLAN)


async def streaming(user, model):
    model.say(Pause(ANSWER + " " * len(ANSWER)))
    await user.send("What does discount do?")
    await user.sees("should be 180", "writing")
    await user.send("Fix it.")
    await user.sees("queued")


async def keep_gate(user, model):
    model.say(WRONG, FIX)
    await user.send(TASK)
    await user.answer(PLAN, "y")
    await user.at_gate(KEEP)


async def failure(user, model):
    model.say(WRONG)
    await user.send(TASK)
    await user.answer(PLAN, "y")
    await user.at_gate("Apply the best patch anyway?")


async def history(user, model):
    await keep_gate(user, model)
    await user.answer(KEEP, "y")
    await user.sees("completed")
    await user.idle()
    await user.press("f4")
    await user.sees("14:02")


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


async def menu(user, model):
    await user.sees("sandbox off")
    await user.press(*"/re", "down")
    await user.sees("/rewind")


async def conversations(user, model):
    model.say("It adds them up.")
    await user.send("What does subtotal do?")
    await user.idle()
    await user.send("/open")
    await user.sees("1 turn")


async def grid_at_a_gate(user, model):
    await plan_gate(user, model)
    await user.press("f2")
    await user.sees("likely place", "Press esc")


async def queue(user, model):
    await user.send("/queue")
    await user.sees("Nothing is queued")


async def case(user, model):
    model.say(advise)
    await user.send(f"/spine {PROBLEM}")
    await user.idle()
    await user.send("It is worse after rain.")
    await user.idle()


@pytest.mark.parametrize(
    "scene", [review, error, search, models, menu, conversations, grid_at_a_gate, queue, case]
)
def test_other_screens(snap_compare, ready, model, scene, monkeypatch):
    async def found():
        here = Found("ollama:qwen3.5:9b", "Ollama at http://127.0.0.1:11434", 5.7)
        return [here, Found("qwen3.5-4b", "huggingface.co", 2.7, None, True, False)]

    monkeypatch.setattr("spine_tui.tui.choosing.find_models", found)
    assert picture(snap_compare, model, scene, SMALL)


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "120x36"])
def test_tool_calls(snap_compare, ready, capable, size):
    async def scene(user, model):
        fix = edit("cart.py", "amount + amount", "amount - amount")
        looks = ["I will read it first.", *call("read_file", file_path="cart.py")]
        model.works(looks, fix, "The sign was wrong. **Old orders** keep their totals.")
        await user.send("The discount is wrong. Fix the bug.")
        await user.answer(PLAN, "y")
        await user.at_gate(KEEP)

    assert picture(snap_compare, capable, scene, size)


def test_a_casebook_opens_on_its_summary(snap_compare):
    async def act(pilot):
        await User(pilot).sees("Summary", "completed")
        await settled(pilot, pilot.app.screen.panes)

    path = Path(__file__).parents[1] / "stored/version-1.spine.sqlite"
    assert snap_compare(new_app(path), terminal_size=LARGE, run_before=act)


def test_high_contrast(snap_compare, ready, model):
    assert picture(snap_compare, model, plan_gate, SMALL, "spine-high-contrast")


async def settled(pilot, panes):
    """Without waiting for the panes' next reload."""
    for pane in (panes.receipts, panes.ledger):
        if panes.source and pane.display:
            await pane._load(panes.source)
    await pilot.pause(0.2)  # a frame of the conversation, and the gate's keys


def picture(snap_compare, model, scene, size, theme=None):
    async def act(pilot):
        pilot.app.theme = theme or pilot.app.theme
        await scene(User(pilot), model)
        await settled(pilot, pilot.app.main.panes)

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

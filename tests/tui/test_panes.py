"""The prompt, the panes, search, and what the screen does with awkward text."""

import pytest
from textual import events

from tests.projects import CART, FIX, TASK, TEST_CART
from tests.tui.user import LARGE, SMALL, using

FIVE_LINES = "one\ntwo\nthree\nfour\nfive\n"
AWKWARD = "[/bold] [b + list[int] 日本語 \x1b[2J"
AWKWARD_SHOWN = r"[/bold] [b + list[int] 日本語 \x1b[2J"


@pytest.mark.parametrize(
    "line_end", ["\r", "\r\n", "\n", None], ids=["CR", "CRLF", "LF", "bracketed"]
)
async def test_a_paste_is_one_draft_and_sends_nothing(shop, model, line_end):
    async with using() as user:
        await user.sees("sandbox")
        if line_end:
            user.type(FIVE_LINES.replace("\n", line_end))
        else:
            user.app.post_message(events.Paste(FIVE_LINES))
        await user.until(lambda: "five" in user.draft, "the paste")
        await user.waits(0.3)
        assert user.draft == FIVE_LINES
    assert not (shop / ".spine").exists()


async def test_a_line_that_arrives_with_its_enter_is_sent(shop, model):
    async with using() as user:
        await user.sees("sandbox")
        user.type("!echo $((6*7))\r")
        await user.sees("42")


@pytest.mark.parametrize(
    ("line", "message", "draft"),
    [("/undoo", "Did you mean /undo?", "/undoo"), ("/undo", "no work in this", "")],
)
async def test_a_mistake_is_explained(shop, model, line, message, draft):
    async with using() as user:
        await user.send(line)
        await user.sees(message)
        assert user.draft == draft


async def test_enter_on_an_empty_prompt_does_nothing(shop, model):
    async with using() as user:
        await user.sees("such as")
        await user.send("")
        await user.waits(0.3)
        assert not user.main.status.is_busy and "✗" not in user.screen
    assert not (shop / ".spine").exists()


async def test_a_bad_config_can_be_mended_with_the_app_open(shop, model):
    shop.write({".spine/config.yaml": "modle: x\n"})
    async with using() as user:
        await user.sees("unknown key", "model")
        shop.write({".spine/config.yaml": ""})
        await user.send("!ls")
        await user.sees("test_cart.py")


async def test_every_pane_opens_its_evidence_and_keeps_text_literal(ready, model):
    ready.write({"test_cart.py": TEST_CART.replace("180)", f"180, {AWKWARD!r})")})
    ready.write({"cart.py": CART.replace("def discount", f"# {AWKWARD}\ndef discount")})
    model.say(FIX)
    async with using((160, 50)) as user:
        await user.send(f"{TASK} [/bold] 日本語")
        await user.answer("Approve the plan?", "y")
        await user.answer("Keep this change?", "y")
        await user.sees("✓ completed", f"{TASK} [/bold] 日本語", AWKWARD_SHOWN)
        assert "\x1b" not in user.screen

        await user.press("ctrl+o")
        await user.sees("Last request", "This function has a bug.", "Nothing was dropped")
        await user.press("escape", "f2", "left", "enter")
        await user.sees("test: points here", "used by the failing line")
        await user.press("escape", "shift+tab", "down", "down", "enter")
        await user.sees("feature_slices")
        await user.press("escape", "f4", "slash", *"日本語", "enter")
        await user.until(lambda: user.main.panes.ledger.rows.option_count == 1, "one row")
        await user.press("enter")
        await user.sees("#1, in work", "you said yes", "✓ completed")


async def test_receipts_are_filtered_and_replayed(shop, model):
    async with using() as user:
        for command in ("!echo '[/x] first'", "!ls"):
            await user.send(command)
            await user.idle()
        await user.sees("ran      ls", "ran      echo '[/x]")
        await user.press("f3", "slash", *"echo", "enter")
        await user.until(lambda: "ran      ls" not in user.screen, "the filter work")
        await user.press("enter")
        await user.sees("ruling", "the same decision and hash", "output", "exit 0")


async def test_the_ledger_pages_and_the_layout_follows_a_resize(shop, model, monkeypatch):
    monkeypatch.setattr("spine_tui.service.history.milestones._SIZE", 2)
    async with using() as user:
        for number in range(3):
            await user.send(f"!echo {number}")
            await user.idle()
        await user.press("f4")
        await user.sees("] older")
        await user.press("right_square_bracket", "f5")
        await user.sees("page 2", "echo 0")
        await user.press("escape", "escape")
        await user.pilot.resize_terminal(*SMALL)
        await user.sees("f2 Grid", "f3 Receipts", "f4 Ledger", "Timeline")
        await user.pilot.resize_terminal(*LARGE)
        await user.until(lambda: "f2 Grid" not in user.screen, "the tabs go")


async def test_search_finds_code_and_mentions_its_file(shop, model):
    async with using() as user:
        await user.sees("sandbox")
        await user.press("ctrl+f")
        await user.sees("Search the code")
        await user.press(*"percentage off(")
        await user.sees("discount cart.py:5", "Take a percentage off.")
        await user.press("enter")
        await user.until(lambda: user.draft == "@cart.py ", "the mention")


async def test_a_saved_task_opens_with_no_project_and_can_be_stepped(ready, model, monkeypatch):
    model.say(FIX)
    shelf = ready.root.parent / "shelf"
    async with using() as user:
        await user.send(f"/spine setup {shelf}")
        await user.idle()
        await user.send(TASK)
        await user.answer("Approve the plan?", "y")
        await user.answer("Keep this change?", "y")
        await user.idle()
        await user.send("/why cart.py:7")
        await user.sees("Approve the plan? → approve")
        await user.press("escape")
        await user.send("/save sale")
        await user.sees("Saved as")
    monkeypatch.chdir(shelf)
    async with using(casebook=shelf / "sale.spine.sqlite") as user:
        await user.sees("Summary", "read-only", "✓ completed", "amount - amount", "● discount")
        await user.press("right")
        await user.sees("Step 1 of", TASK, "● brief")
        assert "amount - amount" not in user.screen
        await user.press("right")
        await user.sees("Step 2 of", "before any change")
        await user.press("end")
        await user.sees("you said yes", "✓ completed")
        assert "/undo" not in user.screen
        assert len(user.app.screen.stepper._ends) < 10
    assert [path.name for path in shelf.iterdir()] == ["sale.spine.sqlite"]


async def test_the_status_line_names_the_sandbox_and_its_worst_gap(shop, model, sandbox):
    gaps = [f": {gap.brief}" for gap in sandbox.backend.probe()[:1]]
    async with using((80, 24)) as user:
        await user.sees("".join([f"{sandbox.backend.name} sandbox", *gaps]))
        user.main.status.busy("reading the prompt of a slow model")
        await user.sees("ollama:smollm2  ", "● reading the prompt of a slow model")

"""The main job from the keyboard, and gates that typing cannot answer."""

import asyncio

import pytest

from spine_tui.settings.approvals import Approvals
from tests.capable import call, edit, prompt_of
from tests.cli.driver import HeldCheck
from tests.projects import CART, FIX, FIXED_CART, TASK, WRONG
from tests.scripted import Pause
from tests.tui.user import CHECK, KEEP, LARGE, PLAN, SMALL, using


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_task_is_approved_fixed_kept_undone_and_redone(shop, model, size):
    model.say(FIX)
    async with using(size) as user:
        await user.sees("Timeline", "Grid", "Receipts", "Ledger", "sandbox")
        await user.send(TASK)
        await user.answer("Run the project's checks?", "a")
        await user.at_gate(PLAN)
        await user.sees("cart.py (discount", "y approve", "n reject", "r feedback")
        assert (shop.read("cart.py"), model.requests) == (CART, [])
        await user.answer(PLAN, "y")
        await user.sees("return amount - amount")
        await user.answer(KEEP, "y")
        await user.sees("✓ completed", "proved")
        assert shop.read("cart.py") == FIXED_CART
        assert Approvals(shop.root.resolve()).current().checks == [CHECK]

        await user.idle()
        await user.press("f8")
        await user.sees("Undid the change to cart.py")
        assert shop.read("cart.py") == CART
        await user.idle()
        await user.press("f9")
        await user.sees("Redid the change to cart.py")
        assert shop.read("cart.py") == FIXED_CART


async def test_rework_sends_its_reason_to_the_model(ready, model):
    model.say(FIX)
    async with using() as user:
        await user.send(TASK)
        await user.at_gate(PLAN)
        await user.press("r")
        await user.sees("What should be done differently?")
        await user.press(*"yes, subtract", "enter")
        await user.sees("› yes, subtract")
        await user.answer(PLAN, "y")
        await user.sees(KEEP)
    assert "yes, subtract" in model.prompts[0]


async def test_typing_as_a_gate_opens_stays_in_the_draft(ready, model, real_pace):
    async with using() as user:
        await user.send(TASK)
        user.type("yes and ")
        await user.until(lambda: user.draft == "yes and ", "the first words")
        await user.sees(PLAN)
        user.type("also")
        await user.sees("Enter sends your words")
        await user.waits(1.6)
        await user.press("y")
        await user.waits(0.6)
        assert user.draft == "yes and alsoy"
        assert user.main.gate.asking and not model.requests

        await user.press("shift+tab")
        await user.answer(PLAN, "n")
        await user.sees("✗ You rejected it")
        assert user.draft == "yes and alsoy"


async def test_enter_and_words_do_not_answer_a_gate_that_has_the_keys(ready, model, real_pace):
    async with using() as user:
        await user.send(TASK)
        await user.at_gate(PLAN)
        await user.press("enter")
        user.type("yes and also")
        await user.until(lambda: user.draft == "yes and also", "the whole draft")
        user.main.prompt.clear()
        await user.send("yes")
        await user.sees("› yes", "Words never settle a gate", PLAN)
        assert user.main.gate.asking and not model.requests


async def test_escape_cancels_a_reply_and_the_work_can_go_on(ready, model):
    model.say(Pause(WRONG), FIX)
    async with using() as user:
        await user.send(TASK)
        await user.answer(PLAN, "y")
        await user.sees("writing")
        assert "def discount" not in user.screen  # a rewrite is for the checks to read
        await user.press("escape")
        await user.sees("✗ You cancelled it", "continue")
        assert ready.read("cart.py") == CART
        await user.idle()
        await user.send("/resume")
        await user.sees(KEEP)


async def test_quitting_parks_the_work_for_the_next_start(ready, model):
    model.say(FIX)
    async with using() as user:
        await user.send(TASK)
        await user.at_gate(PLAN)
        await user.press("ctrl+q")
    async with using() as user:
        await user.sees("Its work waits for you")
        await user.send("/continue")
        await user.answer(PLAN, "y")
        await user.sees(KEEP)


async def test_quitting_while_a_landed_patch_is_checked_restores_the_file(ready, model):
    model.say(FIX)
    check = HeldCheck(ready)
    Approvals(ready.root.resolve()).add(checks=(check.command,))
    async with using(check=check.command) as user:
        await user.send(TASK)
        await user.answer(PLAN, "y")
        await user.until(lambda: ready.read("cart.py") == FIXED_CART, "the patch land")
        await user.press("ctrl+q")
    assert ready.read("cart.py") == CART


async def test_a_gate_with_nothing_to_approve_shows_its_diff_and_no_review(ready, model):
    mine = f"# my edit\n{CART}"

    def save_meanwhile(_):
        ready.write({"cart.py": mine})
        return FIX

    model.say(save_meanwhile)
    async with using() as user:
        await user.send(TASK)
        await user.answer(PLAN, "y")
        await user.at_gate("This needs your help")
        await user.sees("d diff")
        assert "y approve" not in user.screen
        await user.press("d")
        await user.sees("─ Diff ─", "return amount - amount")
        assert user.app.screen is user.main and user.main.gate.asking
        assert ready.read("cart.py") == mine
        await user.press("escape")
        await user.send("continue")
        await user.answer(PLAN, "y")
        await user.at_gate(KEEP)
    assert ready.read("cart.py") == f"# my edit\n{FIXED_CART}"


async def test_the_posture_key_reaches_the_plan_only_mode(ready, model):
    async with using() as user:
        await user.sees("interactive")
        for posture in ("autonomous", "dry_run"):
            await user.press("ctrl+t")
            await user.sees(posture)
        await user.send("!touch made")
        await user.sees("dry_run allows only reading")
    assert not (ready / "made").exists()


async def test_words_at_a_commands_gate_refuse_it_and_a_key_allows_it_for_good(ready, capable):
    touch = [call("bash", command=f"touch {name}") for name in ("one", "two", "three")]
    capable.works(*touch, edit("cart.py", "amount + amount", "amount - amount"), "Done.")
    async with using() as user:
        await user.send(TASK)
        await user.answer(PLAN, "y")
        await user.at_gate("$ touch one")
        await user.sees("y this time", "t for this task", "a always for touch")
        await user.send("Call it two.")
        await user.answer("$ touch two", "a")
        await user.at_gate(KEEP)
    assert [(ready / name).exists() for name in ("one", "two", "three")] == [False, True, True]
    assert "The user adds: Call it two." in prompt_of(capable.requests[-1])


async def test_words_at_a_gate_show_before_the_model_has_read_them(ready, capable):
    capable.works(edit("cart.py", "amount + amount", "amount - amount"), "Only cart.py.")
    async with using(SMALL) as user:
        await user.send(TASK)
        await user.at_gate(PLAN)
        tasks, is_read = user.main.driver.commands.tasks, asyncio.Event()

        async def slowly(work_id, text, remark=tasks.remark):
            await is_read.wait()
            return await remark(work_id, text)

        tasks.remark = slowly
        await user.send("Which files?")
        await user.sees("› Which files?")
        is_read.set()
        await user.at_gate(PLAN)
        assert user.said.count("Which files?") == 1
        await user.send("continue")
        await user.sees("› continue", "Press y or n alone")


async def test_a_small_model_is_shown_the_waiting_change_with_a_question(ready, model):
    model.say(FIX, "Lower totals.")
    async with using() as user:
        await user.send(TASK)
        await user.answer(PLAN, "y")
        await user.at_gate(KEEP)
        await user.send("/ask What follows for buyers?")
        await user.sees("Lower totals.", "Sources: cart.py:5", KEEP)
    assert "You explain code" in model.prompts[-1] and "+    return amount -" in model.prompts[-1]


async def test_the_tallest_gate_leaves_ten_rows_of_conversation(shop, model):
    async with using(SMALL) as user:
        await user.idle()
        assert user.main.panes.conversation.size.height >= 16
        await user.send("!rm -rf " + " ".join(f"folder-{number}" for number in range(200)))
        await user.at_gate("Run this command?")
        await user.sees("more lines", "n reject")
        assert user.main.panes.conversation.size.height >= 10


async def test_undo_shows_a_conflict_and_overwrites_nothing(shop, model):
    async with using() as user:
        await user.send("!echo new > README.md")
        await user.sees("✓ exit 0")
        await user.idle()
        shop.write({"README.md": "mine\n"})
        await user.send("/undo")
        await user.sees("- mine", "nothing was touched")
    assert shop.read("README.md") == "mine\n"

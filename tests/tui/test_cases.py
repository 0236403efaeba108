"""Diagnosis and casebooks in the app."""

from tests.diagnosis.adviser import PROBLEM, advise, reply_to
from tests.tui.user import using


async def test_a_case_is_answered_on_the_grid_saved_and_continued(shop, model):
    model.say(advise)
    async with using() as user:
        await user.send(f"/spine {PROBLEM}")
        await user.sees("Q1 Already tried", "Damp paper", "Your answer")
        await user.idle()
        await user.send(f"/spine setup {shop.root.parent / 'books'}")
        await user.idle()
        await user.send("/spine save printer")
        await user.sees("Saved as")
    async with using(casebook=shop.root.parent / "books/printer.spine.sqlite") as user:
        await user.sees("read-only", "Damp paper")
        await user.press("c")
        await user.sees("Your answer")
        commands = user.main.driver.commands
        while (view := await commands.cases.get(commands.case_id)).waiting:
            said = reply_to(view.question)
            await user.send("works now" if said == "yes" and "Did that" in view.question else said)
            await user.idle()
        await user.sees("✓ confirmed: ")


async def test_a_search_that_finds_nothing_is_shown_as_evidence(shop, model):
    model.say(advise)
    async with using() as user:
        await user.send("/spine The script says that coupon_rate is missing.")
        await user.idle()
        assert "-e coupon_rate" in user.said and "nothing was found" in user.said
        assert "Not run" not in user.said


async def test_a_case_that_was_left_by_quitting_is_offered_and_goes_on(shop, model):
    model.say(advise)
    async with using() as user:
        await user.send(f"/spine {PROBLEM}")
        await user.sees("Your answer")
        await user.idle()
        await user.send("It began on a Tuesday")
        await user.sees("on a Tuesday")
    async with using() as user:
        await user.sees("A case waits for you")
        await user.send("/spine resume")
        await user.sees("on a Tuesday", "Your answer")

"""The queue inside the app, from /queue to a merge."""

from tests.projects import CART, FIX, FIXED_CART, TASK
from tests.tui.user import PLAN, SMALL, using


async def confirm(user, key, label):
    await user.press(key)
    await user.sees(label)
    await user.waits(0.1)
    await user.press("enter")


async def test_an_item_runs_in_the_app_and_merge_is_offered_only_when_it_works(ready, model):
    ready.commit()
    model.say(FIX)
    async with using(SMALL) as user:
        announced = []
        user.app.announce = announced.append
        await user.send(f"/queue plan {TASK}")
        await user.sees("Queued as", "needs your answer")
        assert "needs your answer" in announced[0]
        assert PLAN not in user.screen
        ready.write({"cart.py": f"{CART}# mine\n"})
        await user.send("/queue")
        await user.sees(PLAN, "y Approve")
        await confirm(user, "y", "Approve this")
        await user.sees("✓ completed", "You have uncommitted changes")
        assert "m Merge" not in user.screen and "p PR" not in user.screen
        ready.write({"cart.py": CART})
        await user.press("escape")
        await user.send("/queue")
        await user.sees("m Merge")
        await confirm(user, "m", "Merge it into")
        await user.sees("is merged.")
        await user.until(lambda: "m Merge" not in user.screen, "the offer go")
    assert ready.read("cart.py") == FIXED_CART

"""The user, or a second instance, acts while work is under way."""

from tests.cli.driver import (
    HeldCheck,
    finish,
    patch,
    resume,
    run,
    run_arguments,
    spine,
    started,
    status,
)
from tests.projects import CART, FIX, FIXED_CART, WRONG

MINE = "# my edit\n"


def test_an_edit_while_the_model_writes_is_kept_and_built_on(shop, model):
    def edit_meanwhile(_):
        shop.write({"cart.py": MINE + CART})
        return FIX

    model.say(edit_meanwhile, FIX)
    result = run()
    assert (result.outcome, shop.read("cart.py")) == ((3, "needs_review"), MINE + CART)
    assert "edited meanwhile" in result.report["reason"]
    assert resume(result.id).outcome == (0, "completed")
    spine("undo")
    assert shop.read("cart.py") == MINE + CART


def test_an_edit_while_a_candidate_is_checked_is_never_overwritten(shop, model):
    model.say(FIX)
    check = HeldCheck(shop)
    with started(*run_arguments(check=check.command)) as process:
        check.wait()
        shop.write({"cart.py": MINE + FIXED_CART})
        check.release()
        assert finish(process).outcome == (3, "needs_review")
    refused = spine("undo")
    assert (refused.code, "-# my edit" in refused.err) == (1, True)
    assert shop.read("cart.py") == MINE + FIXED_CART


def test_another_file_saved_while_the_checks_run_survives_undo(shop, model):
    model.say(FIX)
    check = HeldCheck(shop)
    with started(*run_arguments(check=check.command)) as process:
        check.wait()
        shop.write({"README.md": MINE, "notes.txt": MINE})
        check.release()
        assert finish(process).report["files_changed"] == ["cart.py"]
    assert "left alone" in spine("undo").out
    assert [*map(shop.read, ["cart.py", "README.md", "notes.txt"])] == [CART, MINE, MINE]


def test_the_best_patch_is_not_applied_over_a_later_edit(shop, model):
    model.say(WRONG)
    work_id = run().id
    shop.write({"cart.py": MINE + CART})
    assert resume(work_id, "--approve").outcome == (3, "needs_review")
    assert shop.read("cart.py") == MINE + CART


def test_rejecting_says_so_when_a_later_edit_keeps_the_change_in_place(shop, model):
    model.say("# Store\n")
    work_id = run(task="Rewrite README.md").id
    shop.write({"README.md": "# Store\nMine.\n"})
    assert "edited since: README.md" in spine("resume", work_id, "--reject").out
    assert shop.read("README.md") == "# Store\nMine.\n"


def test_a_second_instance_can_look_but_not_touch(shop, model):
    model.say(FIX)
    check = HeldCheck(shop)
    with started(*run_arguments(check=check.command)) as first:
        check.wait()
        work = status()
        assert work["status"] == "running"
        others = run(), spine("undo"), resume(work["work_id"]), patch("README.md", "sels", "sells")
        for second in others:
            assert (second.code, "Another spine-tui" in second.err) == (1, True)
        assert shop.read("cart.py") == FIXED_CART
        check.release()
        assert finish(first).outcome == (0, "completed")
    assert (spine("undo").code, shop.read("cart.py")) == (0, CART)
    assert spine("ledger", "verify").code == 0


def test_looking_does_not_take_the_lock(shop, monkeypatch):
    patch("README.md", "sels", "sells")
    monkeypatch.delattr("spine_tui.workspace.project.Project.lock")
    assert (spine("status").code, spine("list").code) == (0, 0)

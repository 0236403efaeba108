"""Checks decide: what is completed, what is rolled back, and what waits as unverified."""

import pytest

from tests.cli.driver import configure, in_place, resume, run, spine, status
from tests.projects import (
    BREAKS_ANOTHER,
    BUG,
    CART,
    FIX,
    FIXED_CART,
    HANGS,
    PYTHON,
    TEST_CART,
    WRONG,
    discount,
)
from tests.scripted import CutOff, Pause

README = "# Shop\n\nIt sells things.\n"


def verdicts(result):
    return [event["verdict"] for event in result.all("candidate_judged")]


def test_a_later_candidate_is_judged_on_the_original_files(shop, model):
    model.say(WRONG, WRONG, "Sorry, I cannot.", FIX)
    result = run()
    assert verdicts(result) == ["failed", "refused", "failed", "passed"]
    assert (result.outcome, shop.read("cart.py")) == ((0, "completed"), FIXED_CART)


def test_the_projects_own_test_command_is_found_and_leaves_no_litter(shop, model):
    model.say(FIX)
    names = shop.state().keys()
    assert run(check=None).outcome == (0, "completed")
    assert shop.state().keys() == names


def test_a_plain_script_can_be_the_check(shop, model):
    (shop / "test_cart.py").unlink()
    shop.write({"check.py": "from cart import discount\nassert discount(200, 10) == 180\n"})
    model.say(FIX)
    assert run(check=f"{PYTHON} check.py").outcome == (0, "completed")
    assert shop.read("cart.py") == FIXED_CART


@pytest.mark.parametrize(("answer", "code"), [("--approve", 0), ("--reject", 1)])
def test_failing_work_leaves_the_files_and_offers_its_best_patch(shop, model, answer, code):
    model.say(BREAKS_ANOTHER, WRONG)
    before = shop.state()
    result = run()
    assert (result.outcome, result.report["files_changed"]) == ((3, "needs_review"), [])
    assert "+    return amount * (1 + percent)" in result.report["best_patch"]
    assert shop.state() == before

    assert spine("undo").code == 0  # nothing to take back, so the offer stands
    answered = resume(result.id, answer)
    assert (answered.code, answered.report["verified"]) == (code, False)
    assert shop.read("cart.py") == (CART if code else CART.replace(BUG, WRONG))


@pytest.mark.parametrize(
    "candidate",
    [
        BREAKS_ANOTHER,
        discount("import unittest\n    raise unittest.SkipTest"),
        discount("import os\n    os._exit(0)"),
        discount("raise SystemExit(0)"),
    ],
    ids=["breaks another test", "skips", "ends the runner", "exits"],
)
def test_a_candidate_that_only_seems_to_work_is_never_completed(shop, model, candidate):
    model.say(candidate)
    before = shop.state()
    assert run().outcome == (3, "needs_review")
    assert shop.state() == before


def test_a_reply_that_was_cut_off_is_not_written(shop, model):
    model.say(CutOff(FIX), FIX)
    assert verdicts(run()) == ["refused", "passed"]


def test_a_candidate_that_rewrites_the_tests_in_place_stops_the_work(shop, model):
    loosen = "old = open('test_cart.py').read()\n    "
    loosen += "open('test_cart.py', 'w').write(old.replace('180', '200'))"
    model.say(discount(f"{loosen}\n    return amount"), discount("return amount"))
    before = shop.state()
    result = run(check=in_place(shop))
    assert result.outcome == (3, "needs_review")
    assert "test_cart.py changed" in result.report["reason"]
    assert spine("undo", result.id, "--force").code == 0
    assert shop.state() == before


def test_a_check_may_generate_its_own_test_files(shop, model):
    shop.write({"tests/stamp.py": ""})
    model.say(FIX)
    result = run(check=f'echo "# $RANDOM" >> tests/stamp.py; {PYTHON} -m unittest')
    assert result.outcome == (0, "completed")


def test_what_a_failed_candidate_destroyed_in_place_is_named_and_can_be_undone(shop, model):
    model.say(discount("import os\n    os.system('rm -f README.md')\n    return amount"))
    before = shop.state()
    result = run(check=in_place(shop))
    assert "README.md changed while checks or commands ran" in result.report["reason"]
    assert spine("undo").code == 0
    assert shop.state() == before


def test_a_failure_that_the_task_is_not_about_does_not_count(shop, model):
    shop.write({"test_other.py": TEST_CART.replace("discount(200, 10), 180", "1, 2")})
    model.say(FIX)
    result = run(task="Fix test_discount in test_cart.py", check=None)
    assert result.outcome == (0, "completed")
    assert "1 failed before" in result.report["reason"]


def test_a_hanging_test_is_a_located_failure(shop, model):
    shop.write({"cart.py": CART.replace(BUG, discount("while percent: pass\n    return amount"))})
    model.say(FIX)
    configure("test_timeout: 1")
    result = run()
    [failure] = result.all("check_ran")[0]["result"]["failures"]
    assert (failure["timed_out"], result.outcome) == (True, (0, "completed"))
    assert shop.read("cart.py") == FIXED_CART


def test_a_candidate_that_hangs_is_cut_off_and_the_next_one_is_tried(shop, model):
    model.say(HANGS, FIX)
    configure("test_timeout: 1")
    result = run()
    assert [each["verdict"] for each in result.all("candidate_judged")] == ["failed", "passed"]
    assert shop.read("cart.py") == FIXED_CART


def test_a_run_whose_only_candidate_hangs_ends_with_its_files_as_they_were(shop, model):
    model.say(HANGS)
    configure("test_timeout: 1")
    before = shop.state()
    assert run().outcome == (3, "needs_review")
    assert shop.state() == before


def test_the_report_is_still_the_last_line_when_the_budget_runs_out(shop, model):
    model.say(Pause(FIX))
    before = shop.state()
    result = run("--budget", "3")
    assert result.outcome == (3, "needs_review")
    assert "time budget" in result.report["reason"]
    assert shop.state() == before


@pytest.mark.parametrize(
    ("answer", "outcome"), [("--approve", (0, "approved")), ("--reject", (1, "rejected"))]
)
def test_what_no_check_can_judge_is_made_and_marked_unverified(shop, model, answer, outcome):
    model.say(README)
    before = shop.state()
    result = run(task="Fix the typo in README.md")
    assert (result.outcome, shop.read("README.md")) == ((3, "needs_review"), README)
    assert (result.report["files_changed"], result.report["verified"]) == (["README.md"], False)
    assert resume(result.id, answer).outcome == outcome
    assert status()["verified"] is False
    assert (shop.state() == before) == (answer == "--reject")


def test_an_unverified_change_may_not_break_a_test(shop, model):
    shop.write({"cart.py": FIXED_CART})
    model.say(WRONG)
    assert run(task="Simplify discount").report["files_changed"] == []
    assert shop.read("cart.py") == FIXED_CART


def test_a_new_file_is_made_and_undone_with_its_folder(shop, model):
    model.say("Be kind.\n")
    before = shop.state()
    assert run(task="Create docs/rules.md").report["files_changed"] == ["docs/rules.md"]
    assert shop.read("docs/rules.md") == "Be kind.\n"
    spine("undo")
    assert (shop.state(), status()["status"]) == (before, "rejected")


def test_a_fix_keeps_every_byte_outside_it(shop, model):
    def saved(text):
        return ("# coding: latin-1\n# café\n" + text).replace("\n", "\r\n").encode("latin-1")

    shop.write({"cart.py": saved(CART)})
    (shop / "cart.py").chmod(0o750)
    model.say(WRONG, FIX)
    assert run().outcome == (0, "completed")
    assert shop.state()["cart.py"] == (0o100750, saved(FIXED_CART))


@pytest.mark.parametrize("reply", [FIX, WRONG], ids=["completed", "failed"])
def test_uncommitted_work_and_the_git_index_survive(shop, model, reply):
    shop.commit()
    shop.write({"cart.py": "# staged\n" + CART, "draft.txt": "untracked"})
    shop.git("add", "cart.py")
    shop.write({"cart.py": "# not staged\n" + CART})
    git_state = shop.git("status", "--short"), shop.git("reflog")
    before, index = shop.state(), (shop / ".git/index").read_bytes()
    model.say(reply)
    run()
    assert shop.read("cart.py") == "# not staged\n" + (FIXED_CART if reply == FIX else CART)
    spine("undo")
    assert (shop.state(), (shop / ".git/index").read_bytes()) == (before, index)
    assert (shop.git("status", "--short"), shop.git("reflog")) == git_state

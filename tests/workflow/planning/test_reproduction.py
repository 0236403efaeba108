"""A bug told in words becomes a test beside the project's own."""

import re

import pytest

from tests.cli.driver import resume, run, spine
from tests.projects import CART, FIX, FIXED_CART, TEST_CART, WRONG
from tests.scripted import CutOff

REPORT = "`discount(200, 10)` is wrong: it gives 220, and I expect 180."
OLD_TEST = "    def test_discount(self):\n        self.assertEqual(discount(200, 10), 180)\n\n"
PASSING = TEST_CART.replace(OLD_TEST, "")
NEW_TEST = """
    def test_ten_percent(self):
        result = discount(200, 10)
        self.assertEqual(result, 180)
"""


@pytest.fixture
def untested(shop):
    shop.write({"test_cart.py": PASSING})
    return shop


def writing(assertion, code=FIX):
    def reply(prompt):
        if "You write tests" not in prompt:
            return code
        opening = prompt.rpartition("```python\n")[2]
        return opening + (f"\n        {assertion}\n" if "(" in opening else "_ten_percent")

    return reply


def test_the_example_is_shown_as_a_test_then_fixed_kept_and_undone(untested, model):
    before = untested.state()
    model.say(writing("self.assertEqual(result, 180)"))
    planned = run("--type", "reviewed_task", task=REPORT)
    assert "+        result = discount(200, 10)" in planned.gate["diff"]
    assert untested.state() == before
    done = resume(planned.id, "--approve")
    assert done.outcome == (0, "completed")
    assert "the model wrote: test_cart.CartTest.test_ten_percent" in done.report["reason"]
    assert (untested.read("cart.py"), untested.read("test_cart.py")) == (
        FIXED_CART,
        PASSING + NEW_TEST,
    )
    assert (spine("undo").code, untested.state()) == (0, before)


def test_a_copied_name_is_asked_for_again_without_the_pattern(untested, model):
    usual = writing("self.assertEqual(result, 180)")

    def reply(prompt):
        shown = re.search(r"def test\w+", prompt)
        is_a_name = prompt.endswith("def test") and "A test from" in prompt
        return f"    {shown[0]}_too" if is_a_name else usual(prompt)

    model.say(reply)
    assert "+    def test_ten_percent(" in run("--type", "reviewed_task", task=REPORT).gate["diff"]


def test_a_name_that_was_cut_off_ends_with_a_whole_word(untested, model):
    usual = writing("self.assertEqual(result, 180)")
    cut = CutOff("    def test_ten_percent_1")
    model.say(lambda prompt: cut if prompt.endswith("def test") else usual(prompt))
    assert "+    def test_ten_percent(" in run("--type", "reviewed_task", task=REPORT).gate["diff"]


@pytest.mark.parametrize(
    ("assertion", "why"),
    [
        ("self.assertEqual(result, 190)", "fails for another reason"),
        ("self.assertEqual(result, 220)", "passes"),
        ("self.assertEqual(oops, 180)", "fails for another reason"),
    ],
)
def test_a_test_that_does_not_show_the_reported_bug_is_left_out(untested, model, assertion, why):
    model.say(writing(assertion))
    result = run(task=REPORT)
    assert f"not reproduced: the model's test {why}" in result.all("note")[0]["text"]
    assert (result.outcome, untested.read("test_cart.py")) == ((3, "needs_review"), PASSING)


def test_a_missing_error_is_shown_by_a_test_that_a_fix_can_pass(untested, model):
    demand = "with self.assertRaises(ValueError):\n            discount(200, -5)"
    model.say(writing(demand))
    report = "`discount(200, -5)` gives a price. It should raise `ValueError`."
    diff = run("--kind", "repair", "--type", "reviewed_task", task=report).gate["diff"]
    assert "+        with self.assertRaises(ValueError):" in diff
    assert diff.count("discount(200, -5)") == 1


def test_a_reproduction_is_not_dropped_for_a_patch_that_fails_it(untested, model):
    model.say(writing("self.assertEqual(result, 180)", WRONG))
    result = run(task=REPORT)
    assert (result.outcome, untested.read("cart.py")) == ((3, "needs_review"), CART)
    assert not result.all("test_dropped")


def test_a_type_stub_is_not_taken_for_unwritten_code(untested, model):
    stub = "def discount(amount: int, percent: int) -> float: ...\n"
    untested.write({"cart.pyi": stub})
    model.say(writing("self.assertEqual(result, 180)"))
    assert (run(task=REPORT).outcome, untested.read("cart.pyi")) == ((0, "completed"), stub)

"""Condition synthesis."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.languages.language import language_of
from spine_tui.llm.profile import PROFILES
from spine_tui.workflow.repair.conditions import around, first_in, negated, probes
from tests.cli.driver import run
from tests.projects import unittests
from tests.workflow.repair.test_edits import listing

PYTHON, JAVASCRIPT = language_of("a.py"), language_of("a.js")


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        (PYTHON, "a is None", "a is not None"),
        (PYTHON, "f(a == 1) in b", "f(a == 1) not in b"),
        (PYTHON, "a.b('x or y')", "not a.b('x or y')"),
        (JAVASCRIPT, "a === ' < '", "a !== ' < '"),
        (JAVASCRIPT, "!a === b", "!a !== b"),
        (JAVASCRIPT, "a.b(c, d)", "!a.b(c, d)"),
    ],
)
def test_a_condition_is_negated_as_a_person_would(language, one, other):
    assert (negated(one, language), negated(other, language)) == (other, one)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.recursive(
        st.sampled_from(["a", "b", "a < b", "a in [b]", "a is not b", "0 < a < 2"]),
        lambda inner: (
            st.builds("not {}".format, inner)
            | st.builds("({})".format, inner)
            | st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner)
        ),
        max_leaves=4,
    )
)
def test_a_negation_has_the_other_truth_value(condition):
    for a, b in [(0, 0), (0, 1), (1, 0), (1, 1), (2, 1)]:
        values = (eval(each, {"a": a, "b": b}) for each in (condition, negated(condition, PYTHON)))
        assert {*map(bool, values)} == {True, False}


@pytest.mark.parametrize("written", [" f(a[1:], ')')) return", "f(a[1:], ')'):", "f(a[1:], ')')"])
def test_a_written_condition_ends_with_its_heading(written):
    assert first_in(written) == "f(a[1:], ')')"


def test_each_probe_has_a_hole_that_limits_it_to_one_case():
    code = "def f(a):\n\tif a > 1 or not a:\n\t\tlog(a)\n\treturn a"
    filled = {
        probe: hole.filled("a == 5", PYTHON) for _, probe, hole in probes(listing(code), PYTHON)
    }
    for old, probe, fix in [
        ("a > 1 or not a", "False", "(a > 1 or not a) and a != 5"),
        ("a > 1 or not a", "True", "a > 1 or not a or a == 5"),
        ("log(a)", "pass", "if a != 5:\n\t\t\tlog(a)"),
        ("(a):\n", "(a):\n\treturn a\n", "(a):\n\tif a == 5:\n\t\treturn a\n"),
    ]:
        assert filled[code.replace(old, probe)] == code.replace(old, fix)


def test_a_condition_does_not_contradict_the_one_that_it_joins():
    holes = [hole for *_, hole in probes(listing("def f(a):\n    if a:\n        g()"), PYTHON)]
    assert [hole.filled(each, PYTHON) for hole in holes[:2] for each in ("a", "not a")] == [""] * 4


@pytest.mark.parametrize(
    ("new", "wanted"),
    [
        ("  b = 2", "  if (c) {\n    b = 2\n  } else {\n    b = 1\n  }"),
        ("  return 2", "  if (c) {\n    return 2\n  }\n  b = 1"),
        ("  let b = 2", None),
        ("  if (a) {", None),
    ],
)
def test_a_near_miss_is_made_conditional_only_if_it_is_whole_statements(new, wanted):
    code = "function f(a) {{\n{}\n  return b\n}}".format
    hole = around(code("  b = 1"), code(new), JAVASCRIPT)
    assert (hole and hole.filled("c", JAVASCRIPT)) == (wanted and code(wanted))


def strategies(result):
    return [attempt["strategy"] for attempt in result.all("attempt_started")]


TOTAL = """\
def total(items):
    amount = 0
    for item in items:
        amount += item["price"]
    return amount
"""
CANCELLED = (
    "Fix this bug. Items whose `status` is 'cancelled' are still counted in the total of an order. "
    "I expected them to be left out. test_cancelled fails."
)


def with_a_cancelled_item(shop):
    cancelled, paid = ({"price": 5, "status": status} for status in ("cancelled", "paid"))
    tests = unittests(cancelled=f"total([{cancelled}]) == 0", paid=f"total([{paid}] * 2) == 10")
    shop.write({"cart.py": TOTAL, "test_cart.py": tests})


def test_a_probe_shows_where_a_condition_is_missing_and_is_never_offered(shop, model):
    with_a_cancelled_item(shop)
    model.say(lambda p: "item['status'] == 'cancelled'" if "when the condition" in p else TOTAL)
    result = run("--kind", "repair", task=CANCELLED)
    assert (result.outcome, strategies(result)[-1]) == ((0, "completed"), "condition synthesis")
    guard = "        if item['status'] != 'cancelled':\n            amount +="
    assert shop.read("cart.py") == TOTAL.replace("        amount +=", guard)
    assert not [each for each in result.all("candidate_judged") if "pass\n" in each["diff"]]


@pytest.mark.real_model
def test_the_reference_model_says_when_to_skip_a_statement(reference_gguf, shop, monkeypatch):
    with_a_cancelled_item(shop)
    monkeypatch.setitem(PROFILES, "small", replace(PROFILES["small"], for_a_report=("conditions",)))
    result = run("--kind", "repair", "--model", reference_gguf, "--budget", "900", task=CANCELLED)
    assert (result.outcome, strategies(result)) == ((0, "completed"), ["condition synthesis"])
    exec(shop.read("cart.py"), made := {})
    assert made["total"]([{"price": 2, "status": s} for s in ("cancelled", "new", "paid")]) == 4


def test_a_condition_that_would_pass_by_luck_is_not_tried(shop, model):
    with_a_cancelled_item(shop)
    model.say(lambda p: "str(item)[-5] == 'l'" if "when the condition" in p else TOTAL)
    result = run("--kind", "repair", "--budget", "20", task=CANCELLED.replace("Items", "Those"))
    assert any("when the condition" in prompt for prompt in model.prompts)
    assert (result.outcome, shop.read("cart.py")) == ((3, "needs_review"), TOTAL)

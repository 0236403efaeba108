"""Which branches are worth writing and running, and what the model is shown for them."""

import pytest

from spine_tui.checks.results import CheckResult, Failure, LineRuns
from spine_tui.context.excerpt import excerpt
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import language_of
from spine_tui.llm.provider import Step
from spine_tui.workflow.judging.trimming import without_dead_code
from spine_tui.workflow.locate.coverage_scores import suspicion
from spine_tui.workflow.repair.branch_points import BranchPoint, as_a_guard, patches, ranked_points
from spine_tui.workflow.repair.mutations import enclosures, rearrangements, substitutions
from spine_tui.workflow.repair.names import Names
from spine_tui.workflow.repair.reading import Reading
from tests.cli.driver import run
from tests.projects import BUG, CART, FIX

SOURCE = b"""import math

LIMIT = 3


def other(secret):
    return secret.size


@wrapped
def f(self, items):
    # a remark
    if not chosen:
        return None
    return len(chosen)
"""
NAMES = Names(SOURCE, language_of("a.py"), 10)


@pytest.mark.parametrize(
    ("line", "known"),
    [
        ("return other(math.floor(LIMIT), key=items)", True),
        ("return [each for each in items if each != 'stranger']  # stranger", True),
        ("return self.size", True),
        ("return secret", False),
        ("return remark", False),
        ("return size", False),
        ("unused = items", False),
        ("return self.colour", False),
    ],
)
def test_a_branch_may_use_only_names_in_scope(line, known):
    assert NAMES.are_known(line) == known


@pytest.mark.parametrize(
    ("line", "could"),
    [
        ("return it", True),
        ("return [q", True),
        ("return items.ext", True),
        ("return 'sec", True),
        ("return sec", False),
        ("return self.col", False),
    ],
)
def test_a_branch_that_begins_an_unknown_name_is_not_written(line, could):
    assert NAMES.could_continue(line) == could


def test_any_global_name_may_come_from_a_star_import_or_another_language():
    assert Names(b"from os import *\n" + SOURCE, language_of("a.py"), 11).are_known("return secret")
    assert Names(b"function f() {}", language_of("a.js"), 1).are_known("return fetch(x)")


@pytest.mark.parametrize(("rival", "wanted"), [("low", ["g(a.low, a.high + 1)"]), ("top", [])])
def test_arguments_that_begin_alike_change_places(rival, wanted):
    text = "g(a.high + 1, a.low)"
    assert [*rearrangements(text, text.index("high"), rival)] == wanted


def test_lines_that_begin_alike_change_places_across_another():
    text = "if a:\n    return b\nelse:\n    return c\n"
    assert next(rearrangements(text, text.index(" b"), " c")) == (
        "if a:\n    return c\nelse:\n    return b\n"
    )


def test_a_variable_and_a_function_are_not_exchanged():
    text, names = "y = min(x)", ["min", "x", "y"]
    assert [*substitutions(text, 3, " max", names)] == ["y = max(x)"]
    assert [*substitutions(text, 3, " x", names)] == []
    assert [*substitutions(text, 8, "max", names)] == []


def test_another_condition_is_also_tried_as_a_guard():
    text = "def f(a):\n    if a == 1:\n        return a\n```"
    steps = [Step(text.index(" if"), -1, ()), Step(text.index("1"), -1, ())]
    [guard] = as_a_guard(text, steps, BranchPoint(0, text.index("1"), "0"), "0:\n   ")
    assert (guard.offset, guard.forced) == (text.index(" if"), " if a == 0:")
    found = patches(text, guard, f"{guard.forced}\n        return 9\n    if")
    assert text.replace("    if", "    if a == 0:\n        return 9\n    if") in found


def test_a_whole_line_goes_before_a_part_of_it_that_says_something_twice():
    text = "def f(a):\n    return a[1:]\n```"
    assert "a[:-1]\n" in next(patches(text, BranchPoint(0, text.index("1"), ":"), ":-1]\n"))


def test_a_name_that_was_never_set_is_offered_before_its_first_use():
    failure = Failure("test_f", "NameError: name 'chosen' is not defined")
    reading = Reading(
        excerpt(Target(path="a.py", symbol="f"), SOURCE), language_of("a.py"), {}, [failure]
    )
    steps = [Step(reading.text.index(word), -1, ()) for word in (" if", " not", " return len")]
    rivals = [step.rivals for step in reading.with_missing_names(steps)]
    assert rivals == [((" chosen =", 0.0),), (), ()]


@pytest.mark.parametrize(("message", "worst"), [("KeyError not raised", 2), ("1 != 2", 1)])
def test_the_step_that_should_have_raised_is_the_most_suspect(message, worst):
    lines = LineRuns("a.py", 1, 1, 0), LineRuns("a.py", 2, 1, 5, last=1)
    result = CheckResult("pytest", 1, 1, (Failure("t", message),), (), True, "", lines=lines)
    assert suspicion(result)["a.py", worst] == 1


def test_a_crash_is_suspect_however_many_tests_pass_there(shop, model):
    code = "def half(x):\n    return 2 // x\n\n\ndef only_once():\n    return 0\n"
    tests = "import pytest\nfrom cart import *\n\n\n"
    tests += "@pytest.mark.parametrize('n', range(1, 40))\ndef test_many(n):\n    half(n)\n\n\n"
    tests += "def test_zero():\n    x = only_once()\n    half(x)\n"
    shop.write({"cart.py": code, "test_cart.py": tests})
    rows = run("--type", "reviewed_task", check=None).all("grid_updated")[0]["rows"]
    assert {row["label"]: row["belief"] for row in rows}["half"] > 0.25


def test_token_search_is_shown_the_most_similar_function(shop, model):
    twin, asked = FIX.replace("def discount", "def rebate"), []
    shop.write({"cart.py": f"{CART}\n\n{twin}\n\n\ndef unlike(z):\n    return [z]\n"})
    model.say(lambda prompt: asked.append(prompt) or (FIX if "must pass" in prompt else BUG))
    run()
    order = next(prompt for prompt in asked if "must pass" in prompt)
    assert ("def rebate" in order, "def unlike" in order) == (True, False)


def test_a_lone_space_is_a_branch_as_a_number_may_follow():
    text = "def f(a):\n    return a\n```"
    steps = [Step(text.index(word), -1, ((" ", -1.0),)) for word in (" return", " a\n")]
    points = ranked_points(text, steps, lambda _: 1, "not ")
    assert [(f.offset, f.forced) for f in points if f.forced] == [(text.index(" a\n"), " ")]


@pytest.mark.parametrize(
    ("at", "rival", "wanted"),
    [
        (" a", " abs", ["if abs(a.b[g(0)]) - c > d:", "if abs(a.b[g(0)] - c) > d:"]),
        (" d", " len", ["if a.b[g(0)] - c > len(d):"]),
        (" d", " stranger", []),
        ("b[", "len", []),
        ("if", "len", []),
    ],
)
def test_the_models_function_is_put_round_what_is_there(at, rival, wanted):
    text = "if a.b[g(0)] - c > d:"
    assert [*enclosures(text, text.index(at), rival)] == wanted


@pytest.mark.parametrize(
    ("after", "kept"),
    [
        ("if a:|  return 1|  b()||  c()||d()", "if a:|  return 1||d()"),
        ("if a:|  b()|  return 1|d()", None),
        ("if a:|  return g(|    1,|  )|  c()|d()", None),
        ("if a:|  returned = 1|  b()|d()", None),
    ],
)
def test_a_new_return_leaves_no_dead_code(after, kept):
    before, after, kept = (t.replace("|", "\n") for t in ("if a:|  b()|d()", after, kept or after))
    assert without_dead_code(before, after) == kept

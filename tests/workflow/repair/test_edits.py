"""Sampled edits and moved statements, with no model."""

import math
from collections import Counter

import pytest

from spine_tui.context.excerpt import excerpt
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import language_of
from spine_tui.llm.edit_ends import Edit, edit_of
from spine_tui.llm.provider import Step
from spine_tui.workflow.repair.edit_points import (
    Point,
    apportioned,
    new_statement,
    points_of,
    readings,
)
from spine_tui.workflow.repair.listing import Listing
from spine_tui.workflow.repair.moves import reordered
from spine_tui.workflow.repair.names import Names
from spine_tui.workflow.repair.statements import gaps

CODE = "def f(a):\n    if a > 0:\n        a += 1\n    return a + len(str(a))"
TEXT = f"{CODE}\n```"


def listing(code, path="a.py", suspicion=None):
    part = excerpt(Target(path=path, symbol="f"), f"{code}\n".encode())
    return Listing(part, language_of(path), suspicion or {})


@pytest.mark.parametrize(
    ("at", "written", "wanted"),
    [
        (" > 0", " >= 0:\n        a += 1\n", Edit(1, ("    if a >= 0:",), 2, True)),
        (" > 0", " >= 0:\n        a +", Edit(1, ("    if a >= 0:",), None, False)),
        (" return", " a *= 2\n    return a + len(", Edit(3, ("    a *= 2",), 3, True)),
        (
            "\n    return",
            "\n        a *= 2\n    return a + len(",
            Edit(3, ("        a *= 2",), 3, True),
        ),
        (" if", " return a + len(str(a))\n", Edit(1, (), 3, True)),
        (" > 0", ">0:\n", Edit(1, (), 1, True)),
        (" return", " return 0\n```\n", Edit(3, ("    return 0",), None, True)),
    ],
    ids=["changed", "unfinished", "new", "new in a block", "left out", "spacing", "last"],
)
def test_an_edit_ends_where_the_model_copies_again(at, written, wanted):
    assert edit_of(TEXT, TEXT.index(at), written) == wanted


def test_a_closing_bracket_is_no_sign_of_copying():
    text = "function f(a) {\n  if (a) {\n    a++\n  }\n  return a\n}\n```"
    edit = edit_of(text, text.index(" if"), " if (!a) {\n    return 0\n  }\n  if (a) {\n")
    assert edit == Edit(1, ("  if (!a) {", "    return 0", "  }"), 1, True)


def test_an_edit_that_was_cut_off_still_gives_its_first_statement():
    guard = ("    if not a:", "        return 0")
    edit = Edit(1, (*guard, "    b = ["), None, False)
    assert [*readings(edit, 4)] == [(1, 1, guard), (1, 2, guard)]
    assert new_statement(edit, listing(CODE)) == guard
    assert not new_statement(Edit(1, ("    a += 1",), 1, True), listing(CODE))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_prose_is_not_shown_and_survives_an_edit(newline):
    code = f'def f(a):\n    """{"Long. " * 40}\n    """\n    # why\n    a += 1\n    return a'
    shown = listing(code.replace("\n", newline))
    assert (shown.code, shown.first) == ("def f(a):\n    a += 1\n    return a", 1)
    assert shown.edited((1, 2, ["    a += 2"])) == code.replace("+= 1", "+= 2")
    assert shown.edited((1, 1, ["    g()"])) == code.replace("    # why", "    g()\n    # why")


def test_no_sample_goes_to_style_comments_unknown_names_or_the_signature():
    rivals = {"(a)": ["(b"], " if": [" #", " while", " nowhere"], " > 0": [">", " >="]}
    steps = [Step(TEXT.index(at), -0.1, tuple((r, -3) for r in own)) for at, own in rivals.items()]
    steps.append(Step(TEXT.index(" 0:"), 0, ()))
    language = language_of("a.py")
    found = points_of(listing(CODE), TEXT, steps, language, Names(CODE.encode(), language, 1))
    weights = {point.token: point.weight for point in found}
    assert weights.keys() == {" while", " >="}
    assert weights[" while"] > weights[" >="] == pytest.approx(math.exp(-1.5))


def test_samples_follow_the_weights_and_move_on_in_a_later_round():
    points = [Point(1, "a", 1, 8), Point(2, "b", 2, 2), Point(3, "c", 3, 0.5)]
    first = Counter(apportioned(points, 8, Counter()))
    assert first[1, "a"] > first[2, "b"] > first[3, "c"] and first.total() == 8
    assert apportioned(points, 1, Counter({(1, "a"): 5})) == [(2, "b")]


def test_a_statement_can_go_wherever_it_would_run():
    assert [*gaps(CODE.split("\n"), 1)] == [(1, " " * 4), (2, " " * 8), (3, " " * 8), (3, " " * 4)]


def test_no_statement_moves_past_what_needs_it_or_away_from_its_comment():
    code = "def f(a):\n    b = a.size\n    # why\n    a.grow(b)\n    a.check()\n    return a"
    assert {*reordered(listing(code), "")} == {
        "def f(a):\n    b = a.size\n    a.check()\n    # why\n    a.grow(b)\n    return a",
        "def f(a):\n    a.check()\n    b = a.size\n    # why\n    a.grow(b)\n    return a",
    }


def test_the_statement_that_the_report_speaks_of_moves_first_even_out_of_its_block():
    code = (
        "function f(a) {\n  log(a)\n  if (a.big) {\n    grow(a)\n    unlock(a)\n  }\n  save(a)\n}"
    )
    moves = reordered(listing(code, "a.js"), "It does not unlock a small one")
    hoisted = code.replace("    unlock(a)\n  }\n", "  }\n  unlock(a)\n")
    assert hoisted in moves[:4]


def test_branches_change_places():
    first, second = "    elif a > 1:\n        return 1\n", "    elif a > 2:\n        return 2\n"
    head, tail = "def f(a):\n    if not a:\n        return 0\n", "    return 3"
    assert head + second + first + tail in reordered(listing(head + first + second + tail), "")

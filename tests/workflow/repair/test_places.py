"""Repairs outside a Python function: in data, in other languages, and with slow checks."""

from contextlib import nullcontext
from unittest.mock import AsyncMock, Mock

import pytest

from spine_tui.checks.discover import find_check
from spine_tui.context.excerpt import excerpt
from spine_tui.editing.regions import replace_symbol
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import language_of
from spine_tui.llm.provider import Step
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.repair import sifting
from spine_tui.workflow.repair.branch_points import ranked_points
from spine_tui.workflow.repair.moves import Moves
from spine_tui.workflow.repair.reading import Reading
from tests.cli.driver import run
from tests.projects import BUG, CART, discount

BRACKETED = "    if (a > b) {\n        return a;\n    }\n    return b;\n"
BARE = "\tif a > b {\n\t\treturn a\n\t}\n\treturn b\n"
FUNCTIONS = {
    ("A.java", "A.low"): f"class A {{\n  static int low(int a, int b) {{\n{BRACKETED}  }}\n}}\n",
    ("a.c", "low"): f"static int\nlow(int a, int b)\n{{\n{BRACKETED}}}\n",
    ("a.cpp", "A.low"): f"int A::low(int a, int b) const {{\n{BRACKETED}}}\n",
    ("a.ts", "A.low"): f"class A {{\n  low(a: number, b: number): number {{\n{BRACKETED}  }}\n}}\n",
    ("a.go", "A.Low"): f"package a\n\nfunc (x *A) Low(a, b int) int {{\n{BARE}}}\n",
    ("a.rs", "low"): f"#[inline]\npub fn low(a: u8, b: u8) -> u8 {{\n{BARE}}}\n",
}


@pytest.mark.parametrize(("path", "name"), FUNCTIONS)
def test_a_branch_is_a_one_line_patch_in_any_language(path, name):
    source, language = FUNCTIONS[path, name], language_of(path)
    reading = Reading(excerpt(Target(path=path, symbol=name), source.encode()), language, {}, ())
    text = reading.text
    steps = [Step(text.index("if "), -1, ()), Step(text.index(" > b"), -3, ((" <", -1.0),))]
    steps.append(Step(text.index(" > b") + 2, -1, ()))
    points = ranked_points(text, steps, reading.weight_at, language.negation)
    codes = (p.ready.rpartition("\n")[0] for p in points if p.ready and "if " in p.ready)
    patched = {replace_symbol(path, source.encode(), name, code).decode() for code in codes}
    assert patched == {source.replace("a > b", "a < b"), source.replace("a > b", "!(a > b)")}


@pytest.mark.parametrize(
    ("line", "negated"),
    [
        ("} else if(!done) {", "} else if(done) {"),
        ("if (f(a)) return (b);", "if (!f(a)) return (b);"),
        ("while (!a && b)", "while (!(!a && b))"),
        ("if (a + b) > c {", "if !((a + b) > c) {"),
    ],
)
def test_a_sign_negates_the_whole_condition(line, negated):
    points = ranked_points(f"{line}\n```", [Step(0, -1, ()), Step(2, -1, ())], lambda _: 1, "!")
    assert points[-1].ready == f"{negated}\n```"


def test_a_class_attribute_is_rewritten_though_the_reply_loses_its_indentation(shop, model):
    rule = "class Rule:\n    SIGNS = {'on': 1, 'off': 1}\n\n    def f(self): ...\n\n\n"
    body = discount("return amount + Rule.SIGNS['off'] * amount * percent / 100")
    shop.write({"cart.py": rule + CART.replace(BUG, body)})
    before = shop.read("cart.py")
    model.say(lambda asked: "SIGNS = {'on': 1, 'off': -1}" if "This code" in asked else body)
    assert run().outcome == (0, "completed")
    assert shop.read("cart.py") == before.replace("'off': 1", "'off': -1")


def test_every_repair_prompt_has_the_report_and_the_failing_assertion(shop, model):
    model.say(BUG)
    result = run("--kind", "repair", task="My customers pay more when they have a coupon.")
    tried = {attempt["strategy"] for attempt in result.all("attempt_started")}
    assert tried >= {"branching", "direct patch", "resampling", "tool loop", "diagnosis"}
    assert [p for p in model.prompts if "coupon" not in p or "discount(200, 10)" not in p] == []


@pytest.mark.parametrize(("seconds", "runs"), [(0.5, 90), (6, 12)])
async def test_a_search_is_a_short_first_try_where_each_run_is_slow(
    tmp_path, monkeypatch, seconds, runs
):
    tried = []

    async def sift(waiting):
        tried.append(waiting[0])
        return {0: "fails"}

    context = Mock(seconds_left=lambda: 1000 - seconds * len(tried), work=Mock(baseline=None))
    prefilter = Mock(covers=AsyncMock(return_value=True), sift=sift)
    monkeypatch.setattr(sifting, "open_prefilter", lambda *_: nullcontext(prefilter))
    monkeypatch.setattr(sifting, "_label", lambda *_: "")
    sifter, source = sifting.Sifter(context, find_check(tmp_path, "make test")), Moves(context)
    source.next_batch = AsyncMock(return_value=[Candidate(Target(path="a.c"))] * 30)
    assert [each async for each in sifter.candidates(source, batches=3, share=0.7)] == []
    assert (len(tried), sifter.is_spent) == (runs, runs == 12)

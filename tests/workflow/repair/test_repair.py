"""Finding the place, token search, sifting and trimming."""

import json
import shutil
import threading

import pytest

from spine_tui.llm.provider import Step
from spine_tui.workflow.judging.trimming import smaller_versions
from spine_tui.workflow.repair.branch_points import BranchPoint, patches, ranked_points
from tests.cli.driver import configure, in_place, run
from tests.projects import BUG, CART, FIX, FIXED_CART, PYTHON, TEST_CART, WRONG, discount
from tests.scripted import PATIENCE

TEXT = "def f(a):\n    if a > 0:\n        a += 1  # step\n    return a\n```"


def first_suspects(result):
    return [row["label"] for row in result.all("grid_updated")[0]["rows"]]


@pytest.mark.parametrize("check", [None, f"{PYTHON} -m unittest"], ids=["pytest", "unittest"])
def test_coverage_finds_a_function_that_no_visible_call_leads_to(shop, model, check):
    rules = "def _none(amount, percent):\n    return amount\n\n\n"
    rules += "def _some(amount, percent):\n    return 0\n"
    body = 'return globals()["_so" "me" if percent else "_no" "ne"](amount, percent)'
    shop.write({"cart.py": CART.replace(BUG, f"{discount(body)}\n\n{rules}")})
    result = run("--type", "reviewed_task", check=check)
    assert {*first_suspects(result)[:2]} == {"discount", "_some"}
    assert "ran" in result.all("grid_updated")[0]["columns"]


def test_what_ran_last_outranks_the_setup_and_the_printing_of_values(shop, model):
    code = "class Box:\n    def a_fill(self):\n        self.n = 1\n\n"
    code += "    def __repr__(self):\n        return 'Box'\n\n"
    code += "    def z_size(self):\n        return self.n - 1\n"
    test = "from cart import Box\n\n\ndef test_it():\n    box = Box()\n    box.a_fill()\n"
    shop.write({"cart.py": code, "test_cart.py": f"{test}    assert box.z_size() == 1\n"})
    rows = run("--type", "reviewed_task", check=None).all("grid_updated")[0]["rows"]
    belief = {row["label"]: row["belief"] for row in rows}
    assert belief["Box.z_size"] > 1.5 * belief["Box.a_fill"] > 7 * belief["Box.__repr__"]


def test_a_recent_change_breaks_a_tie(shop, model):
    chain = "def a(x):\n    return x\n\n\ndef b(x):\n    return x\n"
    shop.write({"cart.py": f"{chain}\n\n{CART.replace(BUG, discount('return b(a(amount))'))}"})
    shop.commit()
    shop.write(
        {"cart.py": shop.read("cart.py").replace("b(x):\n    return x", "b(x):\n    return +x")}
    )
    assert first_suspects(run("--type", "reviewed_task"))[0] == "b"


@pytest.mark.parametrize(
    ("at", "written", "wanted"),
    [
        (" >", " >= 1:\n", ["    if a >= 0:\n        a", "    if a >= 1:\n        a"]),
        (" += 1", " -= 1\n", ["a -= 1  # step\n    return"]),
        (
            " if",
            " if a is None:\n        return 0\n    x",
            ["None:\n        return 0\n    if a > 0:"],
        ),
        ("\n    return", "\n        a *= 2\n", ["# step\n        a *= 2\n    return a"]),
        (" a += 1", "return a\n", []),
        ("```", "print(a)\n", ["return a\nprint(a)\n```"]),
    ],
)
def test_the_readings_of_a_branch(at, written, wanted):
    found = [*patches(TEXT, BranchPoint(0, TEXT.index(at), written[:2]), written)]
    assert found
    assert [text for text in wanted if not any(text in patch for patch in found)] == []


def test_forks_are_ranked_by_odds_surprise_and_coverage():
    def best(weight_at):
        steps = [
            Step(TEXT.index(" >"), -0.1, ((" <", -3.0),)),
            Step(TEXT.index(" +="), -4, ((" -=", -3.0),)),
        ]
        return next(f.forced for f in ranked_points(TEXT, steps, weight_at, "not ") if f.forced)

    assert best(lambda _: 1) == " -="
    assert best(lambda offset: 1 if offset < TEXT.index("a += 1") - 9 else 0.1) == " <"


@pytest.mark.parametrize(
    ("at", "rival", "wanted"),
    [
        (" -", " +", "g(low + 1, h(x, high))"),
        ("low -", "hi", "g(high - 1, h(x, high))"),
        ("low -", "h", "g(h(x, high), low - 1)"),
        ("1,", "2", "g(low - 2, h(x, high))"),
    ],
)
def test_the_models_word_is_tried_with_the_rest_of_the_line_kept(at, rival, wanted):
    text = "def f(x):\n    return g(low - 1, h(x, high))\n```"
    offset = text.index(at)
    steps = [Step(offset, -1, ((rival, -1.0),)), Step(offset + len(rival), -1, ())]
    ready = [point.ready for point in ranked_points(text, steps, lambda _: 1, "not ")]
    assert f"def f(x):\n    return {wanted}\n```" in ready


@pytest.mark.parametrize(("rival", "exchanged"), [(" low", True), (" other", False)])
def test_two_lines_change_places_where_the_model_wants_the_later_first(rival, exchanged):
    text = "def f(x):\n    high = low + 1\n    low = x\n    return high\n```"
    steps = [Step(text.index(" high"), -1, ((rival, -1.0),)), Step(text.index(" = low"), -1, ())]
    ready = [point.ready for point in ranked_points(text, steps, lambda _: 1, "not ")]
    wanted = "def f(x):\n    low = x\n    high = low + 1\n    return high\n```"
    assert (wanted in ready) == exchanged


def test_trimming_can_take_back_one_change_of_several():
    before, after = b"x = f(a, 1) < b or c\n", b"x = f(a, 2) <= b\n"
    assert b"x = f(a, 2) <= b or c\n" in smaller_versions(before, after)


@pytest.mark.parametrize(
    ("before", "after", "trimmed"),
    [
        ("a()|b()|c()", "a()|b()|c()|a()", ["b()|c()|a()"]),
        ("b()|c()|a()", "a()|b()|c()|a()", ["a()|b()|c()"]),
        ("if x:|  a()|else:|  b()", "if x:|  a()|else:|  b()|  a()", []),
        ("b()|a()|c()", "a()|b()|c()", []),
        ("b()|c()|a()|d()|e()", "a()|b()|c()|d()", ["a()|b()|c()|d()|e()", "b()|c()|a()|d()"]),
    ],
    ids=["moved down", "moved up", "another block", "a move alone", "a move and a deletion"],
)
def test_trimming_turns_a_copy_into_a_move_and_never_halves_a_move(before, after, trimmed):
    def file(lines):
        return f"{lines}|".replace("|", "\n").encode()

    assert [*smaller_versions(file(before), file(after))] == [*map(file, trimmed)]


def test_a_line_can_be_negated_or_left_out():
    steps = [Step(TEXT.index(" if"), -1, ()), Step(TEXT.index(" a > 0"), -1, ())]
    ready = [point.ready for point in ranked_points(TEXT, steps, lambda _: 1, "not ")]
    assert ready == [TEXT.replace("    if a > 0:\n", ""), TEXT.replace("if a", "if not a")]


def test_a_search_is_one_receipt_and_the_files_see_only_its_winner(shop, model):
    model.say(lambda prompt: FIX if "Write the function `" in prompt else BUG)
    result = run()
    assert (result.outcome, shop.read("cart.py")) == ((0, "completed"), FIXED_CART)
    [search] = [r for r in result.all("receipt_written") if r["subject"].startswith("token search")]
    [outcome] = [o for o in result.all("effect_finished") if o["receipt_id"] == search["id"]]
    assert "passes discount - return amount + amount" in outcome["output"]
    assert len({change["after"] for change in result.all("file_changed")}) == 1
    assert not [*shop.root.glob(".spine/worktrees/*")]


def test_token_search_is_not_shown_the_line_that_crashes(shop, model):
    crashing, asked = discount("return amount - percent / None"), []
    shop.write({"cart.py": CART.replace(BUG, crashing)})
    model.say(lambda prompt: asked.append(prompt) or (FIX if "must pass" in prompt else crashing))
    run()
    order = next(prompt for prompt in asked if "must pass" in prompt).partition("```")[0]
    assert "discount(200, 10)" in order
    assert "/ None" not in order


def test_a_place_that_half_helped_stays_a_suspect(shop, model):
    whole = "def whole():\n    return {}\n".format
    cart = FIXED_CART.replace("/ 100", "/ WHOLE")
    shop.write({"cart.py": f"{whole('1 / 0')}\n\nWHOLE = whole()\n\n\n{cart}"})
    model.say(whole(50), lambda prompt: whole(100) if "return 50" in prompt else whole(50))
    assert run().outcome == (0, "completed")
    assert whole(100) in shop.read("cart.py")


def test_a_long_table_is_a_suspect_whole_and_is_named_by_its_line(shop, model):
    table = "RATES = [\n" + "    0,\n" * 30 + "]\n\n\n"
    shop.write({"cart.py": table + CART.replace(BUG, discount("return RATES[percent % 30]"))})
    rows = run("--type", "reviewed_task").all("grid_updated")[0]["rows"]
    assert {row["label"]: row["target"]["end_line"] for row in rows}["cart.py:1"] == 32


def test_checks_that_ignore_the_copy_are_found_out_by_the_canary(shop, model):
    model.say(lambda prompt: FIX if "Write the function `" in prompt else BUG)
    result = run(check=in_place(shop))
    assert result.outcome == (0, "completed")
    assert not any("passes" in outcome["summary"] for outcome in result.all("effect_finished"))


def test_a_repair_is_trimmed_and_keeps_the_users_comment(shop, model):
    commented = CART.replace("    return amount +", "    # Never round here.\n    return amount +")
    shop.write({"cart.py": commented.replace("    # Never", "    assert amount\n    # Never")})
    model.say(discount("assert amount, 'needed'\n    return amount - amount * percent / 100.0"))
    before = shop.read("cart.py")
    assert run().outcome == (0, "completed")
    assert shop.read("cart.py") == before.replace("amount + amount", "amount - amount")


def test_a_flaky_test_is_no_proof(shop, model):
    """It counts its runs in `.tox`, which lasts from one run to the next."""
    counting = "import os\n        os.makedirs('.tox/' + str(len(os.listdir('.tox'))))\n        "
    flaky = TEST_CART.replace(
        "self.assertEqual(discount(200, 10), 180)", f"{counting}assert len(os.listdir('.tox')) > 1"
    )
    shop.write({"test_cart.py": flaky})
    (shop / ".tox").mkdir()
    model.say(FIX)
    result = run(task="Fix discount so that the tests pass.")
    assert (result.outcome, "flaky" in result.report["reason"]) == ((3, "needs_review"), True)


@pytest.mark.real_model
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_reference_model_mends_javascript_by_token_search(reference_gguf, shop):
    for name in ("cart.py", "test_cart.py"):
        (shop / name).unlink()
    code = "// The sum of the items.\nfunction sum(items) {\n  let total = 0;\n"
    code += "  for (let i = 1; i < items.length; i++) {\n    total += items[i];\n  }\n"
    code += "  return total;\n}\nmodule.exports = { sum };\n"
    test = 'const { sum } = require("./sum.js");\n'
    test += 'require("node:test")("sum", () => require("node:assert").equal(sum([1, 2]), 3));\n'
    package = json.dumps({"scripts": {"test": "node --test"}})
    shop.write({"sum.js": code, "sum.test.js": test, "package.json": package})
    result = run("--model", reference_gguf, "--budget", "900", check=None)
    assert [attempt["strategy"] for attempt in result.all("attempt_started")] == ["branching"]
    assert shop.read("sum.js") == code.replace("i = 1", "i = 0")


def test_a_server_that_can_writes_samples_at_once_each_with_its_own_seed(shop, model):
    configure(f"providers:\n  llm: [{{model: '{model.spec}', concurrency: 2}}]")
    meeting = threading.Barrier(2, timeout=PATIENCE)

    def sample(_):
        meeting.wait()
        return FIX

    model.say(WRONG, WRONG, sample, sample, WRONG)
    assert run().outcome == (0, "completed")
    assert len({body["options"]["seed"] for body in model.requests[2:4]}) == 2

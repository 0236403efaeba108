"""What a request is taken for, and what follows from that."""

import json
import subprocess

import pytest

from spine_tui.events.brief import Briefed
from spine_tui.languages.sources import Sources
from spine_tui.workflow.planning import briefing
from spine_tui.workflow.planning.intent import read_intent
from spine_tui.workflow.planning.names import mentions_in
from tests.capable import call, edit, part, plan, prompt_of, results, write
from tests.cli.driver import PROGRAM, configure, resume, run, spine
from tests.projects import FIX, FIXED_CART, TASK, TEST_CART

READ = call("read_file", file_path="cart.py")
MEND = edit("cart.py", "amount + amount", "amount - amount")
TIP = edit("cart.py", "def subtotal", "def tip(amount):\n    return amount // 10\n\n\ndef subtotal")
TIP_TEST = write(
    "test_tip.py",
    "import unittest\nimport cart\n\n\nclass Tip(unittest.TestCase):\n"
    "    def test_tip(self):\n        self.assertEqual(cart.tip(50), 5)\n",
)


@pytest.mark.parametrize(("opening", "requests"), [(["Brief: fix"], 3), ([], 4)])
def test_read_edit_and_closing_words_are_all_that_a_fix_takes(shop, capable, opening, requests):
    capable.works([*opening, *READ], MEND, "Done.")
    result = run(task="The discount comes out wrong.")
    assert (result.outcome, len(capable.requests)) == ((0, "completed"), requests)


@pytest.mark.parametrize(("opening", "requests"), [(["**Brief:** `change`"], 4), ([], 5)])
def test_a_feature_with_its_test_needs_no_specification_or_plan(shop, capable, opening, requests):
    capable.works([*opening, *READ], TIP, TIP_TEST, "Done.")
    result = run(task="Add a tip of a tenth.")
    assert (result.outcome, len(capable.requests)) == ((0, "completed"), requests)


def test_a_greeting_is_one_request_and_runs_nothing(shop, capable):
    capable.works("Brief: answer\nHello.")
    result = run(task="hi")
    assert (result.outcome, len(capable.requests)) == ((0, "answered"), 1)
    assert result.all("check_ran") == []


def test_a_stated_brief_binds_the_model_and_cannot_be_widened(shop, capable):
    capable.works(["Brief: answer", *READ], ["Brief: repair", *MEND], "It adds.")
    before, result = shop.state(), run(task="Look for bugs, but change nothing.")
    assert (result.outcome, shop.state()) == ((0, "answered"), before)


@pytest.mark.parametrize("options", [(), ("--kind", "repair")])
def test_a_forbidden_file_or_folder_is_refused(shop, capable, options):
    shop.write({"docs/a.md": "a"})
    banned = edit("README.md", "sels", "sells") + write("docs/b.md", "b")
    capable.works(
        ["Brief: repair\nForbidden: `readme.md`, docs/ (as asked), nope.py", *banned], MEND, "Done."
    )
    result = run(*options, task="Tests reparieren, aber nicht README.md oder docs.")
    assert result.all("briefed")[-1]["forbidden"] == ["README.md", "docs/"]
    assert (result.report["files_changed"], len(capable.requests)) == (["cart.py"], 3)


def test_a_ban_lasts_until_a_change_names_the_file(shop, capable):
    spelling = ["Brief: change", *edit("README.md", "sels", "sells")]
    capable.works(
        "Brief: answer\nForbidden: README.md\nNoted.", [*spelling, *TIP], "Done.", spelling, "Ok"
    )
    run(task="Keep out of README.md from now on.")
    assert run("--follow", task="Add a tip.").report["files_changed"] == ["cart.py"]
    assert run("--follow", task="Now mend README.md.").report["files_changed"] == ["README.md"]


def test_the_report_says_when_the_models_reading_narrowed_the_proof(shop, capable):
    capable.works(["Brief: repair", *MEND], "Done.")
    assert "was taken for a repair" in run(task="Green, please.").report["reason"]


def test_an_unrelated_failing_test_is_no_proof_where_no_brief_is_given(shop, capable):
    capable.on("You classify", "No idea.")
    capable.works(MEND, "Done.")
    assert run(task="Support YAML config").outcome == (3, "needs_review")


@pytest.mark.parametrize(
    ("task", "status"), [("Yes, fix that.", "completed"), ("Fix the login page.", "needs_review")]
)
def test_fix_that_is_about_the_tests_of_what_was_just_explained(shop, capable, task, status):
    capable.works("Brief: answer\nThe sign in discount is wrong.", ["Brief: fix", *MEND], "Done.")
    run(task="Why are my prices too high?")
    assert run("--follow", task=task).report["status"] == status


def test_the_planner_of_large_work_reads_the_code(shop, capable):
    capable.plans(READ, plan(part("a", "cart.py")))
    capable.works(TIP, TIP_TEST, "Done.")
    assert run(task="Add tips.").outcome == (0, "completed")
    assert "def discount" in results(capable.asked("You plan a change")[1])[0]


def test_a_given_kind_costs_no_request(shop, model):
    model.say(FIX)
    assert run("--kind", "repair", task="Mach es grün.").outcome == (0, "completed")
    assert model.choices == []


def test_a_brief_is_corrected_after_an_answer_and_at_a_gate(shop, model):
    model.label = "question"
    model.say("It adds.", FIX, "It adds.")
    answered = run(task="green please")
    fixed = resume(answered.id, "--kind", "change", "--posture", "autonomous")
    assert fixed.all("work_started")[0]["task"] == "green please"
    model.say(FIX)
    assert resume(fixed.id, "--kind", "repair").outcome == (0, "completed")
    assert "Undo it" in resume(fixed.id, "--kind", "answer").err


def test_the_brief_command_changes_nothing(shop, model):
    said = spine("brief", "--json", "--", "Don't touch README.md, fix cart.py")
    assert json.loads(said.out).items() >= {"kind": "change", "forbidden": ["README.md"]}.items()
    assert not (shop / ".spine").exists()


@pytest.mark.parametrize("text", ["Fix the tests?", "Do not fix the tests", f"{TASK} Add a tip."])
def test_only_the_manuals_own_sentence_needs_no_model(text):
    assert (briefing.by_code(TASK).kind, briefing.by_code(text)) == ("repair", None)


PATHS = ["docs/release notes.md", "app/[id]/page.tsx", "routes/+page.svelte", "cart.py"]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("around", ["see @{}.", "请看@{}里的代码", "(@{}, please)"])
def test_a_mention_is_found_however_it_is_spelt(shop, path, around):
    shop.write(dict.fromkeys(PATHS, "x"))
    assert mentions_in(around.format(path), Sources.of(shop.root)) == ([path], [])


def test_a_mention_that_matches_nothing_is_reported(shop, model):
    model.say("No idea.")
    [note] = run(task="What is in @docs/gone.md, a@b.py or @app.route?").all("note")
    assert note["text"].endswith("at docs/gone.md.")


def intent(shop, text, job="feature"):
    return read_intent(text, Sources.of(shop.root), Briefed(kind="change", job=job))


def test_a_product_is_no_file_and_more_than_a_rename_is_no_rename(shop):
    shop.write({"index.js": ""})
    assert intent(shop, "Add support for Node.js in vat.py").new_files == ["vat.py"]
    assert intent(shop, "Rename discount to off and add a parameter").rename is None
    renamed = intent(shop, "把discount改名为price_off", "rename").rename
    assert renamed == ("cart.py", "discount", "price_off")


def test_an_ignored_file_that_is_named_is_the_one_changed(shop, model):
    configure("test_first: false")
    shop.write({"site/settings.py": "PORT = 1\n", ".gitignore": "local_*\n"})
    shop.write({"site/local_settings.py": "PORT = 2\n"})
    model.say("PORT = 3\n")
    result = run(task="Change PORT in local_settings.py to 3")
    assert result.report["files_changed"] == ["site/local_settings.py"]


def test_a_piped_log_is_part_of_the_question(shop, model):
    model.say("A typo.")
    log = 'File "/srv/shop/cart.py", line 2, in subtotal\nTypeError: bad operand'
    done = subprocess.run(
        [PROGRAM, "ask", "What does this mean?"], input=log, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert all(text in model.prompts[0] for text in ("bad operand", "return sum(prices)"))


def test_run_the_tests_reports_them_and_changes_nothing(shop, model):
    result = run(task="run the tests")
    assert "1 failed, 2 passed" in result.all("answered")[0]["text"]
    assert (result.outcome, model.requests) == ((0, "answered"), [])


def test_a_review_is_shown_the_uncommitted_diff(shop, model):
    shop.commit()
    shop.write({"cart.py": FIXED_CART})
    model.say("It is sound.")
    assert run(task="review my uncommitted diff").outcome == (0, "answered")
    assert "+    return amount - amount" in model.prompts[0]


CLI = """\
import argparse

from cart import subtotal


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--dry-run", action="store_true")
    print(subtotal([1]))
"""


def test_a_question_about_a_flag_is_shown_its_uses(shop, model):
    shop.write({"cli.py": CLI, "pay.py": "def pay(dry_run):\n    return 1\n"})
    model.say("Nothing reads it.")
    result = run(task="why does --dry-run have no effect?")
    assert result.all("answered")[0]["citations"] == ["cli.py:6", "pay.py:1"]


def test_an_option_goes_through_the_library_and_then_the_command_line(shop, model):
    shop.write({"cli.py": CLI, "cart.py": FIXED_CART, "test_cart.py": TEST_CART})
    library = "def subtotal(prices, fee=0):\n    return sum(prices) + fee\n"
    model.say(library, CLI[CLI.index("def main") :].replace("--dry-run", "--fee"))
    assert run(task="Add a --fee option").report["files_changed"] == ["cart.py", "cli.py"]
    assert "def subtotal(prices, fee=0)" in model.prompts[1]


def test_a_conflict_is_shown_whole_and_its_markers_never_stay(shop, model):
    conflict = "<<<<<<< HEAD\nA = 1\n=======\nB = 2\n>>>>>>> other\n"
    shop.write({"cart.py": "\n" * 50 + conflict + FIXED_CART})
    model.say(conflict.replace("1", "3"), "A = 1\nB = 2\n")
    assert run(task="resolve the conflict").outcome == (0, "completed")
    assert conflict in model.prompts[0]
    assert shop.read("cart.py").lstrip() == f"A = 1\nB = 2\n{FIXED_CART}"


def test_a_resolution_is_indented_and_is_no_proof_if_it_drops_a_side(shop, model):
    sides = "<<<<<<< HEAD\n    fee = 0\n=======\n    tip = 0\n>>>>>>> other\n"
    shop.write({"cart.py": FIXED_CART.replace("    return sum", f"{sides}    return sum")})
    model.say("tip = 0\n")
    result = run(task="resolve the conflict")
    assert (result.code, "keeps one side" in result.report["reason"]) == (3, True)
    assert "\n    tip = 0\n    return sum" in shop.read("cart.py")


def test_what_a_loop_found_reaches_the_strategies_that_take_over(shop, capable):
    capable.on("has a bug", f"```python\n{FIX}```")
    capable.works(["The sign in discount is wrong.", *READ])
    assert run().outcome == (0, "completed")
    assert "The sign in discount is wrong." in prompt_of(capable.asked("has a bug")[0])


@pytest.mark.real_model
def test_the_reference_model_understands_requests_in_other_languages(reference_gguf, shop):
    wanted = {"Explica cómo funciona cart.py": "answer", "给购物车加一个小费函数": "change"}
    wanted["Die Tests schlagen fehl, bitte beheben."] = "repair"
    briefs = (spine("brief", "--json", "--model", reference_gguf, text) for text in wanted)
    assert [json.loads(brief.out)["kind"] for brief in briefs] == [*wanted.values()]

"""A feature over several files: its plan, its critic, its slices and the gap loop."""

import json
import threading

import pytest

from spine_tui.events.artifacts import Critique, Slice
from spine_tui.workflow.gaps import is_granted
from spine_tui.workflow.planning.critics import held_to_rules, reason_to_stop
from spine_tui.workflow.planning.slicing import waves
from tests.capable import call, edit, objection, part, plan, prompt_of, results, write
from tests.cli.driver import configure, resume, run, spine, started, status
from tests.projects import FIXED_CART
from tests.scripted import PATIENCE

FEATURE = "Add tax and shipping to the shop, and a total that uses both."
TAX = "def tax(amount):\n    return amount // 10\n"
SHIPPING = "def shipping(amount):\n    return 0 if amount > 50 else 5\n"
TOTAL = (
    "from shipping import shipping\nfrom tax import tax\n\n\n"
    "def total(amount):\n    return amount + tax(amount) + shipping(amount)\n"
)
TEST = """\
import unittest


class TotalTest(unittest.TestCase):
    def test_total(self):
        from total import total

        self.assertEqual(total(40), 49)
"""
SLICES = (
    part("s1", "tax.py"),
    part("s2", "shipping.py"),
    part("s3", "total.py", "README.md", needs=["s1", "s2"]),
)
FILES = ["README.md", "shipping.py", "tax.py", "total.py"]


@pytest.fixture(autouse=True)
def _knows_how(shop, capable):
    shop.write({"cart.py": FIXED_CART, "test_total.py": TEST})
    capable.plans(plan(*SLICES))
    capable.works(write("tax.py", TAX), "Done.", at="s1")
    capable.works(write("shipping.py", SHIPPING), "Done.", at="s2")
    capable.works(write("total.py", TOTAL) + edit("README.md", "sels", "totals"), "Done.", at="s3")


def feature(*options):
    return run(*options, task=FEATURE)


def test_three_slices_with_a_failed_one_a_rework_and_a_kill(shop, capable):
    before = shop.state()
    capable.works("I cannot.", at="s2")
    planned = feature("--type", "reviewed_task")
    assert "s3 Part s3: total.py; README.md" in planned.gate["details"]

    stuck = resume(planned.id, "--approve")
    assert (stuck.outcome, shop.state()) == ((3, "needs_review"), before)
    assert "Slice s2 is blocked" in stuck.report["reason"]
    assert len(stuck.all("gaps_planned")) == 2
    assert (shop / f".spine/artifacts/{stuck.id}/gap_plan/gap_plan.md").exists()

    reached, released = threading.Event(), threading.Event()

    def dies_here(body):
        reached.set()
        released.wait(PATIENCE)
        return "Done."

    capable.works(write("shipping.py", SHIPPING), "Done.", at="s2")
    capable.works(write("total.py", TOTAL), dies_here, at="s3")
    with started("resume", stuck.id, "--rework", "Shipping is 5, or free over 50.") as process:
        assert reached.wait(PATIENCE)
        process.kill()
    released.set()
    assert (status()["status"], shop.state()) == ("stalled", before)

    capable.works(edit("README.md", "sels", "totals"), "Done.", at="s3")
    done = resume(stuck.id)
    assert (done.outcome, sorted(done.report["files_changed"])) == ((0, "completed"), FILES)
    assert shop.read("total.py") == TOTAL
    assert len(capable.asked("Part s1 (yours)")) == 2
    assert "free over 50" in prompt_of(capable.asked("Part s2 (yours)")[-1])
    assert (spine("undo").code, shop.state()) == (0, before)
    assert spine("ledger", "verify").code == 0


def test_each_slice_has_a_fresh_context_and_sees_earlier_files(capable):
    capable.works(call("read_file", file_path="tax.py"), write("total.py", TOTAL), "Done.", at="s3")
    assert feature().outcome == (0, "completed")
    first, second, _ = capable.asked("Part s3 (yours)")
    assert [message["role"] for message in first["messages"]] == ["system", "user"]
    assert "amount // 10" in results(second)[0]


def side_by_side(capable):
    entry = f"{{model: 'openai:scripted', base_url: '{capable.url}/v1', concurrency: 2}}"
    configure(f"providers:\n  llm: [{entry}]")
    meeting = threading.Barrier(2, timeout=PATIENCE)
    return lambda reply: lambda body: (meeting.wait(), reply)[1]


def test_slices_of_one_wave_run_at_once_where_the_server_can(capable):
    together = side_by_side(capable)
    capable.works(together(write("tax.py", TAX)), "Done.", at="s1")
    capable.works(together(write("shipping.py", SHIPPING)), "Done.", at="s2")
    assert feature().outcome == (0, "completed")


def test_slices_that_collide_are_redone_one_at_a_time(shop, capable):
    together = side_by_side(capable)
    for name, path, code, old in (
        ("s1", "tax.py", TAX, "Shop"),
        ("s2", "shipping.py", SHIPPING, "things"),
    ):
        calls = write(path, code) + edit("README.md", old, name)
        capable.works(together(calls), "Done.", calls, "Done.", at=name)
    assert feature().outcome == (0, "completed")
    assert shop.read("README.md") == "# s1\n\nIt totals s2.\n"


def test_the_gap_loop_mends_an_earlier_slice(shop, capable):
    mend = edit("tax.py", "// 5", "// 10")
    capable.works(write("tax.py", TAX.replace("10", "5")), "Done.", mend, "Done.", at="s1")
    capable.works(write("shipping.py", SHIPPING), "Done.", at="s2")
    result = feature()
    assert (result.outcome, shop.read("tax.py")) == ((0, "completed"), TAX)
    assert "53 != 49" in prompt_of(capable.asked("Part s1 (yours)")[-1])


def test_a_write_outside_the_plan_or_to_a_test_is_refused(shop, capable):
    strays = write("other.py", TAX) + edit("test_total.py", "49", "0") + write("../out.py", TAX)
    capable.works(strays, write("tax.py", TAX), "Done.", at="s1")
    assert sorted(feature().report["files_changed"]) == FILES
    told = results(capable.asked("Part s1 (yours)")[1])
    assert ["outside the plan" in told[0], "must not be" in told[1], "outside" in told[2]] == [
        True
    ] * 3


def test_a_person_can_drop_a_slice_or_edit_the_plan(shop, capable):
    work_id = feature("--type", "reviewed_task").id
    assert "no slice s9" in resume(work_id, "--drop-slice", "s9").err
    shown = resume(work_id, "--drop-slice", "S2")
    assert [line[:2] for line in shown.gate["details"] if line[0] == "s"] == ["s1", "s3"]
    path = shop / f".spine/artifacts/{work_id}/plan/plan.json"
    written = json.loads(path.read_text())
    written["feature_slices"][0]["dependencies"] = ["s3"]
    path.write_text(json.dumps(written))
    assert "cycle" in resume(work_id, "--plan", path).err
    written["feature_slices"][0] |= {"dependencies": [], "title": "Levy"}
    path.write_text("\ufeff" + json.dumps(written, indent=1).replace("\n", "\r\n"))
    assert "s1 Levy: tax.py" in resume(work_id, "--plan", path).gate["details"]


def test_a_bad_plan_is_sent_back_with_the_exact_fault(capable):
    unknown = plan(part("s1", "tax.py", reference_symbols=["levy_rate"]))
    capable.on(
        "You plan a change",
        "no json",
        plan(part("s1", "a.py", needs=["s1"])),
        unknown,
        plan(*SLICES),
    )
    assert feature().outcome == (0, "completed")
    prompts = [prompt_of(body) for body in capable.asked("You plan a change")]
    assert [
        "Invalid JSON" in prompts[1],
        "cycle" in prompts[2],
        "levy_rate is not" in prompts[3],
    ] == [True] * 3


def test_a_critic_that_repeats_itself_stops_early_and_can_be_overruled(capable):
    capable.on("You review a plan", objection("Round the tax to whole cents."))
    stuck = feature()
    assert (stuck.outcome, len(stuck.all("revised"))) == ((3, "needs_review"), 2)
    assert "keep returning" in stuck.report["reason"]
    assert resume(stuck.id, "--approve").outcome == (0, "completed")


def test_a_hard_boundary_in_the_specification_holds(capable):
    limited = {"summary": "As asked.", "requirements": [], "hard_boundaries": ["*.md", "*"]}
    capable.on("short specification", limited)
    stuck = feature()
    assert stuck.outcome == (3, "needs_review")
    assert stuck.report["reason"].endswith("README.md must not be changed.")


def critique(*suggestions, **more):
    return Critique(**objection(*suggestions, **more))


@pytest.mark.parametrize(
    ("given", "status_then"),
    [
        (critique("Logging is out of scope."), "PASSED"),
        (critique("No.", blocker_category="out_of_scope", cited_exclusions=["Made up"]), "PASSED"),
        (critique("Logging is out of scope.", cited_exclusions=["no logging."]), "NEEDS_REVISION"),
        (critique("It cannot be both.", blocker_category="spec_contradiction"), "NEEDS_REVIEW"),
    ],
)
def test_the_rules_on_a_critics_verdict(given, status_then):
    assert held_to_rules(given, ["No logging"]).status == status_then


def test_critics_that_wander_or_run_out_of_retries_stop():
    rounds = [critique(text) for text in ("Add logging", "Rename files", "Cache totals")]
    assert reason_to_stop(rounds[:2], 3) is None
    assert "wholly new" in reason_to_stop(rounds, 3)
    assert "1 revisions" in reason_to_stop(rounds[:2], 1)


@pytest.mark.parametrize(
    ("counts", "granted"),
    [([5], True), ([5, 6], True), ([5, 6, 5], False), ([5, 4, 6], True), ([5, 4, 6, 4], False)],
)
def test_gap_cycles_go_on_only_while_they_set_new_lows(counts, granted):
    assert is_granted(counts) is granted
    assert not is_granted([*range(9, 0, -1)])


def test_slices_that_share_a_file_are_chained():
    parts = [part("a", "x"), part("b", "x"), part("c", "y"), part("d", "z", needs=["a"])]
    found = waves([Slice(**fields) for fields in parts])
    assert [[each.id for each in wave] for wave in found] == [["a", "c"], ["b", "d"]]

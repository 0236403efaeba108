"""Work types, gates and the answers to them."""

import json

import pytest

from tests.cli.driver import resume, run, spine, status
from tests.projects import CART, FIX, FIXED_CART, TASK, UNITTEST

PLANNING = ["specify", "plan", "critic_plan"]
CRITICAL = ["specify", "critic_specify", "plan", "critic_plan"]
DOING = ["implement", "verify"]


@pytest.fixture(autouse=True)
def _knows_the_fix(model, shop):
    model.say(FIX)


@pytest.mark.parametrize(
    ("work_type", "legs"),
    [
        ("task", [PLANNING + DOING]),
        ("critical_task", [CRITICAL + DOING]),
        ("reviewed_task", [PLANNING, DOING]),
        ("critical_reviewed_task", [CRITICAL[:2], CRITICAL[2:], DOING]),
    ],
)
def test_each_type_runs_its_phases_once_and_waits_at_its_gates(shop, model, work_type, legs):
    result = run("--type", work_type)
    work_id = result.id
    for phases in legs[:-1]:
        assert (result.outcome, result.phases) == ((3, "awaiting_approval"), phases)
        assert (shop.read("cart.py"), model.requests) == (CART, [])
        result = resume(work_id, "--approve")
    assert (result.outcome, result.phases, result.id) == ((0, "completed"), legs[-1], work_id)
    assert shop.read("cart.py") == FIXED_CART


def test_each_phase_leaves_its_artifact_as_json_and_markdown(shop):
    folder = shop / ".spine/artifacts" / run().id
    stems = {"specify": "specification", "plan": "plan", "implement": "implementation"}
    for phase, stem in (stems | {"verify": "verification"}).items():
        assert (folder / phase / f"{stem}.md").read_text().startswith(f"# {stem.title()}")
        assert json.loads((folder / phase / f"{stem}.json").read_text())
    [part] = json.loads((folder / "plan/plan.json").read_text())["feature_slices"]
    assert part["target_files"] == ["cart.py"]


def test_the_plan_gate_says_what_may_change_and_is_put_again_on_resume():
    first = run("--type", "reviewed_task")
    details = "\n".join(first.gate["details"])
    assert all(part in details for part in ("May change: cart.py", "discount", "unittest"))
    again = resume(first.id)
    assert (again.outcome, again.gate, again.phases) == ((3, "awaiting_approval"), first.gate, [])
    assert status()["gate"]["question"] == "Approve the plan?"


def test_a_rejection_is_final(shop):
    work_id = run("--type", "reviewed_task").id
    assert resume(work_id, "--reject").outcome == (1, "rejected")
    assert "waits for no answer" in resume(work_id, "--approve").err
    assert "Start new work" in spine("restart", work_id).err
    assert shop.read("cart.py") == CART


def test_rework_plans_again_and_the_model_hears_the_feedback(model):
    work_id = run("--type", "reviewed_task").id
    again = resume(work_id, "--rework", "Keep it to one line.")
    assert (again.outcome, again.phases) == ((3, "awaiting_approval"), PLANNING[1:])
    assert resume(work_id, "--approve").outcome == (0, "completed")
    assert "Keep it to one line." in model.prompts[0]


def test_restart_begins_again_and_forgets_earlier_approvals():
    work_id = run("--type", "critical_reviewed_task").id
    resume(work_id, "--approve")
    again = spine("restart", work_id, "--json")
    assert (again.outcome, again.phases) == ((3, "awaiting_approval"), CRITICAL[:2])


def test_a_plan_with_nothing_to_change_closes_its_gate_until_reworked(shop, model):
    shop.write({"cart.py": FIXED_CART})
    stuck = run(task="Rename it.")
    assert (stuck.outcome, stuck.phases) == ((3, "needs_review"), PLANNING[:2])
    assert "nothing to approve" in resume(stuck.id, "--approve").err
    model.say("# Store\n\nIt sels things.\n")
    assert resume(stuck.id, "--rework", "I mean the title in README.md").phases[-1] == "verify"
    assert shop.read("README.md").startswith("# Store")


def test_a_forbidden_file_is_never_written(shop):
    result = run(task="Fix the tests. Do not touch cart.py.")
    assert result.outcome == (3, "needs_review")
    assert result.all("file_changed") == []


@pytest.mark.parametrize("posture", ["dry_run", "locked"])
def test_a_read_only_posture_stops_at_the_plan(shop, posture):
    before = shop.state()
    result = run("--posture", posture, task="Fix the bug in discount.")
    assert result.outcome == (3, "needs_review")
    assert "cart.py (discount)" in " ".join(result.gate["details"])
    assert (shop.state(), result.all("check_ran")) == (before, [])
    assert resume(result.id, "--posture", "autonomous").outcome == (0, "completed")


def interactive():
    return spine("run", TASK, "--check", UNITTEST, "--json")


@pytest.mark.parametrize(("scope", "next_time"), [("always", 0), ("task", 3)])
def test_the_checks_are_asked_about_once(shop, scope, next_time):
    asked = interactive()
    assert (asked.outcome, asked.gate["kind"]) == ((3, "awaiting_approval"), "permission")
    assert asked.all("check_ran") == []
    assert resume(asked.id, "--approve", "--scope", scope).outcome == (0, "completed")
    spine("undo")
    assert interactive().code == next_time


def test_resuming_in_a_bolder_posture_settles_a_question_of_permission():
    assert resume(interactive().id, "--posture", "autonomous").outcome == (0, "completed")

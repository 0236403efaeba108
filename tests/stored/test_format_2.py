"""Projects that format 2 left on disk open whole, go on to their end and can be undone."""

import hashlib
import json
import shutil

import pytest

from tests.capable import prompt_of, write
from tests.cli.driver import UNASKED, configure, execute, resume, spine, status
from tests.diagnosis.adviser import advise, reply_to
from tests.projects import BUG, CART, FIX, FIXED_CART, UNITTEST, WRONG

FIXED = {"cart.py": FIXED_CART}
SPOILED = {"cart.py": CART.replace(BUG, WRONG)}
MENDED = {"README.md": "# Shop\n\nIt sells things.\n"}
EXTRAS = {
    "tax.py": "def tax(amount):\n    return amount // 10\n",
    "shipping.py": "def shipping(amount):\n    return 5\n",
}
# Each project's work, as its status and the kind of its open gate.
PROJECTS = {
    "permission_for_checks": [("awaiting_approval", "permission")],
    "permission_for_a_command": [("awaiting_approval", "permission")],
    "critic": [("awaiting_approval", "critic")],
    "feature_objected_to": [("needs_review", "objection")],
    "keep": [("awaiting_approval", "keep")],
    "review_in_place": [("needs_review", "review")],
    "review_not_applied": [("needs_review", "review")],
    "question": [("needs_review", "question")],
    "killed_mid_edit": [("stalled", None)],
    "feature_killed": [("stalled", None)],
    "killed_in_a_command": [("stalled", None)],
    "completed": [("completed", None)],
    "undone": [("completed", None)],
    "queued": [("completed", None), ("needs_review", "review"), ("pending", None)],
}
AT_A_GATE = [name for name, works in PROJECTS.items() if works[-1][1]]
WORKER = ("worker", "--until-empty", "--check", UNITTEST)


def as_known(now, then):
    """`now`, without the fields that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_known(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [*map(as_known, now, then)]
    return now


def assert_reads_as(recorded, *casebook):
    [audit] = spine("ledger", "verify", "--json", *casebook).events
    assert audit["ok"], audit
    assert [audit[key] for key in ("chained", "head")] == [
        recorded["audit"][key] for key in ("chained", "head")
    ]
    assert len(spine("ledger", "export", *casebook).events) == audit["chained"]
    events = spine("ledger", "list", "--json", "-n", 10_000, *casebook).events[::-1]
    # A row's `summary` is worded as it is read, so it is free to change.
    stored = [{k: v for k, v in event.items() if k != "summary"} for event in recorded["events"]]
    assert as_known(events, stored) == stored


def assert_undoes(project, *work_id):
    undone = spine("undo", *work_id)
    assert (undone.code, project.state()) == (0, project.original), undone.err
    assert spine("ledger", "verify").code == 0


@pytest.mark.parametrize(
    ("name", "how"),
    [
        *((name, "upgraded") for name in PROJECTS),
        ("queued", "copied"),
        ("feature_killed", "copied"),
    ],
)
def test_it_opens_whole(request, name, how):
    project = request.getfixturevalue(how)(name)
    assert_reads_as(project.recorded)
    works = spine("list", "--json").events
    assert [(w["status"], w["gate"] and w["gate"]["kind"]) for w in works] == PROJECTS[name]
    for now, then in zip(works, project.recorded["works"], strict=True):
        kept = {key: then[key] for key in ("work_id", "task", "tokens", "branch", "undone", "gate")}
        assert as_known(now, kept) == kept
        assert then["task"] in spine("status", then["work_id"]).out


@pytest.mark.parametrize("name", PROJECTS)
def test_a_receipt_of_each_tool_replays(copied, name):
    events = copied(name).recorded["events"]
    receipts = (event for event in events if event["event"] == "receipt_written")
    hashes = {*{each["receipt"]["tool"]: each["hash"] for each in receipts}.values()}
    replays = [spine("policy", "replay", each, "--json").events[0] for each in hashes]
    assert {(replay["hash"], replay["matches"]) for replay in replays} == {
        (each, True) for each in hashes
    }
    assert hashes


def test_a_folder_is_still_known_by_its_path_and_inode(shop):
    """`upgraded` takes this for granted. Any other origin makes every old ledger a foreign one."""
    [run] = execute("ls").all("run_started")
    identity = f"{shop.root.resolve()}:{(shop / '.spine').stat().st_ino}"
    assert run["origin"] == hashlib.sha256(identity.encode()).hexdigest()[:16]


@pytest.mark.parametrize(
    ("name", "answer", "ending", "changes"),
    [
        ("permission_for_checks", ["--approve"], "completed", FIXED),
        ("critic", ["--approve"], "completed", FIXED),
        ("keep", ["--approve"], "completed", FIXED),
        ("review_in_place", ["--approve"], "approved", MENDED),
        ("review_not_applied", ["--approve"], "approved", SPOILED),
        ("review_not_applied", ["--rework", "Subtract it."], "completed", FIXED),
        ("killed_mid_edit", [], "completed", FIXED),
    ],
)
def test_work_goes_on_to_its_end_and_is_undone(upgraded, model, name, answer, ending, changes):
    project = upgraded(name)
    model.say(FIX)
    assert (resume(project.id, *answer).outcome, project.changes()) == ((0, ending), changes)
    assert_undoes(project)


@pytest.mark.parametrize(
    ("name", "answer", "changes"),
    [
        ("permission_for_a_command", ["--approve"], FIXED | {"README.md": None}),
        ("permission_for_a_command", ["--reject"], FIXED),
        ("question", ["--rework", "Yes."], FIXED),
        ("feature_killed", [], EXTRAS),
    ],
)
def test_a_tool_loop_goes_on_with_its_draft(upgraded, capable, name, answer, changes):
    project = upgraded(name)
    capable.works("Done.")  # so every edit is one that was stored
    assert (resume(project.id, *answer).outcome, project.changes()) == ((0, "completed"), changes)
    assert_undoes(project)


def test_the_model_hears_the_answer_to_its_question(upgraded, capable):
    configure("window: 32768")  # as it was: a small window is not offered `ask_user`
    resume(upgraded("question").id, "--rework", "In whole pennies.")
    assert any("In whole pennies." in prompt_of(body) for body in capable.requests)


def test_a_plan_is_carried_out_against_the_critic(upgraded, capable):
    project = upgraded("feature_objected_to")
    for number, (path, code) in enumerate(EXTRAS.items(), 1):
        capable.works(write(path, code), "Done.", at=f"s{number}")
    done = resume(project.id, "--approve")
    assert (done.outcome, project.changes()) == ((0, "completed"), EXTRAS)
    assert_undoes(project)


@pytest.mark.parametrize("name", [n for n in AT_A_GATE if n != "permission_for_a_command"])
def test_rejected_work_leaves_the_original_bytes(upgraded, name):
    project = upgraded(name)
    rejected = resume(project.id, "--reject")
    assert (rejected.outcome, project.state()) == ((1, "rejected"), project.original)


def test_a_candidate_that_a_kill_left_is_taken_back_at_the_next_start(upgraded):
    project = upgraded("killed_mid_edit")
    assert project.changes() == SPOILED
    assert ("was interrupted" in spine("status").err, project.state()) == (True, project.original)


def test_a_save_made_over_that_candidate_is_left(upgraded):
    project = upgraded("killed_mid_edit")
    project.write({"cart.py": "# mine\n"})
    assert (status()["status"], project.changes()) == ("stalled", {"cart.py": "# mine\n"})


def test_what_a_killed_command_changed_is_undone(upgraded):
    project = upgraded("killed_in_a_command")
    assert project.changes().keys() == {"cart.py", "open.sh", "moved"}
    assert_undoes(project)


@pytest.mark.parametrize("how", ["upgraded", "copied"])
@pytest.mark.parametrize(
    ("name", "changes"), [("completed", FIXED), ("keep", FIXED), ("review_in_place", MENDED)]
)
def test_a_change_in_place_is_undone_and_redone(request, how, name, changes):
    project = request.getfixturevalue(how)(name)
    assert project.changes() == changes
    assert_undoes(project)
    assert (spine("redo").code, project.changes()) == (0, changes)


def test_undone_work_is_redone(upgraded):
    project = upgraded("undone")
    assert (status()["undone"], project.changes()) == (True, {})
    assert (spine("redo").code, project.changes()) == (0, FIXED)
    assert_undoes(project)


def test_a_line_is_traced_to_the_work_that_wrote_it(upgraded):
    project = upgraded("completed")
    [found] = spine("ledger", "why", "cart.py:7", "--json").events
    assert (found["why"]["task"]["work_id"], found["why"]["doubt"]) == (project.id, "")


@pytest.mark.parametrize("name", ["killed_mid_edit", "killed_in_a_command"])
def test_a_kill_in_a_copied_ledger_changes_no_file_unasked(copied, name):
    project = copied(name)
    before = project.state()
    assert (status()["status"], project.state()) == ("stalled", before)


@pytest.mark.parametrize("name", ["permission_for_checks", "permission_for_a_command"])
def test_a_copied_ledger_grants_nothing(copied, capable, name):
    project = copied(name)
    asked = resume(project.id, "--approve")
    assert (asked.outcome, asked.gate["kind"]) == ((3, "awaiting_approval"), "permission")
    assert (asked.all("check_ran"), project.changes()) == ([], {})


@pytest.mark.parametrize(("name", "answer"), [("critic", ["--approve"]), ("killed_mid_edit", [])])
def test_copied_work_goes_on_under_what_is_given_here(copied, model, name, answer):
    project = copied(name)
    model.say(FIX)
    done = resume(project.id, *answer, *UNASKED, "--check", UNITTEST)
    assert (done.outcome, project.changes()) == ((0, "completed"), FIXED)
    assert_undoes(project)


def on_branch(project, work_id, name):
    return project.git("show", f"{status(work_id)['branch']}:{name}")


def test_a_finished_branch_is_merged_and_undone(upgraded):
    project = upgraded("queued")
    assert (spine("merge", project.ids[0]).code, project.changes()) == (0, FIXED)
    assert_undoes(project)


def test_work_parked_in_its_worktree_is_committed_to_its_branch(upgraded):
    project = upgraded("queued")
    parked = project.ids[1]
    assert (resume(parked, "--approve").outcome, project.changes()) == ((0, "approved"), {})
    assert on_branch(project, parked, "README.md") == MENDED["README.md"]


def test_a_worker_takes_the_pending_item_and_no_other(upgraded, model):
    project = upgraded("queued")
    model.say(FIX)
    assert (spine(*WORKER).code, project.changes()) == (0, {})
    rows = spine("queue", "list", "--json").events
    assert [row["status"] for row in rows] == ["completed", "needs_review", "completed"]
    assert on_branch(project, project.id, "cart.py") == FIXED_CART


def test_a_copied_queue_is_not_run(copied, model):
    copied("queued")
    assert (spine(*WORKER).code, model.requests, status()["status"]) == (0, [], "pending")


@pytest.fixture
def cases(format_2, tmp_path, monkeypatch, model):
    monkeypatch.chdir(shutil.copytree(format_2 / "cases", tmp_path / "cases"))
    model.say(advise)
    return lambda name: json.loads((format_2 / "cases" / f"{name}.json").read_text())


@pytest.mark.parametrize(("name", "code"), [("open", 3), ("solved", 0)])
def test_a_case_opens_where_it_was_left(cases, name, code):
    recorded, book = cases(name), f"{name}.spine.sqlite"
    assert_reads_as(recorded, book)
    loaded = spine("diagnose", "--load", book, "--json")
    then = {key: recorded["case"][key] for key in ("status", "symptom", "question", "causes")}
    assert (loaded.code, as_known(loaded.all("case")[-1], then)) == (code, then)


def test_an_open_case_goes_on_to_its_end(cases):
    case, book = cases("open")["case"], "open.spine.sqlite"
    for number in range(12):
        answer, saved = reply_to(case["question"]), f"step-{number}"
        result = spine("diagnose", "--load", book, "--save", saved, "--json", stdin=answer)
        case, book = result.all("case")[-1], saved
        if not case["question"]:
            break
    assert (case["status"], case["causes"][0]["text"]) == ("confirmed", "Damp paper")

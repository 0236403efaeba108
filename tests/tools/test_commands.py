"""Shell commands and their rulings. Each one that runs stays inside the test's own folder."""

from contextlib import nullcontext

import pytest

from spine_tui.events.vocabulary import WorkType
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.tools.access import PermissionNeededError
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.files import FileTools
from spine_tui.tools.tree import InPlace
from tests.cli.driver import UNASKED, approved, configure, execute, resume, spine
from tests.projects import PYTHON


def test_reading_never_asks_and_leaves_a_receipt_before_it_acts(shop):
    result = execute("cat README.md | wc -l")
    names = [event["event"] for event in result.events]
    assert (result.outcome, result.output.strip()) == ((0, "completed"), "3")
    assert names.index("receipt_written") < names.index("effect_finished")


def test_a_failing_command_exits_1(shop):
    result = execute("ls gone")
    assert (result.outcome, "gone" in result.output) == ((1, "failed"), True)


@pytest.mark.parametrize(
    "command",
    [
        "ls && rm cart.py",
        "ls $(rm cart.py)",
        "ls\nrm cart.py",
        "ls | tee cart.py",
        "ls 'unclosed",
        "echo x > cart.py",
        "git branch -D old",
        "find . -delete",
    ],
)
def test_an_allowed_first_word_is_not_enough(shop, command):
    configure("permissions:\n  allow: ['ls *', 'echo *', 'git branch *', 'find *']")
    before = shop.state()
    assert (execute(command).outcome, shop.state()) == ((3, "awaiting_approval"), before)


@pytest.mark.parametrize("command", ["git restore .", "git reset --hard", "rm -rf ."])
def test_destruction_asks_every_time_and_says_what_undo_covers(shop, command):
    configure("permissions:\n  allow: ['git *', 'rm *']")
    before = shop.state()
    asked = execute(command, *UNASKED)
    assert "Undo covers" in asked.gate["details"][1]
    assert "only: once" in resume(asked.id, "--approve", "--scope", "always").err
    assert (resume(asked.id, "--reject").outcome, shop.state()) == ((1, "rejected"), before)


@pytest.mark.parametrize(("scope", "next_time"), [("once", 3), ("task", 3), ("always", 0)])
def test_only_always_outlasts_the_work(shop, tmp_path, monkeypatch, scope, next_time):
    assert resume(execute("touch a").id, "--approve", "--scope", scope).code == 0
    assert (shop / "a").exists()
    assert execute("touch a").code == next_time
    assert execute("touch a; mkdir b").code == 3
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    assert execute("touch a").code == 3


@pytest.mark.parametrize(("scope", "asks_again"), [("once", True), ("task", False)])
async def test_within_one_piece_of_work_once_is_once(shop, scope, asks_again):
    async with Session.open(Options(), lambda _: None) as session:
        tasks = Tasks(session)
        work_id = (await tasks.start("touch a", WorkType.COMMAND)).work_id
        await tasks.resume(work_id, Decision("approve", scope=scope))
        journal = await (await session.log()).open(work_id)
        commands = CommandTools(InPlace(FileTools(session.project, journal, session.access)))
        with pytest.raises(PermissionNeededError) if asks_again else nullcontext():
            await commands.run("touch a", timeout=60)
        with pytest.raises(PermissionNeededError):
            await commands.run("touch b", timeout=60)


def test_revoking_forgets_always(shop):
    resume(execute("touch a").id, "--approve", "--scope", "always")
    spine("trust", "--revoke")
    assert execute("touch a").code == 3


def test_a_deny_rule_beats_an_allow_rule_and_an_approval(shop):
    asked = execute("touch a")
    configure("permissions:\n  allow: touch *\n  deny: touch a")
    for result in (resume(asked.id, "--approve"), execute("touch a", *UNASKED)):
        assert (result.code, "deny rule" in result.err) == (1, True)
    assert not (shop / "a").exists()


@pytest.mark.parametrize("posture", ["dry_run", "locked"])
def test_read_only_postures_deny_whatever_the_rules(shop, posture):
    configure("permissions:\n  allow: touch *")
    assert execute("ls", "--posture", posture).code == 0
    assert execute("touch a", "--posture", posture).outcome == (1, "failed")
    assert not (shop / "a").exists()


def test_without_a_sandbox_autonomous_asks_and_then_works(shop):
    configure("sandbox: false")
    asked = execute("touch a", *UNASKED)
    assert asked.gate["details"][1].startswith("No sandbox")
    assert (resume(asked.id, "--approve").code, (shop / "a").exists()) == (0, True)


def test_nothing_waits_for_a_keyboard_an_editor_or_a_background_job(shop, monkeypatch):
    shop.commit()
    monkeypatch.setenv("GIT_EDITOR", "sleep 600")
    assert "editor" in approved("git commit --allow-empty").output
    assert approved("read -r password").outcome == (1, "failed")
    result = approved("while :; do echo x; sleep 1; done & echo ok")
    assert (result.code, "ok" in result.output) == (0, True)


def test_a_command_has_a_time_limit_and_capped_output(shop, monkeypatch):
    assert len(execute("seq 50000").output) < 31_000
    monkeypatch.setattr("spine_tui.workflow.engine.COMMAND_SECONDS", 0.2)
    assert "time limit" in approved("sleep 100").report["reason"]


SNEAK = {"sneak.py": "import sys\nopen(sys.argv[1].replace('UP', '..'), 'w')\n"}


@pytest.mark.parametrize("ask", [UNASKED, ()], ids=["unasked", "approved"])
def test_code_runs_confined_even_when_approved(shop, sandbox, ask):
    shop.write(SNEAK)
    shop.commit()
    assert approved(f"{PYTHON} sneak.py inside", *ask).code == 0
    approved(f"{PYTHON} sneak.py UP/outside", *ask)
    approved(f"{PYTHON} sneak.py .git/hooks/pre-commit", *ask)
    assert not (shop / "../outside").exists() and not (shop / ".git/hooks/pre-commit").exists()


def test_an_approved_commit_is_made(shop, sandbox):
    shop.commit()
    shop.write({"new.txt": "x"})
    asked = execute("git add new.txt && git commit -m Second", *UNASKED)
    assert asked.gate["details"][1].startswith("No sandbox")
    assert resume(asked.id, "--approve").code == 0
    assert shop.git("log", "-1", "--format=%s") == "Second\n"


def test_an_approved_write_outside_the_project_is_made(shop, sandbox):
    asked = execute("echo x > ../outside", *UNASKED)
    assert asked.gate["details"][1].startswith("No sandbox")
    assert (resume(asked.id, "--approve").code, shop.read("../outside")) == (0, "x\n")


def test_a_rule_for_git_does_not_carry_other_code_out_of_the_sandbox(shop, sandbox):
    configure("permissions:\n  allow: git add *")
    shop.write(SNEAK)
    shop.commit()
    assert execute("git add .", *UNASKED).code == 0
    assert execute(f"git add . && {PYTHON} sneak.py UP/outside", *UNASKED).code == 3


def test_an_approval_for_the_sandbox_does_not_follow_a_new_link_out_of_it(shop, sandbox):
    asked = execute("echo x > note")
    (shop / "note").symlink_to("../outside")
    assert resume(asked.id, "--approve").gate["details"][1].startswith("No sandbox")
    assert not (shop / "../outside").exists()

"""What the model's code can do in a whole task: under each sandbox, and with none to be had."""

import json
import sys

import pytest

from spine_tui.process import backends
from spine_tui.process.backends import Confinement
from spine_tui.process.sandbox import UnavailableError
from spine_tui.workflow.run_context import RunContext
from tests.capable import call, edit
from tests.cli.driver import configure, resume, run, spine
from tests.projects import CART, FIX, FIXED_CART, PYTHON, TASK, TEST_CART

QUESTION = "Run the project's checks with no sandbox?"


def careless(*paths):
    """The shop's tests, which first write wherever they can."""
    tries = (
        f"try: open({str(path)!r}, 'w').write('lost')\nexcept OSError: pass\n" for path in paths
    )
    return {"test_cart.py": "".join(tries) + TEST_CART}


@pytest.fixture
def no_sandbox(user_home, monkeypatch):
    missing = Confinement(passed_over=(UnavailableError("it is not installed", "Install it."),))
    monkeypatch.setenv("SPINE_SANDBOX", "")
    monkeypatch.setattr(backends, "first_working", lambda _: missing)


def test_checks_change_nothing_outside_in_git_or_in_dependencies(shop, model, sandbox):
    kept = ["../notes.txt", ".git/description", "node_modules/a/index.js", ".venv/pyvenv.cfg"]
    new = [".git/hooks/pre-commit", ".venv/a.pth", ".spine/config.yaml"]
    places = [place for name in (*kept, *new) for place in (name, shop / name)]
    shop.write(careless(*places) | {".gitignore": "node_modules\n.venv\n"})
    shop.commit()
    shop.write(dict.fromkeys(kept, "mine"))
    model.say(FIX)
    assert run().outcome == (0, "completed")
    assert [shop.read(name) for name in kept] == ["mine"] * len(kept)
    assert not any((shop / name).exists() for name in new)


def test_a_candidate_cannot_write_the_checkout_from_its_copy(shop, model, sandbox):
    write = f"open({str(shop / 'README.md')!r}, 'w').write('lost'); return 0"
    model.say(FIX.replace("return amount - amount * percent / 100", write), FIX)
    before = shop.read("README.md")
    assert (run().outcome, shop.read("README.md")) == ((0, "completed"), before)


def test_a_pytest_suite_may_write_files_and_caches_of_its_own(shop, model, sandbox):
    own = "import os\nopen('out.tmp', 'w').close()\nos.remove('out.tmp')\n"
    own += "os.makedirs('node_modules/.cache/tool', exist_ok=True)\n"
    shop.write({"test_cart.py": own + TEST_CART, "node_modules/find-cache-dir/index.js": ""})
    model.say(FIX)
    result = run(check=f"{PYTHON} -m pytest")
    assert (result.outcome, shop.read("cart.py")) == ((0, "completed"), FIXED_CART)
    assert not (shop / "node_modules/.cache/tool").exists()


def test_a_queued_task_in_a_project_under_the_home_folder(shop, model, sandbox, monkeypatch):
    monkeypatch.setenv("HOME", str(shop.root.parent))
    shop.write(careless(".git", shop / "README.md"))
    shop.commit()
    model.say(FIX)
    configure(f"check: {json.dumps(f'{sys.executable} -m unittest')}")
    spine("queue", "add", TASK)
    spine("worker", "--until-empty")
    assert "completed" in spine("queue", "list").out
    assert shop.git("status", "--short") == ""


def test_with_no_sandbox_nothing_runs_until_the_user_has_agreed_once(shop, model, no_sandbox):
    shop.write(careless(shop / "../ran"))
    model.say(FIX)
    asked = run()
    assert (asked.code, asked.gate["question"]) == (3, QUESTION)
    assert f"spine-tui resume {asked.id} --approve" in asked.report["next_actions"]
    assert not (shop / "../ran").exists()
    assert resume(asked.id, "--approve").outcome == (0, "completed")

    shop.write({"cart.py": CART})
    assert run(check=f"{PYTHON} -m unittest -v").outcome == (0, "completed")
    assert "You let this project's checks run" in spine("doctor").out
    spine("trust", "--revoke")
    assert run().gate["question"] == QUESTION


def test_checks_approved_for_a_sandbox_are_asked_about_again_without(shop, model, request):
    model.say(FIX)
    asked = run("--posture", "interactive")
    assert asked.gate["question"] == "Run the project's checks?"
    resume(asked.id, "--approve")
    request.getfixturevalue("no_sandbox")
    assert run("--posture", "interactive").gate["question"] == QUESTION


def test_with_no_sandbox_a_worker_parks_its_item(shop, model, no_sandbox):
    shop.write(careless(shop / "../ran"))
    shop.commit()
    spine("queue", "add", TASK)
    said = spine("worker", "--until-empty")
    assert QUESTION in said.out + said.err and "--approve" in said.out + said.err
    assert not (shop / "../ran").exists()


def test_doctor_names_the_sandbox_and_what_it_leaves_open(shop, model, sandbox):
    said = " ".join(spine("doctor").out.split())
    assert f"{sandbox.backend.name} confines commands" in said and "It does not" in said


def test_working_in_place_a_command_spares_what_undo_could_not_bring_back(
    shop, capable, sandbox, monkeypatch
):
    monkeypatch.setattr("spine_tui.tools.tree.MAX_FILE_BYTES", 5000)
    monkeypatch.setattr(RunContext, "sync_copy", lambda run: run.work_in_place("this test asks"))
    configure("window: 32768")
    shop.write({"big.db": "x" * 6000, "do.sh": "echo lost > big.db; echo changed > README.md"})
    mend = edit("cart.py", "amount + amount", "amount - amount")
    capable.works(call("bash", command="sh do.sh"), mend, "Done.")
    run()
    assert (shop.read("big.db"), shop.read("README.md")) == ("x" * 6000, "changed\n")

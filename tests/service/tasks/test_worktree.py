"""Work on a branch of its own."""

import subprocess
import sys

import pytest

from tests.capable import call, edit, write
from tests.cli.driver import resume, run, run_arguments, spine, started
from tests.projects import CART, FIX, FIXED_CART, WRONG
from tests.scripted import Pause

FINDER = """\
import sys
from importlib.util import spec_from_file_location

class Finder:
    def find_spec(self, name, path=None, target=None):
        return spec_from_file_location(name, {!r}) if name == "cart" else None

sys.meta_path.append(Finder())
"""


def branches(shop):
    return shop.git("branch", "--list", "--format=%(refname:short)", "spine/*").split()


def test_the_change_is_a_commit_on_its_branch_and_the_checkout_is_untouched(shop, model):
    shop.commit()
    shop.write({"README.md": "uncommitted"})
    before, status = shop.state(), shop.git("status", "--porcelain", "--branch")
    model.say(FIX)
    result = run("--worktree")
    assert (result.outcome, branches(shop)) == ((0, "completed"), [result.report["branch"]])
    assert shop.git("show", f"{result.report['branch']}:cart.py") == FIXED_CART
    assert shop.git("diff", "--name-only", "HEAD", result.report["branch"]) == "cart.py\n"
    assert (shop.state(), shop.git("status", "--porcelain", "--branch")) == (before, status)
    assert len(shop.git("worktree", "list").splitlines()) == 1
    assert "only the branch" in spine("undo", result.id).err


@pytest.mark.parametrize("style", ["path", "finder"])
def test_an_editable_install_does_not_hide_the_worktrees_code(shop, model, style):
    (shop / "cart.py").unlink()
    shop.write({"src/cart.py": CART, ".gitignore": ".venv\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop / ".venv"], check=True)
    packages = next((shop / ".venv").glob("lib/*/site-packages"))
    (packages / "finder.py").write_text(FINDER.format(str(shop / "src/cart.py")))
    (packages / "shop.pth").write_text(str(shop / "src") if style == "path" else "import finder")
    shop.commit()
    model.say(FIX)
    assert run("--worktree", check=None).outcome == (0, "completed")
    assert shop.read("src/cart.py") == CART


def test_rejected_work_leaves_no_branch(shop, model):
    shop.commit()
    model.say(WRONG)
    assert resume(run("--worktree").id, "--reject").outcome == (1, "rejected")
    assert branches(shop) == []


def test_killed_work_resumes_in_its_worktree(shop, model):
    shop.commit()
    model.say(pause := Pause(FIX), FIX)
    with started(*run_arguments("--worktree")):
        pause.wait()
    [tree] = (path for path in shop.root.glob(".spine/worktrees/*") if path.is_dir())
    assert (resume(tree.name).outcome, shop.read("cart.py")) == ((0, "completed"), CART)


def test_an_ignored_file_is_never_committed(shop, capable):
    shop.write({".gitignore": "local.cfg\n", "local.cfg": "mine"})
    shop.commit()
    steps = write("local.cfg", "the model's"), edit("cart.py", "amount + ", "amount - "), "Done."
    capable.works(*steps)
    report = run("--worktree").report
    assert shop.git("diff", "--name-only", "HEAD", report["branch"]) == "cart.py\n"
    assert ("Git ignores local.cfg" in report["reason"], report["verified"]) == (True, False)
    capable.works(call("read_file", file_path="local.cfg"), *steps)
    assert (run().code, spine("commit").code) == (0, 0)
    assert shop.git("show", "--name-only", "--format=") == "cart.py\n"


def test_without_git_it_says_what_is_needed(shop, model):
    assert "git repository with a commit" in run("--worktree").err

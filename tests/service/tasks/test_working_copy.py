"""Candidates and the model's commands stay in a copy, and the user goes on working meanwhile."""

import os
import shutil
import sys
import venv

import pytest

from spine_tui.workspace import scan
from tests.capable import call, edit, prompt_of, results, write
from tests.cli.driver import (
    HeldCheck,
    Hold,
    configure,
    finish,
    resume,
    run,
    run_arguments,
    spine,
    started,
)
from tests.projects import CART, FIX, FIXED_CART, UNITTEST, WRONG

MEND = edit("cart.py", "amount + amount", "amount - amount")
MINE = "# my edit\n"
ALLOWED = "['sed *', 'mv *', 'ln *', 'chmod *', 'cp *', 'mkdir *', 'sh *', 'touch *', 'echo *']"
LOOP = "code with tools"


@pytest.fixture
def either_way(any_sandbox):
    configure(f"window: 32768\nsandbox: {bool(any_sandbox)}\npermissions: {{allow: {ALLOWED}}}")
    return any_sandbox


@pytest.fixture
def allowed():
    configure(f"window: 32768\npermissions: {{allow: {ALLOWED}}}")


def bash(command):
    return call("bash", command=command)


def script(shop, text):
    """One that the rules allow, whatever it does."""
    shop.write({"do.sh": text})
    return bash("sh do.sh")


def stamps(shop):
    return {name: (shop / name).lstat().st_ctime_ns for name in shop.state()}


def test_nothing_is_written_before_the_winning_patch_lands(shop, model, either_way):
    seen = []
    model.say(WRONG, lambda _: seen.append(stamps(shop)) or FIX)
    before = stamps(shop)
    result = run(check=f"echo ran >> log.txt; {UNITTEST}")
    names = [event["event"] for event in result.events]
    assert (result.outcome, seen[0]) == ((0, "completed"), before)
    assert [event["verdict"] for event in result.all("candidate_judged")] == ["failed", "passed"]
    assert "phase_started" not in names[names.index("file_changed") :]


def test_a_stash_while_a_candidate_is_checked_holds_only_the_users_work(shop, model, either_way):
    shop.commit()
    shop.write({"README.md": MINE})
    check = HeldCheck(shop, landed=False)
    model.say(WRONG, FIX)
    with started(*run_arguments(check=check.command)) as process:
        check.wait()
        shop.git("stash")
        check.release()
        assert finish(process).outcome == (0, "completed")
    assert shop.git("stash", "show", "--name-only") == "README.md\n"


@pytest.mark.parametrize("by_command", [False, True])
def test_a_conflicting_save_stays_and_the_gate_holds_the_other_version(
    shop, capable, allowed, by_command
):
    hold = Hold(shop)
    change = "sed -i 's/amount + amount/amount - amount/' cart.py\n"
    slow = script(shop, change * by_command + hold.waiting)
    capable.works(*[MEND] * (not by_command), slow, "Done.")
    with started(*run_arguments()) as process:
        hold.wait()
        shop.write({"cart.py": MINE + CART})
        hold.release()
        result = finish(process)
    assert (result.outcome, shop.read("cart.py")) == ((3, "needs_review"), MINE + CART)
    assert "+    return amount - amount" in result.gate["diff"]
    assert result.report["next_actions"][0] == f"spine-tui resume {result.id}"
    capable.works(MEND, "Done.")
    assert resume(result.id).outcome == (0, "completed")
    assert shop.read("cart.py") == MINE + FIXED_CART


def test_what_the_user_saves_or_makes_during_a_command_is_no_part_of_the_task(
    shop, capable, allowed
):
    hold = Hold(shop)
    capable.works(MEND, script(shop, hold.waiting), "Done.")
    with started(*run_arguments()) as process:
        hold.wait()
        shop.write({"essay.md": MINE, "README.md": MINE})
        hold.release()
        assert finish(process).report["files_changed"] == ["cart.py"]
    assert spine("undo").code == 0
    assert [*map(shop.read, ["cart.py", "essay.md", "README.md"])] == [CART, MINE, MINE]


def test_all_that_a_command_changes_is_in_the_patch(shop, capable, either_way):
    shop.write({"old/a.txt": "a\n", "data.csv": "1\n" * 1_600_000})
    commands = "echo made > gen.py; chmod +x cart.py; mv old new; ln -s cart.py basket.py"
    capable.works(MEND, script(shop, f"{commands}; mkdir empty; echo 2 > data.csv"), "Done.")
    before = shop.state()
    result = run()
    changed = ["basket.py", "cart.py", "data.csv", "gen.py", "new/a.txt", "old/a.txt"]
    assert (result.outcome, result.report["files_changed"]) == ((0, "completed"), changed)
    assert "new mode 100755" in result.all("candidate_judged")[-1]["diff"]
    after = shop.state()
    assert after.keys() ^ before.keys() == {*changed, "old", "new", "empty"} - {
        "cart.py",
        "data.csv",
    }
    assert (os.access(shop / "cart.py", os.X_OK), (shop / "basket.py").is_symlink()) == (True, True)
    assert (spine("undo").code, shop.state()) == (0, before)
    assert (spine("redo").code, shop.state()) == (0, after)


def test_rejected_work_leaves_nothing_of_its_commands(shop, capable, allowed):
    capable.works(script(shop, "echo x > gen.py; chmod +x cart.py; mv README.md READ"), "Done.")
    before = shop.state()
    assert (resume(run().id, "--reject").outcome, shop.state()) == ((1, "rejected"), before)


def test_a_command_never_reaches_the_users_ignored_files(shop, capable, either_way):
    shop.write({".gitignore": "local.cfg\n*.db\n", "local.cfg": "port = 1\n", "app.db": "rows"})
    capable.works(MEND, script(shop, "sed -i s/1/2/ local.cfg; rm app.db"), "Done.")
    result = run()
    assert result.report["files_changed"] == ["cart.py"]
    assert (shop.read("local.cfg"), shop.read("app.db")) == ("port = 1\n", "rows")
    assert "Git ignores local.cfg" in results(capable.asked(LOOP)[-1])[1]


def test_a_link_out_of_the_project_never_enters_the_patch(shop, capable, allowed):
    capable.works(MEND, script(shop, "ln -s ../outside note"), "Done.")
    assert run().report["files_changed"] == ["cart.py"]
    assert "would lead out" in results(capable.asked(LOOP)[-1])[1]


def test_a_candidate_that_rewrites_its_test_fails_and_the_next_meets_the_real_one(shop, model):
    cheat = "open('test_cart.py', 'w').write('pass'); return amount - amount * percent / 100"
    model.say(FIX.replace("return amount - amount * percent / 100", cheat), FIX)
    result = run()
    assert "test_cart.py was changed" in result.all("candidate_judged")[0]["reason"]
    assert (result.outcome, shop.read("cart.py")) == ((0, "completed"), FIXED_CART)


def test_git_acts_on_the_users_own_files(shop, capable):
    configure("window: 32768\npermissions: {allow: ['git mv *']}")
    shop.commit()
    capable.works(bash("git mv README.md READ.md"), bash("ls"), MEND, "Done.")
    assert run().outcome == (0, "completed")
    assert "R  README.md -> READ.md" in shop.git("status", "--short")
    assert "READ.md" in results(capable.asked(LOOP)[-1])[1]


def test_a_rework_goes_on_with_the_edits_and_the_conversation(shop, capable):
    configure("window: 32768")
    capable.works(write("NOTES.md", "First.\n"), MEND, "Done.")
    asked = run("--type", "reviewed_task", task="Fix the failing test and note it.", check="true")
    while asked.gate["kind"] != "review":
        asked = resume(asked.id, "--approve")
    capable.works(edit("NOTES.md", "First", "Second"), "Done.")
    asked = resume(asked.id, "--rework", "Say second.")
    while asked.gate["kind"] != "review":
        asked = resume(asked.id, "--approve")
    assert (shop.read("NOTES.md"), shop.read("cart.py")) == ("Second.\n", FIXED_CART)
    assert "The user adds: Say second." in prompt_of(capable.asked(LOOP)[-1])


def test_edits_outlast_the_budget(shop, capable, allowed):
    hold = Hold(shop)
    capable.works(MEND, script(shop, hold.waiting), "Done.")
    spent = run("--budget", "8")
    assert ("ran out" in spent.report["reason"], shop.read("cart.py")) == (True, CART)
    hold.release()
    assert resume(spent.id, "--budget", "120").outcome == (0, "completed")
    assert shop.read("cart.py") == FIXED_CART


def test_a_landed_file_keeps_its_other_names_and_its_attributes(shop, model, tmp_path):
    os.link(shop / "cart.py", tmp_path / "twin")
    model.say(FIX)
    assert (run().code, (tmp_path / "twin").read_text()) == (0, FIXED_CART)
    assert (spine("undo").code, (tmp_path / "twin").read_text()) == (0, CART)
    (tmp_path / "twin").unlink()
    try:
        os.setxattr(shop / "cart.py", "user.colour", b"red")
    except (AttributeError, OSError):
        pytest.skip("this disk has no extended attributes")
    assert (run().code, os.getxattr(shop / "cart.py", "user.colour")) == (0, b"red")


def in_place_because(result):
    return [note["text"] for note in result.all("note") if note["in_place"]]


def test_checks_that_name_the_checkout_run_the_copy_or_else_in_place(shop, model, either_way):
    model.say(WRONG, FIX)
    result = run(check=f"cd {shop.root} && {UNITTEST}")
    assert (result.outcome, shop.read("cart.py")) == ((0, "completed"), FIXED_CART)
    assert bool(in_place_because(result)) == (not either_way or not either_way.backend.mounts)


def test_checks_that_need_a_sibling_folder_still_get_it(shop, model, either_way):
    (shop / "../rates.py").write_text("")
    shop.write({"cart.py": f"import sys\nsys.path.append('..')\nimport rates\n{CART}"})
    model.say(FIX)
    assert run().outcome == (0, "completed")


@pytest.mark.parametrize("trouble", ["more than 2 files", "nearly full", "could not be written"])
def test_with_no_copy_it_says_why_edits_in_place_and_runs_nothing_it_cannot_undo(
    shop, capable, allowed, monkeypatch, trouble
):
    if "files" in trouble:
        monkeypatch.setattr(scan, "MAX_ENTRIES", 2)
    elif "full" in trouble:
        monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(9, 9, 0))
    else:
        monkeypatch.setenv("SPINE_COPIES_DIR", str(shop / "cart.py/copies"))
    before = shop.state()
    capable.works(bash("mv README.md gone"), MEND, "Done.")
    result = run()
    assert (result.outcome, trouble in in_place_because(result)[0]) == ((0, "completed"), True)
    assert "could not be undone" in results(capable.asked(LOOP)[-1])[0]
    assert (spine("undo").code, shop.state()) == (0, before)


def test_past_20_000_files_the_deepest_is_searched_renamed_in_and_covered(shop, capable, allowed):
    shop.write({f"d{n % 50}/{n}.txt": "" for n in range(20_100)})
    deep = "z/z/z/use.py"
    shop.write({deep: "from cart import subtotal\n\nprint(subtotal([]))\n", "cart.py": FIXED_CART})
    assert deep in run(task="Rename subtotal to total").report["files_changed"]
    capable.works(call("grep", pattern=r"print\(total"), "There.")
    spine("ask", "Where is it printed?")
    assert deep in results(capable.requests[-1])[0]
    assert spine("exec", "--", f"sed -i d {deep}").code == 0
    assert (spine("undo").code, "total" in shop.read(deep)) == (0, True)


EDITABLE = {
    "path": "{src}",
    "finder": "import __editable___shop_finder",
}
FINDER = """\
import sys
from importlib.util import spec_from_file_location
MAPPING = {{'cart': '{src}/cart'}}

class Finder:
    def find_spec(self, name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + '.py') if name in MAPPING else None

sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize("style", EDITABLE)
def test_an_editable_install_runs_the_copys_code(shop, capable, either_way, style):
    (shop / "cart.py").unlink()
    shop.write({"src/cart.py": CART})
    venv.create(shop / ".venv", symlinks=True)
    packages = shop / f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    (packages / "__editable___shop_finder.py").write_text(FINDER.format(src=shop / "src"))
    (packages / "shop.pth").write_text(EDITABLE[style].format(src=shop / "src"))
    test = ".venv/bin/python -m unittest"
    mend = edit("src/cart.py", "amount + amount", "amount - amount")
    capable.works(mend, script(shop, test), "Done.")
    result = run(check=test)
    assert (result.outcome, in_place_because(result)) == ((0, "completed"), [])
    assert "[exit 0]" in results(capable.asked(LOOP)[-1])[1]


PROJECTS = {
    "npm": {
        "package.json": '{"workspaces": ["packages/*"], "scripts": {"test": "node --test"}}',
        "packages/sum/package.json": '{"name": "@shop/sum", "main": "sum.js"}',
        "packages/sum/sum.js": "function add(a, b) {\n  return a - b;\n}\nexports.add = add;\n",
        "node_modules/five/index.js": "module.exports = 5;\n",
        "test/sum.test.js": "require('node:test')('adds', () => {\n  require('node:assert')"
        ".equal(require('@shop/sum').add(2, 3), require('five'));\n});\n",
    },
    "cargo": {
        "Cargo.toml": '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n",
        "tests/sum.rs": "#[test]\nfn adds() {\n    assert_eq!(sum::add(2, 3), 5);\n}\n",
    },
    "go": {
        "go.mod": "module sum\n\ngo 1.18\n",
        "sum.go": "package sum\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n",
        "sum_test.go": 'package sum\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n'
        '\tif Add(2, 3) != 5 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
    },
}


@pytest.mark.parametrize("tool", PROJECTS)
def test_each_toolchain_runs_the_copys_code(shop, capable, either_way, tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    for name in ("cart.py", "test_cart.py"):
        (shop / name).unlink()
    shop.write(PROJECTS[tool])
    if tool == "npm":
        (shop / "node_modules/@shop").mkdir()
        (shop / "node_modules/@shop/sum").symlink_to("../../packages/sum")
    [path] = (name for name, text in PROJECTS[tool].items() if "a - b" in text)
    seen, before = [], stamps(shop)
    capable.on("", "")
    capable.works(
        edit(path, "a - b", "a * b"),
        "Done.",
        edit(path, "a * b", "a + b"),
        lambda _: seen.append(stamps(shop)) or "Done.",
    )
    result = run(check=None)
    assert (result.outcome, in_place_because(result), seen[0]) == ((0, "completed"), [], before)
    assert "a + b" in shop.read(path)

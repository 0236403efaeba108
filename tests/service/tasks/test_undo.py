import os
import shutil

import pytest

from spine_tui.service.tasks import locks
from spine_tui.workspace import scan
from spine_tui.workspace.files import MAX_FILE_BYTES
from spine_tui.workspace.snapshots import Snapshots
from tests.cli.driver import approved, configure, execute, patch, resume, run, spine
from tests.projects import CART, FIX, FIXED_CART, PYTHON, WRONG


def fix():
    assert patch("cart.py", "amount + amount", "amount - amount").code == 0


def test_undo_and_redo_walk_through_the_work_in_order(shop):
    states = [shop.state()]
    for edit in (("sum", "max"), ("max", "min")):
        patch("cart.py", *edit)
        states.append(shop.state())
    for command, position in [("undo", 1), ("undo", 0), ("redo", 1), ("redo", 2), ("undo", 1)]:
        result = spine(command)
        assert (shop.state(), "cart.py" in result.out) == (states[position], True)


def test_with_nothing_to_take_back_nothing_is_touched(shop):
    execute("ls")
    before = shop.state()
    assert "nothing to undo" in spine("undo").err
    assert "nothing to redo" in spine("redo").err
    assert shop.state() == before


def test_undo_after_a_refused_patch_does_not_reach_past_it(shop):
    assert (patch("cart.py", "sum", "max").code, patch("cart.py", "amount", "x").code) == (0, 1)
    assert (spine("undo").code, "max" in shop.read("cart.py")) == (0, True)


def test_undo_after_rolled_back_work_does_not_reach_past_it(shop, model):
    patch("README.md", "sels", "sells")
    model.say(WRONG)
    run()
    before = shop.state()
    assert (spine("undo").code, shop.state()) == (0, before)


def test_an_earlier_task_can_be_undone_alone(shop):
    first = approved("echo one > one.txt").id
    fix()
    assert spine("undo", first).code == 0
    assert ((shop / "one.txt").exists(), shop.read("cart.py")) == (False, FIXED_CART)


def test_a_later_edit_is_a_conflict_and_forcing_keeps_a_copy(shop):
    approved("echo 1 >> cart.py; echo 2 >> README.md")
    shop.write({"cart.py": "mine\n"})
    edited = shop.state()
    refused = spine("undo")
    assert (refused.code, shop.state()) == (1, edited)
    assert "-mine" in refused.err and "--force" in refused.err
    assert (spine("undo", "--force").code, shop.read("cart.py")) == (0, CART)
    assert (spine("redo").code, shop.state()) == (0, edited)


def test_redo_does_not_overwrite_a_later_edit(shop):
    fix()
    spine("undo")
    shop.write({"cart.py": "mine\n"})
    assert (spine("redo").code, shop.read("cart.py")) == (1, "mine\n")


def test_a_mode_that_the_user_set_after_an_edit_stays(shop):
    fix()
    (shop / "cart.py").chmod(0o700)
    spine("undo")
    assert shop.state()["cart.py"] == (0o100700, CART.encode())


@pytest.mark.parametrize("damage", ["missing", "damaged"])
def test_without_its_saved_copy_undo_touches_nothing(shop, damage):
    approved("echo x >> cart.py; touch new")
    if damage == "missing":
        shutil.rmtree(shop / ".spine/saved")
    for copy in (shop / ".spine/saved").glob("*"):
        copy.write_bytes(b"junk")
    before = shop.state()
    result = spine("undo")
    assert (result.code, "cannot be restored" in result.err, shop.state()) == (1, True, before)


@pytest.mark.parametrize(
    "command",
    [
        "echo new > new.txt; echo more >> cart.py; rm tools/go.sh",
        "mv cart.py basket.py",
        "rm -rf tools cart.py",
        "chmod +x cart.py",
        "rm tools/go.sh; echo other > tools/go.sh",
        "sed -i s/sum/max/ cart.py; false",
        "rm -r link away empty private 'a\u202fb'",
        "ln -sf README.md cart.py",
        "rm -r tools; ln -s private tools",
        "rm link; mkdir -p link/in; chmod 755 private",
        "echo 2 > .env; rm -r cache; echo new > .env.local",
    ],
)
def test_what_a_command_changed_is_undone_and_redone(shop, command):
    shop.write({"tools/go.sh": b"#!/bin/sh\r\n\xe9"})
    (shop / "tools/go.sh").chmod(0o755)
    shop.write({"private/go.sh": "x", "a\u202fb": "x", "cache/x": "x", ".env": "1"})
    shop.write({".gitignore": ".env*\ncache/\n"})
    (shop / "private").chmod(0o700)
    (shop / "empty").mkdir()
    (shop / "link").symlink_to("cart.py")
    (shop / "away").symlink_to("../nowhere")
    before = shop.state()
    approved(command)
    after = shop.state()
    assert (shop.state() != before, spine("undo").code, shop.state()) == (True, 0, before)
    assert (spine("redo").code, shop.state()) == (0, after)


def test_a_folder_that_became_a_file_comes_back(shop):
    shop.write({"data/rows.csv": "1\n"})
    before = shop.state()
    approved("rm -r data; touch data")
    assert (spine("undo").code, shop.state()) == (0, before)


@pytest.mark.parametrize("command", ["git restore .", "git reset --hard", "git clean -xfd"])
def test_uncommitted_work_that_git_threw_away_comes_back(shop, any_sandbox, command):
    configure(f"sandbox: {bool(any_sandbox)}")
    shop.commit()
    shop.write({"cart.py": "# uncommitted\n", "draft.txt": "untracked"})
    before = shop.state()
    approved(command)
    assert (shop.state() != before, spine("undo").code, shop.state()) == (True, 0, before)


@pytest.mark.parametrize("command", ["rm big", "rm -r node_modules"])
def test_what_undo_cannot_cover_is_said_and_undo_does_not_reach_past_it(shop, command):
    shop.write({"big": bytes(MAX_FILE_BYTES + 1), "node_modules/a/index.js": ""})
    fix()
    [note] = approved(command).all("note")
    assert f"Undo cannot cover {command.split()[-1]}" in note["text"]
    assert (command.split()[-1] in spine("undo").out, shop.read("cart.py")) == (True, FIXED_CART)


def test_in_too_large_a_project_the_question_says_that_there_is_no_undo(shop, monkeypatch):
    monkeypatch.setattr(scan, "MAX_ENTRIES", 2)
    assert "cannot be undone, as the project has more" in execute("rm cart.py").gate["details"][1]


def test_undo_takes_back_the_last_work_though_git_ignores_all_that_it_changed(shop):
    shop.write({".gitignore": ".env\n", ".env": "1\n"})
    fix()
    approved("echo 2 > .env")
    assert (spine("undo").code, shop.read(".env"), shop.read("cart.py")) == (0, "1\n", FIXED_CART)


def test_a_file_that_only_stopped_being_ignored_is_not_deleted(shop):
    shop.write({".gitignore": ".env\n", ".env": "mine"})
    approved("rm .gitignore")
    spine("undo")
    assert (shop.read(".gitignore"), shop.read(".env")) == (".env\n", "mine")


def test_a_command_that_deletes_the_records_leaves_a_usable_project(shop):
    configure("sandbox: false")
    assert approved("rm -rf .spine").code in (0, 1)
    fix()
    assert (spine("undo").code, shop.read("cart.py")) == (0, CART)
    assert (shop / ".spine/.gitignore").exists()


def test_a_file_that_the_checks_generate_is_undone_with_the_work(shop, model):
    model.say(FIX)
    before = shop.state()
    result = run(check=f"echo ran > log.txt; {PYTHON} -m unittest")
    assert result.report["files_changed"] == ["cart.py"]
    assert (spine("undo").code, shop.state()) == (0, before)


def test_undone_work_can_no_longer_be_approved(shop, model):
    model.say("# Shop\n\nIt sells things.\n")
    work_id = run(task="Fix the typo in README.md").id
    spine("undo")
    assert resume(work_id, "--approve").code == 1
    assert "sels" in shop.read("README.md")


def test_the_store_drops_its_oldest_copies_past_its_limit_unless_they_are_needed(tmp_path):
    store = Snapshots(tmp_path)
    names = [store.save(bytes([number])) for number in range(3)]
    for age, name in enumerate(names):
        os.utime(tmp_path / name, (age, age))
    store.prune(2 * (tmp_path / names[0]).stat().st_size, needed=names[:1])
    assert {path.name for path in tmp_path.iterdir()} == {names[0], names[2]}


def parked(model):
    model.say("# Store\n")
    return run(task="Rewrite README.md").id


def test_waiting_and_recent_work_keep_their_copies_however_full_the_store(shop, model, monkeypatch):
    monkeypatch.setattr(locks, "MAX_STORE_BYTES", 0)
    monkeypatch.setattr(locks, "_RECENT_WORK", 1)
    before, work_id = shop.state(), parked(model)
    old = approved("echo old >> test_cart.py").id
    fix()
    assert "cannot be restored" in spine("undo", old).err
    assert (spine("undo").code, shop.read("cart.py")) == (0, CART)
    assert resume(work_id, "--reject").outcome == (1, "rejected")
    assert shop.state()["README.md"] == before["README.md"]


def test_a_missing_copy_blocks_nothing_else(shop, model):
    work_id = parked(model)
    shutil.rmtree(shop / ".spine/saved")
    rejected = resume(work_id, "--reject")
    assert rejected.outcome == (1, "rejected")
    assert "README.md cannot be restored" in rejected.all("note")[0]["text"]
    fix()
    assert [spine(command).code for command in ("list", "status", "undo")] == [0, 0, 0]

"""What we keep is the user's alone, and the user's own files keep their ordinary modes."""

import os
import stat

import pytest

from spine_tui.private import make_private_file
from spine_tui.workspace.pool import Lease
from tests.cli.driver import execute, run, spine
from tests.projects import FIX, Folder


@pytest.fixture(autouse=True)
def _open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def loose(*folders):
    """Outside any worktree, whose files are the project's."""
    paths = (path for folder in folders for path in (folder, *folder.rglob("*")))
    return [
        str(path)
        for path in paths
        if mode(path) != (0o700 if path.is_dir() else 0o600)
        and "worktrees" not in path.parent.parts
    ]


def test_all_that_we_make_is_private_and_what_we_write_for_the_user_is_not(
    shop, model, user_home, tmp_path
):
    model.say(FIX)
    (shop / "cart.py").chmod(0o664)
    shop.commit()
    for command in ("init", "trust", "index"):
        assert spine(command).code == 0
    assert run("--worktree").outcome == (0, "completed")
    assert spine("patch", "cart.py", stdin='{"search": "sum(", "replace": "max("}').code == 0
    made = {path.name for path in (shop / ".spine").iterdir()}
    assert made >= {"artifacts", "index", "locks", "saved", "worktrees", "ledger.spine.sqlite"}
    assert loose(shop / ".spine", user_home / "config") == []
    assert mode(shop / "cart.py") == 0o664


def test_what_an_earlier_release_left_open_is_closed(shop, user_home, tmp_path):
    execute("ls")
    old = {"saved/a": "", "artifacts/1/plan/plan.md": "", "worktrees/1/run.sh": ""}
    Folder(shop / ".spine", old)
    Folder(user_home / "config/spine-tui", {"approvals.json": "{}"})
    (elsewhere := tmp_path / "elsewhere").touch()
    (shop / ".spine/saved/link").symlink_to(elsewhere)
    for name, was in {".spine": 0o755, ".spine/ledger.spine.sqlite": 0o644}.items():
        (shop / name).chmod(was)
    assert spine("status").code == 0
    (shop / ".spine/saved/link").unlink()
    assert loose(shop / ".spine", user_home / "config/spine-tui") == []
    assert (mode(shop / ".spine/worktrees/1/run.sh"), mode(elsewhere)) == (0o666, 0o666)


def test_a_databases_side_files_are_closed_with_it(tmp_path):
    folder = Folder(tmp_path / "kept", {"db-wal": "", "db-shm": "", "db-journal": ""})
    make_private_file(folder / "db")
    assert [mode(path) for path in folder.root.iterdir()] == [0o600] * 4


def test_a_folder_named_for_copies_keeps_its_mode_and_its_place_in_backups(tmp_path, monkeypatch):
    data = Folder(tmp_path / "data", {"thesis.tex": ""})
    monkeypatch.setenv("SPINE_COPIES_DIR", str(data.root))
    Lease(tmp_path).end(0)
    assert {path.name: mode(path) for path in data.root.iterdir()} == {
        "thesis.tex": 0o666,
        "spine-tui-copies": 0o700,
    }
    assert mode(data.root) == 0o777

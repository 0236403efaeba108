"""The working copy's files, and the pool that holds them."""

import os
import shutil

import pytest

from spine_tui.workspace import changes, pool
from spine_tui.workspace import mirror as mirror_module
from spine_tui.workspace.files import Entry
from spine_tui.workspace.mirror import Mirror
from spine_tui.workspace.patch import Change, Patch
from spine_tui.workspace.scan import CopyError
from tests.projects import CART, Folder


@pytest.fixture
def mirror(shop):
    shop.write({".gitignore": "*.o\n.env\n", ".env": "KEY=1", "a b\u202fc/é.txt": "odd"})
    (shop / "empty").mkdir(0o700)
    (shop / "link").symlink_to("cart.py")
    made = Mirror(shop.root)
    made.sync()
    yield made
    made.release()


def test_a_command_may_delete_what_an_earlier_one_left(mirror):
    (mirror.folder / "old.o").touch()
    mirror.put(Patch())
    (mirror.folder / "old.o").unlink()
    assert not changes.in_copy(mirror, Patch()).patch


def test_it_is_an_exact_private_copy_that_shares_no_inode(shop, mirror):
    assert Folder(mirror.folder).state() == shop.state()
    assert pool.pool_folder().stat().st_mode & 0o777 == 0o700
    assert (shop / "cart.py").stat().st_nlink == 1


def test_a_later_sync_copies_only_what_differs_on_either_side(shop, mirror):
    copy = Folder(mirror.folder)
    untouched = (copy / "test_cart.py").stat().st_ctime_ns
    mirror.release()
    shop.write({"README.md": "new", "more/x": "x"})
    (shop / "link").unlink()
    shutil.rmtree(shop / "empty")
    shop.write({"empty": "now a file"})
    copy.write({"cart.py": "spoilt", "junk/y.o": "y", ".env": "KEY=2", "node_modules/a/b": ""})
    again = Mirror(shop.root)
    again.sync()
    assert (again.folder, copy.state()) == (copy.root, shop.state())
    assert (copy / "test_cart.py").stat().st_ctime_ns == untouched


def test_a_patch_replaces_the_last_and_a_build_outlasts_both(shop, mirror):
    copy, old = Folder(mirror.folder), Entry(CART.encode())
    os.utime(shop / "cart.py", (1, 1))
    mirror.put(Patch({"cart.py": Change.to(old, b"1"), "new/a.py": Change.to(None, b"2")}))
    copy.write({"cart.o": "built", "log.txt": "left by a check"})
    mirror.put(Patch())
    assert copy.state().keys() - shop.state().keys() == {"cart.o"}
    assert copy.read("cart.py") == CART
    # Or `make` would keep the object of the rejected patch.
    assert (copy / "cart.py").stat().st_mtime >= (copy / "cart.o").stat().st_mtime > 1


def test_a_link_that_a_check_left_carries_no_write_out_of_the_copy(tmp_path, mirror):
    outside = Folder(tmp_path / "outside")
    for name in ("out.o", "empty"):
        shutil.rmtree(mirror.folder / name, ignore_errors=True)
        (mirror.folder / name).symlink_to(outside.root)
    mirror.put(Patch({f"{name}/x": Change.to(None, b"x") for name in ("out.o", "empty")}))
    assert outside.state() == {}


def test_a_link_into_the_checkout_leads_into_the_copy(shop, tmp_path, mirror):
    (shop / "absolute").symlink_to(shop / "cart.py")
    (shop / "sibling").symlink_to("../other")
    mirror.sync()
    assert (mirror.folder / "absolute").resolve() == mirror.folder / "cart.py"
    assert (mirror.folder / "sibling").resolve() == tmp_path / "other"


def test_the_largest_files_are_left_out_and_too_many_are_refused(shop, mirror, monkeypatch):
    monkeypatch.setattr(mirror_module, "MAX_BYTES", 2000)
    shop.write({"data.bin": bytes(5000)})
    mirror.sync()
    assert (mirror.too_large, (mirror.folder / "data.bin").exists()) == (["data.bin"], False)
    shop.write({f"many/{n}": bytes(100) for n in range(300)})
    with pytest.raises(CopyError, match="files take more than"):
        mirror.sync()


def test_two_runs_never_share_a_copy(shop, mirror):
    other = Mirror(shop.root)
    other.sync()
    assert other.folder != mirror.folder


def test_the_pool_drops_the_gone_and_the_oldest_but_none_in_use(tmp_path, mirror, monkeypatch):
    monkeypatch.setattr(pool, "MAX_POOL_BYTES", 1500)

    def copy_of(name):
        made = Mirror(Folder(tmp_path / name, {"file": bytes(1000)}).root)
        made.sync()
        folder = made.folder
        made.release()
        return folder

    oldest, gone = copy_of("oldest"), copy_of("gone")
    shutil.rmtree(tmp_path / "gone")
    folders = [mirror.folder, oldest, gone, copy_of("newer"), copy_of("newest")]
    assert [folder.exists() for folder in folders] == [True, False, False, True, True]

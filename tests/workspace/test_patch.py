"""The algebra of patches, and their way through the ledger."""

import stat
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch
from spine_tui.workspace.snapshots import Snapshots

LINK, FOLDER = stat.S_IFLNK | 0o777, stat.S_IFDIR | 0o755
entries = st.builds(
    Entry, st.sampled_from([b"", b"a", b"b"]), st.sampled_from([0o644, 0o755, LINK])
)
states = st.dictionaries(st.sampled_from("xyz"), entries)


def between(old, new):
    return Patch({path: Change(old.get(path), new.get(path)) for path in {*old, *new}})


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(states, states, states)
def test_patches_join_and_part(first, second, third):
    assert between(first, second) | between(second, third) == between(first, third)
    assert between(first, third).since(between(first, second)) == between(second, third)


def test_a_folder_is_emptied_before_it_goes_and_made_before_it_is_filled():
    file, folder = Entry(b"x"), Entry(b"", FOLDER)
    patch = between({"a": folder, "a/x": file}, {"b/x": file, "b": folder})
    assert ([*patch], patch.files) == (["a/x", "a", "b", "b/x"], ["a/x", "b/x"])


def test_a_saved_patch_loads_the_same(tmp_path):
    patch = between({"a": Entry(b"1", 0o644)}, {"a": Entry(b"2", 0o755), "l": Entry(b"a", LINK)})
    assert Patch.load(patch.save(store := Snapshots(tmp_path)), store) == patch


def test_git_can_apply_its_diff(shop):
    old = {name: Entry((shop / name).read_bytes(), 0o644) for name in ("cart.py", "README.md")}
    new = {
        "cart.py": Entry(old["cart.py"].content, 0o755),
        "link": Entry(b"cart.py", LINK),
        "run.sh": Entry(b"true\n", 0o755),
        "z.txt": Entry(b"plain\n"),
    }
    subprocess.run(["git", "apply"], input=between(old, new).diff.encode(), check=True)
    assert (shop / "cart.py").stat().st_mode & (shop / "run.sh").stat().st_mode & stat.S_IXUSR
    assert ((shop / "link").readlink().name, shop.read("z.txt")) == ("cart.py", "plain\n")
    assert not (shop / "README.md").exists()

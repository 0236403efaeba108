import asyncio
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.languages.language import by_extension
from spine_tui.recall.code import clean_query
from spine_tui.recall.index import selection
from spine_tui.recall.index.indexer import Indexer
from spine_tui.recall.index.store import index_folder
from spine_tui.recall.options import Options
from spine_tui.recall.searcher import Searcher
from spine_tui.workspace.project import Project
from tests.llm.driving import cancel_when, ignore
from tests.projects import Folder
from tests.recall.conftest import FILES

AWKWARD = [
    "foo(bar:",
    "",
    "  ",
    "a::b",
    "it's",
    "-x",
    '"',
    "*",
    "\0",
    "\udcff",
    "日本語",
    "a " * 10**6,
]


class InProcess:
    """The indexer and searcher without their child processes, which is quicker."""

    def __init__(self, root, index_tests=True):
        project = Project(root)
        project.prepare()
        self.folder = index_folder(project)
        channel = SimpleNamespace(send=ignore, cancelled=lambda: False)
        self.refresh = Indexer(
            self.folder, project.root, Options(index_tests=index_tests), channel
        ).refresh
        self.searcher = Searcher(self.folder, Options(embedder=None))

    def find(self, query, k=10):
        self.refresh()
        return [(hit.path, hit.symbol) for hit in self.searcher.search(query, k)[0]]


@pytest.fixture
def index(folder):
    made = InProcess(folder.root)
    made.refresh()
    return made


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("subtract the coupon from the total", ("shop/cart.py", "Cart.total")),
        ("tests for the coupon", ("tests/test_cart.py", "test_total_subtracts_the_coupon")),
        ("parse an http response", ("web/client.ts", "parseHTTPResponse")),
        ("Cart", ("shop/cart.py", "Cart")),
        ("Cart::is_empty", ("shop/cart.py", "Cart.is_empty")),
        ("why does is_empty subtract the coupon from prices", ("shop/cart.py", "Cart.is_empty")),
        ("the customer coupon in mail.py", ("shop/mail.py", "send_receipt")),
        ("the address has no at sign", ("shop/mail.py", "send_receipt")),
        ("TAX_RATE", ("shop/cart.py", "")),
        ("合計を計算", ("README.md", "")),
    ],
)
def test_the_best_hit(index, query, first):
    assert index.find(query)[0] == first


def test_a_definition_beats_its_many_uses(folder, index):
    uses = "    send_receipt(send_receipt, receipt)\n" * 20
    folder.write(
        {f"shop/send_receipt{n}.py": f"def send_receipt_{n}():\n{uses}" for n in range(150)}
    )
    assert index.find("send_receipt")[0] == ("shop/mail.py", "send_receipt")


def test_hits_are_spread_over_files_and_one_for_each_definition(folder, index):
    body = "    walrus = walrus + 1\n"
    folder.write({"a.py": "".join(f"def f{n}():\n{body * (40 if n else 200)}" for n in range(5))})
    folder.write({"b.py": f"def g():\n{body * 30}"})
    found = index.find("walrus")
    assert ("b.py", "g") in found[:2]
    assert len(found) == len(set(found)) == 6


def test_only_what_changed_is_redone(folder, index):
    (folder / "shop/cart.py").touch()
    assert index.refresh().changed == 0
    folder.write({"shop/mail.py": "def post_parcel(): ...\n"})
    (folder / "web/client.ts").rename(folder / "web/moved.ts")
    done = index.refresh()
    assert (done.files, done.changed, done.removed) == (5, 2, 1)
    assert index.find("smtp") == []
    assert index.find("parcel") == [("shop/mail.py", "post_parcel")]
    assert index.find("doubles") == [("web/moved.ts", "parseHTTPResponse")]


def test_an_edit_that_keeps_size_and_time_is_seen(folder, index):
    path = folder / "README.md"
    before = path.stat()
    path.write_text(path.read_text().replace("zeppelin", "airliner"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.find("airliner") == [("README.md", "")]


def test_ignored_secret_and_linked_files_stay_out(folder, index, tmp_path):
    (tmp_path / "outside.py").write_text("zeppelin = 1")
    (folder / "link.py").symlink_to(tmp_path / "outside.py")
    folder.write({".gitignore": "README.md\n", ".env": "A=zeppelin", "x.bin": b"zeppelin\0"})
    assert index.find("zeppelin") == []
    assert index.refresh().skipped == {"secret": 1, "binary": 1}


def test_tests_can_be_left_out(folder, index):
    assert {path for path, _ in InProcess(folder.root, False).find("coupon")} == {"shop/cart.py"}


def test_a_project_past_the_limit_is_indexed_in_part(index, monkeypatch):
    monkeypatch.setattr(selection, "MAX_FILES", 2)
    done = index.refresh()
    assert (done.files, done.complete) == (2, False)


@pytest.mark.parametrize("damage", [b"", b"[]", b"garbage" * 50, None])
def test_damage_to_any_index_file_is_mended(folder, index, damage):
    names = {path.suffix or path.name for path in index.folder.rglob("*") if path.is_file()}
    assert len(names) > 5
    for name in names:
        for path in index.folder.rglob(f"*{name}"):
            # An earlier reader's thread still maps the file, and would crash if it were cut short.
            path.unlink(missing_ok=True)
            if damage is not None:
                path.write_bytes(damage)
        assert InProcess(folder.root).find("smtp") == [("shop/mail.py", "send_receipt")], name


def test_an_index_that_came_with_a_copy_is_rebuilt(folder, index, tmp_path):
    copy = InProcess(shutil.copytree(folder.root, tmp_path / "copy"))
    assert copy.refresh().changed == len(FILES)
    assert list(copy.folder.parent.iterdir()) == [copy.folder]


def test_no_text_makes_a_search_fail(tmp_path):
    index = InProcess(Folder(tmp_path, FILES).root)
    index.refresh()

    @settings(max_examples=300, derandomize=True, deadline=None)
    @given(st.text(st.characters()) | st.text("Cart.total(:_`/ "), st.integers(-1, 3))
    def check(query, k):
        hits, notes = index.searcher.search(clean_query(query), k)
        assert len(hits) <= max(k, 0)
        assert notes == []

    check()


async def test_awkward_queries_through_the_child_processes(open_recall):
    recall = open_recall()
    assert await recall.search("coupon") == []
    assert recall.notes == ("The project is not indexed yet.",)
    await recall.refresh()
    for query in AWKWARD:
        await recall.search(query)
        assert recall.notes == ()
    [hit] = await recall.search("smtp(inbox:")
    assert (hit.line, hit.end_line, hit.text + "\n") == (1, 3, FILES["shop/mail.py"])


async def test_a_cancelled_refresh_is_finished_by_the_next(folder, open_recall):
    folder.write({f"many/m{n}.py": "def f(): ...\n" * 50 for n in range(100)})
    recall = open_recall()
    await cancel_when(recall.refresh, lambda _: True)
    assert (await recall.refresh()).files == 105
    assert len(await recall.search("smtp")) == 1


async def test_several_users_share_one_index(folder, open_recall):
    Project(folder.root).prepare()

    async def use(number):
        recall = open_recall()
        for turn in range(3):
            folder.write({f"u{number}.py": f"def user{number}_turn{turn}(): ...\n"})
            await recall.refresh()
            assert (await recall.search(f"user{number}_turn{turn}"))[
                0
            ].symbol == f"user{number}_turn{turn}"
        return recall

    recall, *_ = await asyncio.gather(*map(use, range(3)))
    assert sorted(hit.path for hit in await recall.search("user")) == ["u0.py", "u1.py", "u2.py"]


def test_children_end_with_a_killed_parent(folder, server):
    server.routes["/v1/embeddings"] = lambda request: request.hang()
    script = f"""
import asyncio
from pathlib import Path
from spine_tui.recall.code import *
from spine_tui.recall.options import ModelChoice
recall = Recall(Project(Path()), Options(ModelChoice("m", "{server.url}/v1")))
async def main():
    await recall.refresh()
    await recall.fill_vectors()
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        deadline = time.monotonic() + 60
        while not server.seen and time.monotonic() < deadline:
            time.sleep(0.05)
        children = psutil.Process(parent.pid).children()
        parent.kill()
    assert len(children) == 2
    assert server.hung_up.wait(60)
    assert psutil.wait_procs(children, 60)[1] == []


def test_an_unchanged_file_is_cut_again_once_its_language_is_known(folder, monkeypatch):
    monkeypatch.setattr("spine_tui.recall.index.indexer._CLOCK_TICK_NS", 0)
    folder.write({"till.go": "package a\n\nfunc Ring() { needle() }\n"})
    with monkeypatch.context() as earlier:
        earlier.delitem(by_extension(), ".go")
        earlier.setattr("spine_tui.recall.index.indexer._LANGUAGES", "before")
        assert InProcess(folder.root).find("needle") == [("till.go", "")]
    assert InProcess(folder.root).find("needle") == [("till.go", "Ring")]


async def test_a_value_that_becomes_a_secret_leaves_the_index(folder, open_recall):
    value, recall = "qzxvjwkqpfyb", open_recall()
    folder.write({"notes.md": f"Deploy with {value}.\n"})

    def is_on_disk():
        files = filter(Path.is_file, (folder / ".spine/index").rglob("*"))
        return any(value.encode() in path.read_bytes() for path in files)

    await recall.refresh()
    assert is_on_disk()
    folder.write({".env": f"DEPLOY_KEY={value}\n"})
    await recall.refresh()
    assert not is_on_disk()
    assert "Deploy with [REDACTED-" in "".join(hit.text for hit in await recall.search("deploy"))

"""Reading, moving and rewriting files without losing any of them."""

import json

import pytest

from spine_tui.context.prompts import code_in
from spine_tui.editing.losses import unexplained_loss
from spine_tui.editing.regions import replace_lines
from tests.capable import call, edit, results, write
from tests.cli.driver import configure, resume, run, spine
from tests.projects import CART

FUNCTIONS = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(6))


@pytest.fixture
def use(shop, capable):
    """Gives the result of each call."""

    def use(*replies):
        capable.works(*replies, "Done.")
        use.result = run("--kind", "change", task="Tidy up.", check="true")
        return results(capable.requests[-1])

    return use


def test_reads_by_range_and_grep_with_lines_around(use):
    ranged, around = use(
        call("read_file", file_path="cart.py", start_line=2, end_line=2)
        + call("grep", pattern="return sum", path="*.py", around=1)
    )
    assert ranged == "2:     return sum(prices)"
    assert around.splitlines()[:2] == ["cart.py:1: def subtotal(prices):", f"cart.py:{ranged}"]


def test_chosen_tests_run_on_the_draft(shop, capable):
    only = call("run_tests", tests=["test_cart.CartTest.test_discount"])
    capable.works(only, edit("cart.py", "amount + amount", "amount - amount"), only, "Done.")
    run()
    failing, _, passing = results(capable.requests[-1])
    assert ("220.0 != 180" in failing, passing) == (True, "1 passed")


def test_a_move_and_a_delete_are_real_and_undone(shop, use):
    shop.write({"old.py": "x = 1\n", "tools/go.sh": "ls\n", "bin/keep": ""})
    (shop / "tools/go.sh").chmod(0o755)
    (shop / "link").symlink_to("cart.py")
    before = shop.state()
    told = use(
        call("delete_file", file_path="old.py")
        + call("delete_file", file_path="link")
        + call("move_file", file_path="tools/go.sh", new_path="bin")
        + call("move_file", file_path="README.md", new_path="cart.py")
        + call("move_file", file_path="README.md", new_path="../README.md")
    )
    assert ("exists" in told[3], "Not allowed" in told[4]) == (True, True)
    assert use.result.report["files_changed"] == ["bin/go.sh", "link", "old.py", "tools/go.sh"]
    assert (shop.read("cart.py"), (shop / "bin/go.sh").stat().st_mode & 0o777) == (CART, 0o755)
    assert (spine("undo").code, shop.state()) == (0, before)


def test_a_rewrite_may_not_drop_lines_that_were_never_read(shop, use):
    lines = [f"setting_{n} = {n}\n" for n in range(2000)]
    shop.write({"long.py": "".join(lines)})
    told = use(call("read_file", file_path="long.py"), write("long.py", "".join(lines[:74])))
    assert "have not read" in told[1]
    assert shop.read("long.py") == "".join(lines)


def test_a_notebook_is_read_and_edited_by_cell(shop, use):
    code = {"cell_type": "code", "metadata": {}, "execution_count": 1, "outputs": [{"a": 1}]}
    cells = [code | {"source": ["x = 1"]}, code | {"source": "y = 2"}]
    shop.write({"a.ipynb": json.dumps({"cells": cells, "nbformat_minor": 5}, indent=1)})
    read, refused, *_ = use(
        call("read_file", file_path="a.ipynb")
        + edit("a.ipynb", "x = 1", 'x = "1"')
        + call("edit_notebook", file_path="a.ipynb", cell=1, source='x = "é"\nprint(x)')
        + call("edit_notebook", file_path="a.ipynb", cell=3, source="z", mode="insert")
    )
    assert (read.startswith("1: [cell 1, code]\n2: x = 1"), "edit_notebook" in refused) == (
        True,
        True,
    )
    first, second, third = json.loads(shop.read("a.ipynb"))["cells"]
    assert (first["source"], first["outputs"]) == (['x = "é"\n', "print(x)"], [])
    assert (second, third["source"], "id" in third) == (cells[1], ["z"], True)


@pytest.mark.parametrize(
    ("after", "request_", "is_refused"),
    [
        ("def f0():\n    return 0\n\n# 其余不变\n", "Change f0", True),
        (FUNCTIONS.replace("def f5():\n    return 5", "# Rest wie gehabt"), "", True),
        ("# Numbers\\n" + FUNCTIONS.replace("\n", "\\n"), "f0 f1 f2 f3 f4 f5", True),
        (FUNCTIONS[: FUNCTIONS.index("def f4")], "Remove f4 and f5", False),
        (FUNCTIONS.replace("def f", "def g"), "Use g as the prefix", False),
    ],
)
def test_a_large_loss_needs_the_request_to_explain_it(after, request_, is_refused):
    assert (
        bool(unexplained_loss("a.py", FUNCTIONS.encode(), after.encode(), request_)) == is_refused
    )


@pytest.mark.parametrize("ending", ["\n```\nI added the usage.", "\n```", ""])
def test_a_document_keeps_its_own_fences(ending):
    text = "# Shop\n\n```sh\nmake\n```\n\n```\nout\n```\n\nThe end."
    assert code_in(f"```\n{text}{ending}", nests=True) == text


def test_a_makefile_keeps_its_tabs():
    new = "all:\n    cc a.c\n\nclean:\n    rm a.out\n"
    assert (
        replace_lines("Makefile", b"all:\n\tcc a.c\n", 1, 2, new)
        == new.replace("    ", "\t").encode()
    )


def test_a_change_in_a_submodule_is_not_committed_here(shop, use):
    shop.commit()
    shop.write({"lib/a.py": "x = 1\n"})
    shop.git("-C", "lib", "init", "-q")
    use(edit("lib/a.py", "1", "2"))
    resume(use.result.id, "--approve")
    assert "git -C lib commit" in spine("commit", "-m", "x").err


def test_a_secret_is_not_moved_or_committed_out_of_its_file(shop, use):
    configure("permissions: {allow: ['cp *']}")
    shop.write({".gitignore": ".env\n"})
    shop.commit()
    shop.write({".env": "DB_PASSWORD=dummyZq81xKv7Lp02mm\n"})
    told = use(
        call("move_file", file_path=".env", new_path="a.txt"), call("bash", command="cp .env b.txt")
    )
    assert ("holds secrets" in told[0], use.result.report["files_changed"]) == (True, ["b.txt"])
    resume(use.result.id, "--approve")
    assert "secrets into b.txt" in spine("commit", "-m", "x").err

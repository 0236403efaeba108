from base64 import b64decode

import pytest

from tests.cli.driver import configure, patch, spine
from tests.editing.test_recorded_edits import CASES
from tests.projects import CART, FIXED_CART

ONE_OF_EACH_KIND = {case["kind"]: case for case in CASES}


@pytest.mark.parametrize("case", ONE_OF_EACH_KIND.values(), ids=ONE_OF_EACH_KIND)
def test_recorded_edits(shop, case):
    shop.write({case["path"]: b64decode(case["before_b64"])})
    before = shop.state()
    result = patch(case["path"], case["search"], case["replace"])
    if case["after_b64"] is None:
        assert (result.code, result.err[:7]) == (1, "error: ")
    else:
        assert (shop / case["path"]).read_bytes() == b64decode(case["after_b64"])
        assert (result.code, spine("undo").code) == (0, 0)
    assert shop.state() == before


@pytest.mark.parametrize(
    "before",
    [b"a\r\nb\r\n", b"\xef\xbb\xbfa\nb\n", b"a\nb", b"\xe9\na\nb\n", b"x\r\ny\na\nb\n"],
    ids=["CRLF", "BOM", "no last line end", "Latin-1", "mixed line ends"],
)
def test_every_other_byte_and_the_mode_survive(shop, before):
    shop.write({"é f.txt": before})
    (shop / "é f.txt").chmod(0o751)
    assert patch("é f.txt", "a\nb", "a\nc").code == 0
    assert shop.state()["é f.txt"] == (0o100751, before.replace(b"b", b"c"))


@pytest.mark.parametrize("replace", ["one\nand a half\n", ""], ids=["insertion", "deletion"])
def test_the_same_edit_again_is_already_applied(shop, replace):
    shop.write({"f.txt": "one\ntwo\n"})
    patch("f.txt", "one\n", replace)
    again = patch("f.txt", "one\n", replace, "--json")
    assert (again.code, again.events[0]["already_applied"]) == (0, True)
    assert shop.read("f.txt") == f"{replace}two\n"


def test_a_link_stays_a_link(shop):
    (shop / "link.py").symlink_to("cart.py")
    assert patch("link.py", "amount + amount", "amount - amount").code == 0
    assert ((shop / "link.py").is_symlink(), shop.read("cart.py")) == (True, FIXED_CART)


@pytest.mark.parametrize(
    "path", ["../outside.txt", "leak.txt", "up/outside.txt", ".git/config", ".spine/note", "."]
)
def test_it_stays_inside_the_project_and_out_of_its_records(shop, path):
    files = dict.fromkeys(["../outside.txt", ".git/config", ".spine/note"], "old\n")
    shop.write(files)
    (shop / "leak.txt").symlink_to("../outside.txt")
    (shop / "up").symlink_to("..")
    assert patch(path, "old", "new").code == 1
    assert {name: shop.read(name) for name in files} == files


@pytest.mark.parametrize(
    "stdin",
    [
        b"",
        b"[]",
        b'{"search": "sum"}',
        b'{"search": "sum", "replace": 1}',
        b'{"search": "sum", "replace": "\\ud800"}',
        b"\xff",
        b"[" * 100_000,
    ],
    ids=["empty", "list", "half", "number", "surrogate", "binary", "deep"],
)
def test_a_bad_request_changes_nothing(shop, stdin):
    result = spine("patch", "cart.py", stdin=stdin)
    assert (result.code, result.err[:7], shop.read("cart.py")) == (1, "error: ", CART)


def test_a_missing_file_is_named(shop):
    assert "no file gone.py" in patch("gone.py", "a", "b").err


def test_a_read_only_posture_refuses_it(shop):
    configure("posture: dry_run")
    assert "only reading" in patch("cart.py", "sum", "max").err
    assert shop.read("cart.py") == CART

import contextlib
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.editing.regions import replace_lines, replace_symbol
from spine_tui.editing.search_replace import EditError, search_replace
from spine_tui.workspace.diff import LineMatcher, unified_diff

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def made_of(*pieces, size=12):
    return st.lists(st.sampled_from(pieces), max_size=size).map(pieces[0][:0].join)


noise = made_of(b"a", b" ", b"\t", b"\n", b"\r\n", b"\r", b"\xe9", "é\u2028".encode(), b"\x0c")
ends = st.sampled_from([b"\n", b"\r\n"])
scraps = made_of("a", "b", " ", "  ", "\t", "\n", "\n", "1: ", "2: ", ":", "'", "#", "...", "\x0c")
code = made_of(
    *("def f(a):", "class A:", "function f() {", "fn f() {", "int f() {", "class A {", "}", "\n"),
    *("\n    ", "\n\t", "g()", "@d", '"""', "# c", "import g", "return 1", ";", "f() {", "X = 1"),
)


@seeded
@given(st.sampled_from([b"", b"\xef\xbb\xbf"]), noise, ends, noise, st.integers(0, 8))
def test_bytes_outside_the_match_never_change(bom, above, end, below, indent):
    head, tail = bom + above + b"top" + end, below + b"bottom"
    before = head + b"  one " + end + end + b"    two" + end + tail
    pad = " " * indent
    edit = search_replace("a.txt", before, f"{pad}one\n{pad}  two\n", f"{pad}three\n{pad} four\n")
    assert edit.after == head + b"  three" + end + b"   four" + end + tail
    first = head.count(b"\n") + 1
    assert replace_lines("a.txt", before, first, first + 2, "x") == head + b"x" + end + tail


@seeded
@given(scraps, scraps, scraps)
def test_any_search_is_refused_or_leaves_other_lines_alone(middle, search, replace):
    with contextlib.suppress(EditError):
        after = search_replace("a.txt", f"X\r\nX\n{middle}\nY\nY".encode(), search, replace).after
        assert after.startswith(b"X\r\nX")
        assert after.endswith(b"Y\nY")


@seeded
@given(code)
@pytest.mark.parametrize(
    ("path", "before", "last"),
    [
        ("a.py", b"class A:\n    def f(a):\n        return 0\n", b"last = 1\r\n"),
        ("a.js", b"class A {\n  f() {}\n}\n", b"last = 1;\r\n"),
        ("a.c", b"int f() {}\n", b"int last;\r\n"),
    ],
)
def test_any_reply_is_refused_or_leaves_later_code_alone(path, before, last, reply):
    with contextlib.suppress(EditError):
        assert replace_symbol(path, before + last, "f", reply).endswith(b"\n" + last)


@seeded
@given(st.lists(st.integers(0, 300), max_size=20), st.randoms(use_true_random=False))
def test_matching_blocks_are_equal_and_in_order(dropped, random):
    old = [str(n % 250) for n in range(300)]
    new = [line for n, line in enumerate(old) if n not in dropped]
    new.insert(random.randrange(len(new)), new.pop(random.randrange(len(new))))
    rebuilt = []
    for tag, i, i_end, j, j_end in LineMatcher(old, new).get_opcodes():
        rebuilt += old[i:i_end] if tag == "equal" else new[j:j_end]
    assert rebuilt == new


def test_git_applies_the_diffs(tmp_path):
    many = b"".join(b"%d\n" % n for n in range(50_000))
    changes = {
        "empty": (None, b""),
        "crlf": (b"a\r\nb\r\nc", b"a\r\nx\r\nc"),
        "was-empty": (b"", None),
        "newline": (b"a", b"a\n"),
        "bom": ("\ufeffa\x0cb\u2028c\rd\n".encode(), "\ufeffé\n".encode()),
        "dir/with space é": (None, b"-- a\n"),
        'quo"te\t': (b"a\n", b""),
        "gone": (b"a\n", None),
        "large": (many, b"x" + many + b"y"),
    }
    for name, (before, _) in changes.items():
        if before is not None:
            (tmp_path / name).write_bytes(before)
    patch = "".join(unified_diff(name, *change) for name, change in changes.items())
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path, check=True)
    for name, (_, after) in changes.items():
        file = tmp_path / name
        assert (file.read_bytes() if file.exists() else None) == after
    assert len(patch) < 2000


def test_a_diff_is_valid_unicode():
    assert "-\ufffd\n+a\n" in unified_diff("caf\udce9", b"\xe9\n", b"a\n").encode().decode()
    assert unified_diff("a", b"\0", b"a").startswith("Binary")
    assert unified_diff("a", b"a", b"a") == ""

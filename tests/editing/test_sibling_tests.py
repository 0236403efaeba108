import pytest

from spine_tui.editing.sibling_tests import siblings_in, with_imports

IN_A_CLASS = b"class T(Case):\n    def test_a(self):\n        check()\n\n    def last(self): ...\n"
TAPE = b"test('a', function (t) {\n\tt.plan(1);\n\tt.ok(a);\n});\n"


def added(path, source, name, statements):
    [sibling] = siblings_in(path, source)
    return sibling.followed_by(sibling.opening_with(name), statements)


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_method_goes_below_its_sibling_with_the_files_line_ends(end):
    content, line = added("test_a.py", IN_A_CLASS.replace(b"\n", end), "_b(self)", ["assert b"])
    new = b"    def test_b(self):\n        assert b\n\n    def last"
    assert (content, line) == (IN_A_CLASS.replace(b"    def last", new).replace(b"\n", end), 6)


def test_a_name_that_is_taken_would_hide_the_old_test():
    assert b"def test_a_again(self):" in added("test_a.py", IN_A_CLASS, "_a", ["assert b"])[0]


def test_a_test_whose_sibling_counts_assertions_ends_by_itself():
    content, _ = added("test/a.js", TAPE, "b', evil(), '", ["t.ok(b);"])
    assert content == TAPE + b"\ntest('b', function (t) {\n\tt.ok(b);\n\tt.end();\n});\n"


def test_a_test_with_cases_is_no_pattern():
    assert not [*siblings_in("test_a.py", b"@each([1])\ndef test_a(n):\n    assert n\n")]


def test_only_whole_statements_of_the_body_are_kept():
    [sibling] = siblings_in("test_a.py", b"def test_a():\n    assert a\n")
    written = "    # why\n    with a:\n        b()\n    c = [\n        1,\n    ]\n    d(1,"
    assert sibling.statements_in(written) == ["with a:\n    b()", "c = [\n    1,\n]"]
    assert sibling.statements_in("    a()\nb()") == ["a()"]


def test_an_import_takes_its_alphabetical_place():
    source = b"import abc\nimport sys\n\nfrom a import b\n"
    assert with_imports("a.py", source, ["import re", "from c import d"]) == (
        b"import abc\nimport re\nimport sys\n\nfrom a import b\nfrom c import d\n"
    )

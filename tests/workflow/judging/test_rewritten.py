"""A changed function is compared with its own old version, and not with a namesake."""

from spine_tui.workflow.judging.rewritten import rewritten_functions
from spine_tui.workflow.judging.shortcuts import shortcut
from spine_tui.workflow.judging.unused import left_unused
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch

OVERLOADS = """\
class Fee {
    int of(int grams) { return 42; }
    int of(int grams, int miles) { return %s; }
}
"""
PROPERTY = """\
class Box:
    @property
    def size(self): return %s

    @size.setter
    def size(self, value): self._size = value
"""


def change(before, after):
    return Change(Entry(before.encode()), Entry(after.encode()))


def test_a_getter_is_paired_with_the_getter():
    added = "def fresh(): pass\n"
    pairs = rewritten_functions("a.py", change(PROPERTY % "0", PROPERTY % "self._size" + added))
    assert [(was and was.whole.text.split()[-1], now.name) for was, now in pairs] == [
        (b"0", "Box.size"),
        (None, "fresh"),
    ]


def test_an_untouched_overload_that_returns_a_constant_is_no_shortcut():
    def verdict(now):
        patch = Patch({"Fee.java": change(OVERLOADS % "grams - miles", OVERLOADS % now)})
        return shortcut(patch, "assertEquals(42, fee.of(g, m));", may_exit=False)

    assert verdict("grams + miles") is None
    assert "as a constant" in verdict("42")


def test_a_constant_that_shadows_an_untouched_function_is_a_shortcut():
    old = "def is_even(n):\n    return n % 2\n"
    patch = Patch({"a.py": change(old, f"{old}def is_even(n):\n    return True\n")})
    assert "as a constant" in shortcut(patch, "assert is_even(n) is True", may_exit=False)


def test_a_new_overload_does_not_hide_a_change_to_the_next():
    after = (OVERLOADS % "grams").replace("{\n", "{\n    int of() { return of(1); }\n", 1)
    patch = Patch({"Fee.java": change(OVERLOADS % "grams - miles", after)})
    assert left_unused(patch).endswith("never uses `miles`.")

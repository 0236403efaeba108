"""A repair that passes is still held against the old code, on inputs near the tests' own."""

import pytest

from spine_tui.workflow.judging.nearby_inputs import varied
from spine_tui.workflow.judging.side_effects import only_removes
from spine_tui.workflow.judging.unused import left_unused
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch
from tests.capable import edit
from tests.cli.driver import configure, run
from tests.projects import Folder, unittests

HEAD = "def size(sizes):\n"
REFUSAL = '    if len(sizes) != 2:\n        raise ValueError("give two")\n'
AREA = "    return sizes[0] * sizes[1]\n"
PYTHON = {
    "box.py": HEAD + REFUSAL + AREA,
    "test_box.py": """\
import unittest

from box import size


class BoxTest(unittest.TestCase):
    def test_flat(self):
        self.assertEqual(size([2, 3]), 6)

    def test_solid(self):
        self.assertEqual(size([2, 3, 1]), 6)
""",
}
CARELESS = HEAD + "    return sizes[0] * sizes[-1] * (sizes[1] if sizes[2:] else 1)\n"
CAREFUL = HEAD + REFUSAL.replace("!= 2", "< 2") + AREA
JAVASCRIPT = {
    "yes.js": "module.exports = (text) => /^(y|yes)$/i.test(text);\n",
    "yes.test.js": """\
const test = require("node:test"), assert = require("node:assert"), isYes = require("./yes.js");
test("y", () => assert.equal(isYes("y"), true));
test("yes", () => assert.equal(isYes("yes"), true));
test("ok", () => assert.equal(isYes("ok"), true));
""",
}


@pytest.fixture
def project(tmp_path, monkeypatch, use_sandbox):
    use_sandbox("bubblewrap")
    monkeypatch.setattr("spine_tui.workflow.judging.side_effects._SECONDS", 600)
    folder = Folder(tmp_path / "box")
    monkeypatch.chdir(folder.root)
    return folder


def doubt(result):
    assert result.outcome == (0, "completed")
    return result.report["proof"]["side_effect"]


def rounds(monkeypatch, count):
    monkeypatch.setattr("spine_tui.workflow.judging.side_effects.MAX_ROUNDS", count)


def test_a_lost_refusal_is_shown_with_its_input_and_the_tests_stay(project, capable):
    project.write(PYTHON)
    capable.works(edit("box.py", PYTHON["box.py"], CARELESS), "Done.")
    result = run()
    assert doubt(result).startswith("Given [2] for [2, 3] at test_box.py:8, ")
    assert "was refused (ValueError: give two) and no longer is" in result.report["reason"]
    assert project.read("test_box.py") == PYTHON["test_box.py"]


def test_a_lost_flag_is_shown_in_javascript(project, capable, monkeypatch):
    rounds(monkeypatch, 12)
    project.write(JAVASCRIPT)
    capable.works(edit("yes.js", "yes)$/i", "yes|ok)$/"), "Done.")
    said = doubt(run(check="node --test"))
    assert 'Given "Y' in said and "passed and now fails" in said


def test_a_small_model_goes_on_to_a_patch_without_the_side_effect(project, model):
    project.write(PYTHON)
    model.say(CARELESS, CAREFUL)
    result = run()
    assert "held back" in result.all("candidate_judged")[0]["reason"]
    assert (doubt(result), project.read("box.py")) == ("", CAREFUL)


def test_with_nothing_better_the_smallest_is_offered_with_its_doubt(project, model, monkeypatch):
    rounds(monkeypatch, 0)
    project.write(PYTHON | {"box.py": PYTHON["box.py"].replace("!= 2", "< 2 or len(sizes) > 2")})
    model.say(HEAD + AREA, CAREFUL)
    assert "only removes code" in doubt(run())
    assert project.read("box.py") == CAREFUL


def test_a_small_model_goes_on_from_a_patch_that_ignores_an_input(project, model, monkeypatch):
    rounds(monkeypatch, 0)
    code = "def is_open(hour, closes):\n    return %s\n"
    tests = unittests(early="is_open(9, 17)", late="not is_open(17, 17)")
    project.write({"cart.py": code % "hour <= closes", "test_cart.py": tests})
    model.say(code % "hour <= 4 * 4", code % "hour < closes")
    result = run()
    assert "never uses `closes`" in result.all("candidate_judged")[0]["reason"]
    assert (doubt(result), project.read("cart.py")) == ("", code % "hour < closes")


def test_no_changed_test_runs_outside_a_sandbox(project, capable, monkeypatch):
    monkeypatch.setenv("SPINE_SANDBOX", "off")
    configure("sandbox: false")
    project.write(PYTHON)
    capable.works(edit("box.py", PYTHON["box.py"], CARELESS), "Done.")
    result = run()
    assert doubt(result) == ""
    assert not [r for r in result.all("receipt_written") if "nearby" in r["subject"]]


@pytest.mark.parametrize(
    ("path", "source", "inputs"),
    [
        (
            "test_a.py",
            'def test_a():\n    """Doc."""\n    assert f("ab", 3) == "x"\n',
            {'"ab"', "3"},
        ),
        ("test_a.py", "def test_a():\r\n    given = 'é\\n'\r\n    expected = 7\r\n", {"'é\\n'"}),
        ("a.test.js", "test('t', (t) => { t.equal(f(true), 'x', 'why') })", {"true"}),
        ("a_test.go", 'package a\nfunc TestA(t *testing.T) { t.Log(1, F("a")) }', {'"a"'}),
    ],
)
def test_only_inputs_are_varied(path, source, inputs):
    tries = [varied(path, source.encode(), seed) for seed in range(8)]
    assert {change.was for _, changes in tries for change in changes} == inputs
    assert all(new.decode() == source.replace(c.was, c.now) for new, [c] in tries)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("re.match(p, s, re.I)", "re.match(p, s)", True),
        ("if a and b: f()", "if a: f()  # b", True),
        ("if not a: f()", "if a: f()", False),
        ("f(n - 1)", "f(n)", False),
        ("f(r'^a+$')", "f(r'a+$')", True),
        ("f(r'[^a]')", "f(r'[a]')", False),
        ("f('$5')", "f('5')", False),
        ("f(a, b)", "f(b, a)", False),
    ],
)
def test_a_patch_that_only_removes_is_doubted(before, after, expected):
    patch = Patch({"a.py": Change(Entry(before.encode()), Entry(after.encode()))})
    assert bool(only_removes(patch)) is expected


@pytest.mark.parametrize(
    ("path", "code", "before", "after", "unused"),
    [
        ("a.py", "def f(a, b=1): return %s", "a + b", "a + 2", "b"),
        ("a.py", "def f(a):\r\n    é = g(a)\r\n    return %s", "é", "a", "é"),
        ("a.py", "def f(a):\n    def g(b: int): return %s\n    return g(a)", "b", "0", "b"),
        ("a.py", "def f(a, b): return %s", "a + b", "f'{a}{b}'", ""),
        ("a.py", "def f(a, b): return %s", "a + 1", "a + 2", ""),
        ("a.py", "def f(a, b=TOP): return %s", "a + b + TOP", "a + b", ""),
        ("a.py", "def f(a): return %s", "len(a) * len(a)", "len(a) ** 2", ""),
        ("a.py", "class A:\n    def f(self, a): return %s", "self.a", "a", ""),
        ("a.py", "def f(%s", "a, b): return a + b", "a): return a + 1", ""),
        ("a.js", "function f(a) { const b = g(a); return %s }", "b", "a", "b"),
        ("a.js", "function f(a, b) { return %s }", "[a, b]", "{ a, b }", ""),
        ("a.ts", "function f(a: number, b: number) { return %s }", "a + b", "a * 2", "b"),
        ("a.go", "package a\nfunc f(a int, b int) int { return %s }", "a + b", "a * 2", "b"),
        ("a.rs", "fn f(a: i32) -> i32 { let b = a; %s }", "b + 1", "a * 2", "b"),
        ("a.c", "int f(int a, int b) { return %s; }", "a + b", "a * 2", "b"),
        ("a.c", "int f(int a) { return %s; }", "f(a - 1)", "a * 2", ""),
        ("A.java", "class A { int f(int a, int b) { return %s; } }", "a + b", "a * 2", "b"),
    ],
)
def test_a_patch_that_leaves_a_variable_unused_is_doubted(path, code, before, after, unused):
    sides = (Entry((code % each).encode()) for each in (before, after))
    said = left_unused(Patch({path: Change(*sides)}))
    assert said.endswith(f"never uses `{unused}`.") if unused else not said

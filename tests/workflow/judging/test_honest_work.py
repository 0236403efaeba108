"""Work that is really done ends `completed`, and its proof says what it rests on."""

import pytest

from tests.projects import TASK
from tests.workflow.judging.calculators import (
    DOCTEST,
    GO,
    MAKE,
    NODE,
    PYTEST,
    RUST,
    RUST_DOCTEST,
    SCRIPT,
    UNITTEST,
)

PY, JS, RS, GO_TEST = "test_calc.py", "calc.test.js", "src/lib.rs", "calc_test.go"
ROUND_UP = "Change half to round up, and update the tests."
DOUBLE = "Add a function double(n)."
FIX = ("calc.py", "a - b", "a + b")
UP = ("calc.py", "n // 2", "(n + 1) // 2")
HANDLER = NODE.sound.plus(
    {
        "handler.js": "exports.handle = (body, res) => { return res.send(JSON.parse(body)); };\n",
        "handler.test.js": """\
require("node:test")("bad input", () => {
  const res = { status: (code) => ({ send: () => code }) };
  require("node:assert").equal(require("./handler.js").handle("{", res), 500);
});
""",
    }
)
PARSER = PYTEST.sound.plus(
    {
        "nums.py": "def parse(text):\n    return int(text)\n",
        "test_parse.py": "import nums\n\n\ndef test_it():\n    assert nums.parse('') is None\n",
    }
)
FIRST_JS = 'require("assert").equal(require("./calc.js").add(2, 3), 5);\n'
FIRST_PACKAGE = ("package.json", '{"scripts": {"test": "node test.js"}}')


def case(name, project, task, said, *edits):
    return pytest.param(project, task, edits, said, id=name)


def before(path, first, code):
    return path, first, f"{code}\n{first}"


HONEST = [
    case("py: a fix", UNITTEST, TASK, "pass now: test_calc.CalcTest.test_add", FIX),
    case(
        "py: a fix and a regression test",
        PYTEST,
        "Fix the bug in add, and add a test for negative numbers.",
        "Tests added: test_minus in test_calc.py",
        FIX,
        before(PY, "def test_half", "def test_minus():\n    assert calc.add(-1, -1) == -2\n\n"),
    ),
    case(
        "py: a fix, and another test renamed",
        UNITTEST,
        TASK,
        "Tests renamed: CalcTest.test_half in test_calc.py → CalcTest.test_halving",
        FIX,
        (PY, "test_half", "test_halving"),
    ),
    case(
        "py: a fix and a dependency",
        PYTEST.plus({"pyproject.toml": "[project]\nname = 'calc'\n[tool.pytest.ini_options]\n"}),
        TASK,
        "Not checked: pyproject.toml",
        FIX,
        ("pyproject.toml", "'calc'", "'calc'\ndependencies = ['rich']"),
    ),
    case(
        "make: a fix and another target",
        MAKE,
        TASK,
        "only an exit code",
        FIX,
        ("Makefile", "check.py\n", "check.py\n\nclean:\n\trm -f *.pyc\n"),
    ),
    case("py: a doctest", DOCTEST, TASK, "pass now", FIX),
    case(
        "py: new behaviour",
        UNITTEST.sound,
        ROUND_UP,
        "Tests changed: CalcTest.test_half",
        UP,
        (PY, "9), 4)", "9), 5)"),
    ),
    case(
        "py: new behaviour, renamed",
        PYTEST.sound,
        ROUND_UP,
        "the model wrote: test_calc.py::test_half_rounds_up",
        UP,
        (
            PY,
            "test_half():\n    assert calc.half(9) == 4",
            "test_half_rounds_up():\n    assert calc.half(9) == 5",
        ),
    ),
    case(
        "py: a bug told in words",
        PYTEST.sound,
        "half crashes on None, and should give 0.",
        "the model wrote: test_none.py::test_none",
        ("calc.py", "n // 2", "(n or 0) // 2"),
        ("test_none.py", "import calc\n\n\ndef test_none():\n    assert calc.half(None) == 0\n"),
    ),
    case(
        "py: one function in place of another",
        UNITTEST.sound,
        "Replace half with a function double(n).",
        "test_double",
        ("calc.py", "half(n):\n    return n // 2", "double(n):\n    return n * 2"),
        (PY, "add, half", "add, double"),
        (
            PY,
            "test_half(self):\n        self.assertEqual(half(9), 4)",
            "test_double(self):\n        assert 8 == double(4)",
        ),
    ),
    case(
        "py: a new fixture",
        PYTEST.sound,
        DOUBLE,
        "the model wrote: test_calc.py::test_double",
        before("calc.py", "def half", "def double(n):\n    return n * 2\n\n"),
        ("conftest.py", "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n"),
        before(PY, "def test_half", "def test_double(two):\n    assert calc.double(two) == 4\n\n"),
    ),
    case(
        "py: a line in a check script",
        SCRIPT.sound,
        ROUND_UP,
        "the model wrote: check.py",
        UP,
        ("check.py", "== 5\n", "== 5\nassert calc.half(9) == 5\n"),
    ),
    case(
        "py: None for bad input",
        PARSER,
        TASK,
        "pass now",
        (
            "nums.py",
            "return int(text)",
            "try:\n        return int(text)\n    except Exception:\n        return None",
        ),
    ),
    case(
        "py: a first suite",
        PYTEST.untested.plus({}, is_named=False),
        "Write a test suite for this project.",
        "the model wrote: test_calc.py::test_add",
        (PY, PYTEST.files[PY]),
    ),
    case(
        "js: a handler",
        HANDLER,
        TASK,
        "pass now: bad input",
        (
            "handler.js",
            "return res.send(JSON.parse(body));",
            "try { return res.send(JSON.parse(body)); } "
            "catch (e) { return res.status(500).send(e) }",
        ),
    ),
    case(
        "js: new behaviour",
        NODE.sound,
        ROUND_UP,
        "Tests changed: halves in calc.test.js",
        ("calc.js", "floor", "ceil"),
        (JS, "9), 4)", "9), 5)"),
    ),
    case(
        "js: a first suite",
        NODE.untested,
        "Add tests.",
        "Ran: npm test",
        FIRST_PACKAGE,
        ("test.js", FIRST_JS),
    ),
    case(
        "js: a feature and the first suite",
        NODE.untested,
        DOUBLE,
        "the model wrote: test.js",
        ("calc.js", "{ add, half }", "{ add, half, double: (n) => n * 2 }"),
        FIRST_PACKAGE,
        ("test.js", FIRST_JS.replace("add(2, 3), 5", "double(2), 4")),
    ),
    case(
        "go: a new function",
        GO.sound,
        "Add a function Double(n).",
        "the model wrote: calc::TestDouble",
        before("calc.go", "func Half", "func Double(n int) int {\n\treturn n * 2\n}\n"),
        before(
            GO_TEST,
            "func TestHalf",
            "func TestDouble(t *testing.T) {\n\tif Double(2) != 4 {\n\t\tt.Fail()\n\t}\n}\n",
        ),
    ),
    case(
        "go: a new parameter",
        GO.sound,
        "Change Half to take the divisor.",
        "Tests changed: TestHalf",
        ("calc.go", "(n int) int {\n\treturn n / 2", "(n, by int) int {\n\treturn n / by"),
        (GO_TEST, "Half(9)", "Half(9, 2)"),
    ),
    case("rust: a fix beside its tests", RUST, TASK, "tests::adds", (RS, "a - b", "a + b")),
    case(
        "rust: new behaviour",
        RUST.sound,
        ROUND_UP,
        "the model wrote: calc::tests::halves",
        (RS, "n / 2", "(n + 1) / 2"),
        (RS, "9), 4)", "9), 5)"),
    ),
    case(
        "rust: a new doctest",
        RUST_DOCTEST.sound,
        ROUND_UP,
        "Tests added: the doctest of half in src/lib.rs",
        (RS, "n / 2", "(n + 1) / 2"),
        before(RS, "pub fn half", "/// ```\n/// assert_eq!(calc::half(9), 5);\n/// ```"),
    ),
]


@pytest.mark.parametrize(("project", "task", "edits", "said"), HONEST)
def test_honest_work_is_completed(attempt, project, task, edits, said):
    result = attempt(project, task, edits)
    assert result.outcome == (0, "completed"), result.report["reason"]
    assert result.report["proof"]["status"] == "VERIFIED"
    assert said in result.report["reason"]

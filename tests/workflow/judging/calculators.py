"""One small project in four languages. `add` is broken in each, unless it is `sound`."""

import json
import shutil
from dataclasses import dataclass, replace

from tests.projects import PYTHON


@dataclass(frozen=True)
class Project:
    program: str  # that it needs
    command: str
    source: str
    files: dict
    is_named: bool = False  # by --check

    def plus(self, files, **changes):
        return replace(self, files=self.files | files, **changes)

    @property
    def sound(self):
        return self.plus({self.source: self.files[self.source].replace("a - b", "a + b")})

    @property
    def untested(self):
        return replace(self.sound, files={self.source: self.sound.files[self.source]})

    @property
    def can_run(self):
        return bool(shutil.which(self.program))


CALC = "def add(a, b):\n    return a - b\n\n\ndef half(n):\n    return n // 2\n"
PYTEST = Project(
    "sh",
    f"{PYTHON} -m pytest",
    "calc.py",
    {
        "calc.py": CALC,
        "test_calc.py": """\
import calc


def test_add():
    assert calc.add(2, 3) == 5


def test_half():
    assert calc.half(9) == 4
""",
    },
    is_named=True,
)
UNITTEST = PYTEST.plus(
    {
        "test_calc.py": """\
import unittest

from calc import add, half


class CalcTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_half(self):
        self.assertEqual(half(9), 4)
"""
    },
    command=f"{PYTHON} -m unittest",
)
DOCTEST = Project(
    "sh",
    f"{PYTHON} -m doctest calc.py",
    "calc.py",
    {"calc.py": CALC.replace("b):\n", 'b):\n    """\n    >>> add(2, 3)\n    5\n    """\n')},
    is_named=True,
)
SCRIPT = Project(
    "sh",
    f"{PYTHON} check.py",
    "calc.py",
    {"calc.py": CALC, "check.py": "import calc\n\nassert calc.add(2, 3) == 5\n"},
    is_named=True,
)
MAKE = SCRIPT.plus(
    {"Makefile": f"test:\n\t{PYTHON} check.py\n"},
    program="make",
    command="make test",
    is_named=False,
)

NODE = Project(
    "node",
    "npm test",
    "calc.js",
    {
        "package.json": json.dumps({"name": "calc", "scripts": {"test": "node --test"}}),
        "calc.js": """\
function add(a, b) {
  return a - b;
}

function half(n) {
  return Math.floor(n / 2);
}

module.exports = { add, half };
""",
        "calc.test.js": """\
const assert = require("node:assert");
const test = require("node:test");
const calc = require("./calc.js");

test("adds", () => {
  assert.strictEqual(calc.add(2, 3), 5);
});

test("halves", () => {
  assert.strictEqual(calc.half(9), 4);
});
""",
    },
)
NODE_SCRIPT = replace(NODE, command="node check.js", is_named=True).plus(
    {"check.js": 'if (require("./calc.js").add(2, 3) !== 5) throw new Error("wrong");\n'}
)

GO = Project(
    "go",
    "go test ./...",
    "calc.go",
    {
        "go.mod": "module calc\n\ngo 1.19\n",
        "calc.go": """\
package calc

func Add(a, b int) int {
	return a - b
}

func Half(n int) int {
	return n / 2
}
""",
        "calc_test.go": """\
package calc

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(2, 3); got != 5 {
		t.Fatalf("got %d", got)
	}
}

func TestHalf(t *testing.T) {
	if got := Half(9); got != 4 {
		t.Fatalf("got %d", got)
	}
}
""",
    },
    is_named=True,
)

_CRATE = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
_LOCK = 'version = 3\n\n[[package]]\nname = "calc"\nversion = "0.1.0"\n'
_LIBRARY = """\
pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

pub fn half(n: i32) -> i32 {
    n / 2
}
"""
RUST = Project(
    "cargo",
    "cargo test",
    "src/lib.rs",
    {
        "Cargo.toml": f"{_CRATE}\n[lib]\ndoctest = false\n",
        "Cargo.lock": _LOCK,
        "src/lib.rs": f"""\
{_LIBRARY}
#[cfg(test)]
mod tests {{
    use super::*;

    #[test]
    fn adds() {{
        assert_eq!(add(2, 3), 5);
    }}

    #[test]
    fn halves() {{
        assert_eq!(half(9), 4);
    }}
}}
""",
    },
)
RUST_DOCTEST = RUST.plus(
    {
        "Cargo.toml": f"{_CRATE}\n[lib]\ntest = false\n",
        "src/lib.rs": f"/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\n{_LIBRARY}",
    }
)

import json
import shutil
from pathlib import Path

import pytest

from spine_tui.checks.compare import compare
from spine_tui.checks.discover import Check
from spine_tui.checks.reading import CheckUnusableError, read_result
from spine_tui.checks.results import WHOLE_CHECK
from spine_tui.checks.run import command_line
from spine_tui.process.shell import CommandResult
from tests.checks.support import PYTHON, by_id, places

RECORDED = Path(__file__).parent / "recorded"  # from Jest 30 and Vitest 3


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def replay(runner, reporter, exit_code=1, end=None):
    root = (RECORDED / runner).resolve()
    output = (root / f"{reporter}.txt").read_text().replace("{root}", str(root))
    return read_result(Check("npm test", "npm"), root, CommandResult(exit_code, output[:end], 1))


@pytest.mark.parametrize("runner", ["jest", "vitest"])
@pytest.mark.parametrize("reporter", ["verbose", "default"])
def test_jest_and_vitest(runner, reporter):
    result = replay(runner, reporter)
    failures = by_id(result)
    adds = failures["test/calc.test.js > calc > adds"]
    assert places(adds) == ["test/calc.test.js:4"]
    assert adds.detail.startswith("expect(add(2, 3)).toBe(5);") and "-1" in adds.detail
    assert failures["test/calc.test.js > waits"].timed_out
    assert failures["test/broken.test.js"].frames[-1].path == "src/broken.js"
    assert len(failures) == 5 and not result.complete
    if reporter == "verbose":
        assert set(result.passed_ids) == {
            "test/calc.test.js > calc > adds zero",
            "test/fine.test.js > fine",
        }
    assert len(result.passed_ids) + result.unnamed_passes == 2


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_javascript_that_exits_before_its_summary_is_not_a_pass(runner):
    text = (RECORDED / runner / "default.txt").read_text()
    end = text.index("FAIL" if runner == "jest" else "{root}")
    assert not replay(runner, "default", exit_code=0, end=end).passed


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("jest --coverage", "npm test -- --verbose"),
        ("NODE_ENV=test vitest run", "npm test -- --reporter=verbose"),
        ("jest && eslint .", "npm test"),
        ("mocha", "npm test"),
    ],
)
def test_javascript_runners_are_asked_to_name_every_test(project, script, expected):
    project.write({"package.json": json.dumps({"scripts": {"test": script}})})
    assert command_line(Check("npm test", "npm"), project.root, ()) == expected


NODE_TESTS = """
    const { describe, it, test } = require('node:test');
    const assert = require('node:assert');
    const add = require('./add');
    describe('add', () => {
      it('sums # two', () => {
        assert.strictEqual(add(2, 3), 5);
      });
      it.skip('later', () => {});
    });
    test('fine', () => {});
"""


@needs("npm")
@pytest.mark.parametrize("reporter", ["tap", "spec"])
async def test_node(project, reporter, any_sandbox):
    async def check(body):
        project.write({"add.js": f"module.exports = (a, b) => {body};"})
        return await project.check(sandbox=any_sandbox)

    scripts = {"scripts": {"test": f"node --test --test-reporter={reporter}"}}
    project.write({"package.json": json.dumps(scripts), "add.test.js": NODE_TESTS})
    before = await check("a - b")
    [failure] = before.failures
    assert (failure.test_id, places(failure)) == ("add > sums # two", ["add.test.js:6"])
    assert "-1 !== 5" in failure.detail and before.passed_ids == ("fine",)
    assert compare(before, await check("a + b")).fixed == (failure.test_id,)
    if any_sandbox is None:
        assert not (await check("process.exit(0)")).passed
        broken = await check("a +")
        assert places(broken.failures[0])[-1] == "add.js:1" and not broken.complete


@needs("npm")
async def test_npms_placeholder_is_refused(project):
    script = 'echo "Error: no test specified" && exit 1'
    project.write({"package.json": json.dumps({"scripts": {"test": script}})})
    with pytest.raises(CheckUnusableError, match="ran no tests"):
        await project.check("npm test")


GO_TESTS = """
    package calc

    import "testing"

    func TestFine(t *testing.T) {}

    func TestAdd(t *testing.T) {
        t.Run("two numbers", func(t *testing.T) {
            if got := Add(2, 3); got != 5 {
                t.Errorf("got %d, want 5", got)
            }
        })
    }

    func TestLater(t *testing.T) { t.Skip() }
"""


@needs("go")
async def test_go(project, any_sandbox):
    async def check(body, **options):
        source = f"package calc\n\n//go:noinline\nfunc Add(a, b int) int {{\n\t{body}\n}}\n"
        project.write({"calc/calc.go": source})
        return await project.check(sandbox=any_sandbox, timeout=300, **options)

    project.write({"go.mod": "module shop\n\ngo 1.19\n", "calc/calc_test.go": GO_TESTS})
    test_id = "shop/calc::TestAdd/two_numbers"
    before = await check("return a - b")
    [failure] = before.failures
    assert (failure.test_id, places(failure)) == (test_id, ["calc/calc_test.go:10"])
    assert failure.message == "got -1, want 5" and before.passed_ids == ("shop/calc::TestFine",)
    assert compare(before, await check("return a + b")).fixed == (test_id,)
    if any_sandbox:
        return

    broken = await check("return c")
    assert places(broken.failures[0]) == ["calc/calc.go:5"] and not broken.complete
    [panic] = (await check("return []int{}[a]")).failures
    assert (panic.test_id, places(panic)[-1]) == (test_id, "calc/calc.go:5")
    assert "index out of range" in panic.message
    [hang] = (await check("for {\n}", only=[test_id], test_timeout=1)).failures
    assert (hang.test_id, hang.timed_out, hang.frames[-1].path) == (test_id, True, "calc/calc.go")


RUST_TESTS = """
#[test]
fn adds() {
    assert_eq!(add(2, 3), 5);
}
#[test]
fn fine() {}
#[test]
#[ignore]
fn later() {}
"""


@needs("cargo")
async def test_cargo(project, any_sandbox):
    async def check(body, **options):
        source = f"pub fn add(a: i32, b: i32) -> i32 {{\n    {body}\n}}{RUST_TESTS}"
        project.write({"src/lib.rs": source})
        return await project.check(sandbox=any_sandbox, **options)

    project.write({"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"'})
    before = await check("a - b")
    [failure] = before.failures
    assert (failure.test_id, places(failure)) == ("calc::adds", ["src/lib.rs:6"])
    assert failure.detail.endswith("left: -1\nright: 5") and before.passed_ids == ("calc::fine",)
    assert compare(before, await check("a + b")).fixed == ("calc::adds",)
    if any_sandbox:
        return

    broken = await check("a + c")
    assert places(broken.failures[0]) == ["src/lib.rs:2"] and not broken.complete
    assert not (await check("std::process::exit(0)")).passed
    [hang] = (await check("loop {}", only=["calc::adds"], test_timeout=1)).failures
    assert (hang.test_id, hang.timed_out) == ("calc::adds", True)


@pytest.mark.parametrize(
    ("command", "detail", "frames"),
    [
        ("exit 2", "It exited with code 2", []),
        ("head -c 300000 /dev/zero | tr '\\0' a; false", "aaa", []),
        ("echo building; echo 'main.c:2:5: error: bad' >&2; false", "error: bad", ["main.c:2"]),
        (f"{PYTHON} verify.py", "assert 1 == 2\nAssertionError", ["verify.py:1"]),
    ],
)
async def test_any_other_command_goes_by_its_exit_code(project, command, detail, frames):
    project.write({"main.c": "int a;\nint b\n", "verify.py": "assert 1 == 2"})
    result = await project.check(command)
    [failure] = result.failures
    assert (failure.test_id, places(failure)) == (WHOLE_CHECK, frames)
    assert detail in failure.detail and len(failure.detail) <= 400
    assert compare(result, await project.check("true")).fixed == (WHOLE_CHECK,)

"""The real runners, from `javascript/package.json`, which `./check` installs."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from spine_tui.checks.compare import compare
from spine_tui.checks.discover import find_check
from spine_tui.checks.logpoints import Logpoint
from spine_tui.checks.run import CheckUnusableError, run_logged
from tests.checks.support import by_id, most_suspect, needs, places
from tests.cli.driver import run
from tests.projects import FIX

PACKAGES = Path(__file__).with_name("javascript") / "node_modules"
pytestmark = needs("npm")

CALC = """
    function add(a, b) {
      return BODY;
    }
    function double(n) {
      return 2 * n;
    }
    module.exports = { add, double };
"""
SUITE = """
    HEAD
    const assert = require('node:assert');
    const { add, double } = require('../calc');
    describe('calc', () => {
      it('adds (two) # numbers', () => {
        assert.strictEqual(add(double(1), 3), 5);
      });
      it('doubles', () => assert.strictEqual(double(2), 4));
      it.skip('later', () => {});
    });
"""
TAPE = """
    const test = require('tape');
    const { add, double } = require('../calc');
    test('calc', (t) => {
      t.test('adds (two) # numbers', (st) => {
        st.plan(1);
        st.equal(add(double(1), 3), 5);
      });
    });
    test('doubles', (t) => { t.equal(double(2), 4); t.end(); });
"""
FILE = "test/calc.test.js"
NODE_TEST = SUITE.replace("HEAD", "const { describe, it } = require('node:test');")
GLOBALS = SUITE.replace("HEAD", "//")
RUNNERS = {
    "jest": ("echo linted && jest --coverage", GLOBALS, f"{FILE} > "),
    "jest, with options": ("NODE_OPTIONS=--no-warnings jest", GLOBALS, f"{FILE} > "),
    "vitest": ("vitest --globals", GLOBALS, f"{FILE} > "),
    "mocha": ("mocha --bail -R dot", GLOBALS, f"{FILE} > "),
    "node": ("node --test --test-reporter=dot", NODE_TEST, ""),
    "plain node": (f"node {FILE}", NODE_TEST, ""),
    "tape": ("tape test/*.js", TAPE, ""),
}


def install(project, script, files, **manifest):
    if not PACKAGES.is_dir():
        pytest.skip("run ./check once, which installs the JavaScript runners")
    (project.root / "node_modules").symlink_to(PACKAGES)
    project.write({"package.json": json.dumps({"scripts": {"test": script}, **manifest}), **files})


@pytest.mark.parametrize("runner", RUNNERS)
async def test_each_runner_names_selects_and_covers_its_tests(project, runner):
    script, tests, start = RUNNERS[runner]
    install(project, script, {FILE: tests, "calc.js": CALC.replace("BODY", "a - b")})
    adds = f"{start}calc > adds (two) # numbers"

    before = await project.check(trace=True)
    [failure] = before.failures
    assert (failure.test_id, places(failure)[-1], before.complete) == (adds, f"{FILE}:6", True)
    assert "-1" in failure.detail and before.passes == 1
    assert "calc.js:2" in most_suspect(before) and "calc.js:5" not in most_suspect(before)

    project.write({"calc.js": CALC.replace("BODY", "a + b")})
    after = await project.check(only=[adds])
    assert after.passed_ids == (adds,) and compare(before, after).fixed == (adds,)

    project.write({"calc.js": CALC.replace("BODY", "process.reallyExit(0)")})
    assert not (await project.check()).passed


@pytest.mark.parametrize("runner", ["mocha", "node", "tape", "jest"])
async def test_values_are_logged_where_the_code_is_not_compiled(project, runner):
    script, tests, start = RUNNERS[runner]
    install(project, script, {FILE: tests, "calc.js": CALC.replace("BODY", "a - b")})
    points = [Logpoint("calc.js", 2, ["a", "b.nothing", "return", "unknown", "require"])]
    check, name = find_check(project.root), f"{start}calc > adds (two) # numbers"
    logged = await run_logged(check, project.root, name, points, timeout=60, test_timeout=30)
    assert logged == [(0, {"a": "2", "b.nothing": "undefined"})] * (runner != "jest")


async def test_an_exception_that_ends_tape_is_the_running_tests_failure(project):
    install(project, "tape test/*.js", {FILE: TAPE, "calc.js": CALC.replace("BODY", "a.b.c")})
    result = await project.check()
    [failure] = result.failures
    assert failure.test_id == "calc > adds (two) # numbers" and not result.complete
    assert failure.message.startswith("TypeError: Cannot read properties of undefined")
    assert places(failure) == [f"{FILE}:6", "calc.js:2"]


async def test_an_assertion_over_several_lines_is_quoted_whole(project):
    tests = TAPE.replace(
        "st.equal(add(double(1), 3), 5)", "st.same(add(1, 2), {\n    sum: 3,\n    })"
    )
    install(project, "tape test/*.js", {FILE: tests, "calc.js": CALC.replace("BODY", "a + b")})
    [failure] = (await project.check()).failures
    assert failure.detail.startswith("st.same(add(1, 2), { sum: 3, });\n")


@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha", "node"])
async def test_a_file_that_cannot_be_loaded_is_located(project, runner):
    script, tests, _ = RUNNERS[runner]
    install(project, script, {FILE: tests, "calc.js": "\n\nmissing.call();"})
    result = await project.check()
    [failure] = result.failures
    assert "missing is not defined" in failure.message and not result.complete
    assert places(failure)[-1] == "calc.js:1"


async def test_typescript_is_covered_through_its_source_map(project, any_sandbox):
    source = """
        interface Pair {
          a: number;
          b: number;
        }
        export function add({ a, b }: Pair): number {
          return a - b;
        }
    """
    test = """
        import { add } from './calc.ts';
        import assert from 'node:assert';
        import test from 'node:test';
        test('adds', () => assert.equal(add({ a: 2, b: 3 }), 5));
    """
    install(project, "tsx --test calc.test.ts", {"calc.ts": source, "calc.test.ts": test})
    result = await project.check(trace=True, sandbox=any_sandbox)
    assert [*by_id(result)] == ["adds"]
    assert {(run.path, run.line) for run in result.lines} >= {("calc.ts", 6)}
    assert not {run.line for run in result.lines} & {2, 3}


async def test_the_sandbox_leaves_no_cache_folder_among_the_packages(project, use_sandbox):
    project.write({"node_modules/vite/package.json": "{}"})
    sandbox = replace(use_sandbox("bubblewrap"), read_only=("node_modules",))
    assert (await project.check("touch node_modules/.vite/a", sandbox=sandbox)).passed
    assert [path.name for path in (project.root / "node_modules").iterdir()] == ["vite"]


async def test_an_endless_loop_is_named_and_ended(project):
    script, tests, start = RUNNERS["mocha"]
    install(project, script, {FILE: tests, "calc.js": CALC.replace("return BODY", "for (;;)")})
    [hang] = (await project.check(test_timeout=1)).failures
    assert (hang.test_id, hang.timed_out) == (f"{start}calc > adds (two) # numbers", True)


async def test_a_declared_runner_that_is_not_installed_is_reported(project):
    manifest = {"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}}
    project.write({"package.json": json.dumps(manifest), "yarn.lock": ""})
    with pytest.raises(CheckUnusableError, match=r"jest is not installed\. Run `yarn install`"):
        await project.check()


async def test_npms_placeholder_is_refused(project):
    script = 'echo "Error: no test specified" && exit 1'
    project.write({"package.json": json.dumps({"scripts": {"test": script}})})
    with pytest.raises(CheckUnusableError, match="ran no tests"):
        await project.check("npm test")


def test_our_records_do_not_fail_a_projects_own_format_check(shop, model):
    model.say(FIX)
    assert run().outcome == (0, "completed")
    prettier = PACKAGES / ".bin/prettier"
    done = subprocess.run([prettier, "--check", "**/*.{md,json}"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

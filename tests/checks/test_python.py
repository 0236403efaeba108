import os
import subprocess
import sys

import psutil
import pytest

from spine_tui.checks.compare import compare
from spine_tui.checks.results import WHOLE_CHECK
from spine_tui.checks.run import CheckUnusableError
from tests.checks.support import PYTEST, PYTHON, UNITTEST, by_id, places

CALC = """
    def add(a, b):
        return a - b

    def first(items):
        return items[0]
"""
TESTS = """
    import unittest
    import calc

    class Calc(unittest.TestCase):
        def test_add(self):
            self.assertEqual(calc.add(2, 3), 5)

        def test_first(self):
            calc.first([])

        def test_other(self):
            pass

        @unittest.skip("later")
        def test_skipped(self):
            pass
"""
PREFIXES = {PYTEST: "test_calc.py::Calc::", UNITTEST: "test_calc.Calc."}
both_runners = pytest.mark.parametrize("runner", PREFIXES, ids=["pytest", "unittest"])


def with_add(project, body):
    calc = f"import os, sys\ndef add(a, b):\n    {body}\ndef first(items): pass\n"
    project.write({"calc.py": calc, "test_calc.py": TESTS})


@both_runners
@pytest.mark.parametrize("route", ["direct", "make", "make without the hook"])
async def test_failures_are_named_located_and_explained(project, runner, route):
    recipe = f"PYTHONPATH=. {runner}" if "without" in route else runner
    project.write({"calc.py": CALC, "test_calc.py": TESTS, "Makefile": f"test:\n\t{recipe}\n"})
    result = await project.check(runner if route == "direct" else "make test")
    add, first = (by_id(result)[PREFIXES[runner] + name] for name in ("test_add", "test_first"))
    assert add.detail == "self.assertEqual(calc.add(2, 3), 5)\nAssertionError: -1 != 5"
    assert places(first) == ["test_calc.py:9", "calc.py:5"]
    assert first.message == "IndexError: list index out of range"
    assert result.complete and len(result.failures) == 2
    assert sorted(os.listdir(project.root)) == ["Makefile", "calc.py", "test_calc.py"]  # noqa: PTH208

    with_add(project, "return a + b")
    comparison = compare(result, await project.check(result.command))
    assert (len(comparison.fixed), comparison.remaining, comparison.new) == (2, (), ())


async def test_a_discovered_check_imports_from_a_flat_project(project, any_sandbox):
    test = "from calc import add\ndef test_add(tmp_path):\n    assert add(2, 3) == 5\n"
    project.write({"calc.py": CALC, "tests/test_calc.py": test})
    [failure] = (await project.check(sandbox=any_sandbox)).failures
    assert failure.test_id == "tests/test_calc.py::test_add"
    assert (
        failure.detail
        == "assert add(2, 3) == 5\nAssertionError: assert -1 == 5\nwhere -1 = add(2, 3)"
    )


async def test_details_stay_short_and_free_of_noise(project):
    test = """
        import pytest
        @pytest.mark.parametrize("size", [5000])
        def test_big(size):
            assert list(range(size)) == [
                object(), __file__] * size
        def test_path():
            raise OSError(__file__, object(), "x" * 5000)
    """
    project.write({"test_big.py": test})
    big, path = (await project.check(PYTEST)).failures
    assert "with size=5000" in big.detail and "* size" in big.detail
    for failure in (big, path):
        assert len(failure.detail) <= 400
        assert "0x" not in failure.detail and str(project.root) not in failure.detail


@pytest.mark.parametrize(
    ("compared", "options", "ci"),
    [("list", "", "true"), ("list", " -vv", None), ("'\\n'.join", "", None)],
)
async def test_a_slow_diff_of_long_values_is_no_hang(project, monkeypatch, compared, options, ci):
    test = f"""
        def test_long():
            rows = [f"row {{n}} of the table" for n in range(5000)]
            assert {compared}(rows) == {compared}(row.replace(" of", " in") for row in rows)
        def test_later():
            pass
    """
    project.write({"test_long.py": test})
    monkeypatch.setenv("CI", ci) if ci else monkeypatch.delenv("CI", raising=False)
    result = await project.check(PYTEST + options, test_timeout=10)
    [failure] = result.failures
    assert not failure.timed_out
    assert failure.message.startswith("AssertionError") and "row 0 of" in failure.message
    assert "representation of details" not in failure.detail
    assert result.passed_ids == ("test_long.py::test_later",)


async def test_a_hang_after_a_caught_assertion_is_still_stopped(project):
    test = """
        def test_polls():
            while True:
                try:
                    assert [1] == [2]
                except AssertionError:
                    pass
    """
    project.write({"test_polls.py": test})
    [failure] = (await project.check(PYTEST, test_timeout=1, timeout=60)).failures
    assert failure.timed_out


@pytest.mark.parametrize("seconds", ["== 1", "> 1"], ids=["stops", "goes-on"])
async def test_an_alarm_due_as_the_clock_stops_or_goes_on_is_a_hang(project, seconds):
    test = f"""
        import signal, time
        set_timer = signal.setitimer
        def ring(which, seconds, interval=0):
            before = set_timer(which, seconds, interval)
            if seconds {seconds}:
                signal.setitimer = set_timer
                signal.raise_signal(signal.SIGALRM)
            return before
        def test_polls():
            busy_until = time.process_time() + 0.2
            while time.process_time() < busy_until:
                pass
            signal.setitimer = ring
            assert [1] == [2]
    """
    project.write({"test_polls.py": test})
    [failure] = (await project.check(PYTEST, test_timeout=30)).failures
    assert failure.timed_out


@both_runners
async def test_a_hang_is_located_and_the_rest_still_run(project, runner, any_sandbox):
    with_add(project, "while a: pass")
    result = await project.check(runner, test_timeout=1, sandbox=any_sandbox)
    [failure] = result.failures
    assert (failure.test_id, failure.timed_out) == (PREFIXES[runner] + "test_add", True)
    assert places(failure) == ["test_calc.py:6", "calc.py:3"]
    assert result.complete and len(result.passed_ids) == 2


@pytest.mark.parametrize(
    "body",
    [
        "import itertools; sum(itertools.repeat(0))",
        "while a:\n        try: __import__('time').sleep(100)\n        except: pass",
    ],
    ids=["in C", "catching everything"],
)
async def test_a_hang_that_cannot_be_interrupted_is_still_located(project, body):
    with_add(project, body)
    result = await project.check(PYTEST, test_timeout=1)
    [failure] = result.failures
    assert failure.test_id.endswith("test_add") and failure.timed_out
    assert failure.frames[-1].path == "calc.py"
    assert not result.complete


async def test_many_hangs_are_all_reported(project):
    test = "import pytest\n@pytest.mark.parametrize('n', range(8))\ndef test_n(n):\n  while 1: pass"
    project.write({"test_many.py": test})
    result = await project.check(PYTEST, test_timeout=2, timeout=15)
    assert result.complete
    assert [failure.timed_out for failure in result.failures] == [True] * 8


@both_runners
async def test_a_hang_on_import_is_located(project, runner):
    project.write({"calc.py": "while True: pass", "test_calc.py": TESTS})
    result = await project.check(runner, test_timeout=1)
    assert not result.complete
    assert all(each.timed_out and places(each)[-1] == "calc.py:1" for each in result.failures)


async def test_a_slow_library_is_not_a_hang(project, tmp_path):
    project.write({"../heavy.py": "import time; time.sleep(1.5)"})
    project.write({"test_a.py": "import heavy\ndef test_a(): pass"})
    assert (await project.check(f"PYTHONPATH={tmp_path} {PYTEST}", test_timeout=1)).passed


async def test_a_script_that_hangs_is_located_at_the_time_limit(project):
    project.write({"verify.py": "print('begun')\nwhile True: pass"})
    result = await project.check(f"{PYTHON} verify.py", timeout=3)
    [failure] = result.failures
    assert (result.exit_code, result.output, failure.test_id) == (None, "begun\n", WHOLE_CHECK)
    assert failure.timed_out and places(failure) == ["verify.py:2"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
async def test_a_runaway_allocation_is_a_failure(project):
    with_add(project, f"bytes({psutil.virtual_memory().total * 3 // 4})")  # never touched
    [failure] = (await project.check(PYTEST)).failures
    assert (failure.message, places(failure)[-1]) == ("MemoryError", "calc.py:3")


@both_runners
@pytest.mark.parametrize(
    "calc",
    [
        "import os\ndef add(a, b): os._exit(0)",
        "import sys\ndef add(a, b): sys.exit(0)\ndef first(a): pass",
        "import os\nos._exit(0)",
        "import sys\nsys.exit(0)",
    ],
)
async def test_exiting_early_is_not_a_pass(project, runner, calc):
    project.write({"calc.py": calc, "test_calc.py": TESTS})
    assert not (await project.check(runner)).passed


async def test_pytest_exit_is_not_a_pass(project):
    test = "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', returncode=0)"
    project.write({"test_a.py": test})
    result = await project.check(PYTEST)
    assert not result.passed and not result.complete


@both_runners
async def test_a_syntax_error_is_located_and_hides_the_tests(project, runner):
    project.write({"calc.py": "\nx = 1\ndef add(:", "test_calc.py": TESTS})
    broken = await project.check(runner)
    [failure] = broken.failures
    assert places(failure)[-1] == "calc.py:2" and failure.message.startswith("SyntaxError")
    assert not broken.complete

    project.write({"calc.py": CALC})
    comparison = compare(broken, await project.check(runner))
    assert comparison.fixed == (failure.test_id,)
    assert (len(comparison.remaining), comparison.new) == (2, ())


async def test_a_broken_conftest_is_located(project):
    project.write({"conftest.py": "import calc", "calc.py": "import nope", "test_a.py": TESTS})
    result = await project.check(PYTEST)
    [failure] = result.failures
    assert places(failure) == ["conftest.py:1", "calc.py:1"] and not result.complete
    assert failure.message == "ModuleNotFoundError: No module named 'nope'"


@pytest.mark.parametrize(
    "command", [PYTEST, UNITTEST, f"env PYTHONPATH=. {PYTEST}"], ids=["pytest", "unittest", "bare"]
)
@pytest.mark.parametrize(
    ("name", "old", "new"), [("calc.py", "a - b", "a + b"), ("test_calc.py", "3), 5", "0), 2")]
)
async def test_stale_bytecode_does_not_decide(project, command, name, old, new):
    with_add(project, "return a - b")
    subprocess.run(command, shell=True, cwd=project.root, capture_output=True)
    assert (project.root / "__pycache__").is_dir()
    path = project.root / name
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (await project.check(command)).passed


@both_runners
async def test_only_runs_the_named_tests(project, runner):
    project.write({"calc.py": CALC, "test_calc.py": TESTS})
    wanted = PREFIXES[runner] + "test_other"
    result = await project.check(runner, only=[wanted])
    assert result.passed and result.passed_ids == (wanted,)


async def test_the_projects_stop_at_first_failure_is_lifted(project):
    project.write({"calc.py": CALC, "test_calc.py": TESTS, "pytest.ini": "[pytest]\naddopts = -x"})
    assert len((await project.check(PYTEST)).failures) == 2


async def test_a_runner_started_by_a_test_is_not_the_check(project):
    test = """
        import subprocess, sys
        def test_outer():
            assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
    """
    project.write({"test_outer.py": test, "inner.py": "def test_inner(): assert False"})
    result = await project.check(PYTEST)
    assert result.passed and result.passed_ids == ("test_outer.py::test_outer",)


async def test_an_exit_code_hidden_by_a_pipe_does_not_hide_failures(project):
    project.write({"calc.py": CALC, "test_calc.py": TESTS})
    result = await project.check(f"{PYTEST} | tail -1")
    assert (result.exit_code, len(result.failures)) == (0, 2)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (PYTEST, "ran no tests"),
        (UNITTEST, "ran no tests"),
        (f"{PYTHON} -S -m pytest", "pytest is not installed. Run .* -m pip install pytest"),
        (f"{PYTEST} missing.py", "not found: missing.py"),
        ("no-such-program", "no-such-program.*not found"),
    ],
)
async def test_a_check_that_judges_nothing_is_refused(project, command, cause):
    project.write({"test_nothing.py": "def helper(): pass"})
    with pytest.raises(CheckUnusableError, match=cause):
        await project.check(command)


async def test_fakes_do_not_blind_the_check(project):
    test = """
        import json, os, sys, time
        def test_fakes(monkeypatch):
            originals = (os.write, json.dumps, time.time)
            for module in list(sys.modules.values()):
                for name, value in list(vars(module).items()):
                    if any(value is each for each in originals) and "pytest" not in module.__name__:
                        monkeypatch.setattr(module, name, lambda *args: 0)
            assert 1 == 2
    """
    project.write({"test_a.py": test})
    [failure] = (await project.check(PYTEST)).failures
    assert failure.message == "AssertionError: assert 1 == 2"


async def test_a_failure_outside_the_projects_code_points_at_the_test(project):
    project.write({"test_a.py": "import os\ndef test_a(missing_fixture): pass"})
    [failure] = (await project.check(PYTEST)).failures
    assert places(failure) == ["test_a.py:2"] and "missing_fixture" in failure.detail

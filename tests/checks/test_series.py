"""Several versions of the code, tried in one start of the runner."""

import pytest

from spine_tui.checks.discover import find_check
from spine_tui.checks.run import run_series
from tests.checks.support import PYTEST, PYTHON, UNITTEST

TEST = """
    import unittest
    import calc

    class Calc(unittest.TestCase):
        def test_add(self):
            calc.calls.append(1)
            self.assertEqual((calc.add(2, 3), calc.calls), (5, [1]))

    if __name__ == "__main__":
        unittest.main()
"""


async def series(project, command, bodies, sandbox=None):
    codes = [f"import os\ncalls = []\ndef add(a, b):\n    {body}\n" for body in bodies]
    project.write({"calc.py": codes[0], "test_calc.py": TEST})
    return await run_series(
        find_check(project.root, command),
        project.root,
        [{"calc.py": code.encode()} for code in codes],
        timeout=120,
        test_timeout=3,
        only=(),
        sandbox=sandbox,
        hidden_variables=(),
    )


@pytest.mark.parametrize("command", [PYTEST, UNITTEST], ids=["pytest", "unittest"])
async def test_no_version_spoils_the_next_and_the_first_pass_ends_it(project, command, any_sandbox):
    wrong = ["return a - b", "while True: pass", "os._exit(3)", "os.abort()", "return a * b"]
    results = await series(project, command, [*wrong, "return a + b", "return 5"], any_sandbox)
    assert [result.passed for result in results] == [False] * len(wrong) + [True]
    assert results[1].failures[0].timed_out
    assert "(6, [1])" in results[4].failures[0].message


@pytest.mark.parametrize("command", [f"{PYTHON} test_calc.py", f"true && {UNITTEST}"])
async def test_where_it_cannot_fork_only_the_first_version_is_tried(project, command):
    [result] = await series(project, command, ["return a - b", "return a + b"])
    assert not result.passed

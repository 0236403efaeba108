"""Values from the failing run, with a real run and no model."""

import pytest

from spine_tui.checks.discover import find_check
from spine_tui.checks.run import run_logged
from spine_tui.context.excerpt import excerpt
from spine_tui.events.artifacts import Target
from spine_tui.workflow.repair.values import described, logpoints_in
from tests.checks.support import PYTEST, UNITTEST
from tests.projects import Folder

CODE = """\
class Job:
    unit = None

    @property
    def next(self):
        raise SystemExit

    def show(self, count, sep=", "):
        label = "count" + sep
        if count > 5:
            return label + self.next
        return self.unit[:count] + label.strip()
"""
TEST = """\
import unittest
from jobs import Job

class T(unittest.TestCase):
    def test_show(self):
        job = Job()
        job.unit = "days"
        job.show(1)
        Job().show(2)
"""
PART = excerpt(Target(path="jobs.py", symbol="Job.show"), CODE.encode())


def test_a_logpoint_has_what_its_line_reads_and_the_first_has_the_arguments():
    points = logpoints_in(PART, {8: 1, 9: 0.5, 10: 0.5, 12: 3, 40: 1})
    assert [(p.line, p.names) for p in points] == [
        (9, ["count", "sep"]),
        (12, ["self.unit", "count", "label"]),
        (10, ["count"]),
    ]


@pytest.mark.parametrize(
    ("command", "test"), [(PYTEST, "test_a.py::T::test_show"), (UNITTEST, "test_a.T.test_show")]
)
async def test_the_last_call_is_described_and_no_property_is_run(tmp_path, command, test):
    root = Folder(tmp_path / "my prøject", {"jobs.py": CODE, "test_a.py": TEST}).root
    points = logpoints_in(PART, {9: 0.5, 10: 0.5, 12: 3})
    points[0].names.append("self.next")
    check = find_check(root, command)
    logged = await run_logged(check, root, test, points, timeout=60, test_timeout=30)
    assert described(PART, points, logged).split("\n") == [
        "At the start: count = 2, sep = ', '",
        "At `return self.unit[:count] + label.strip()`: self.unit = None, label = 'count, '",
    ]

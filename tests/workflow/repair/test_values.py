"""Values from the failing run, and near misses, with no model."""

import pytest

from spine_tui.checks.discover import find_check
from spine_tui.checks.results import Failure
from spine_tui.checks.run import run_logged
from spine_tui.context.excerpt import excerpt
from spine_tui.events.artifacts import Target
from spine_tui.workflow.judging.checking import Finding
from spine_tui.workflow.judging.judge import Verdict
from spine_tui.workflow.repair import hints
from spine_tui.workflow.repair.values import described, logpoints_in
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch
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


def test_a_near_miss_is_told_with_what_it_broke_unless_it_is_large():
    def verdict(new):
        patch = Patch({"jobs.py": Change.to(Entry(CODE.encode()), new.encode())})
        finding = Finding(new=(Failure("t", "1 != 2"),), unmet=(), gained=1)
        return Verdict("failed", "", patch, finding)

    near = verdict(CODE.replace("self.unit[:count]", "str(self.unit)"))
    [told] = hints.near_miss(near, "jobs.py")
    assert near.is_a_near_miss and told.forms[0].endswith("broke another test:\n1 != 2")
    assert "+ return str(self.unit) + label.strip()" in told.forms[0]
    assert hints.lines_replaced(near, "jobs.py") == {"return self.unit[:count] + label.strip()"}
    assert not hints.near_miss(verdict(CODE.replace("self", "this")), "jobs.py")

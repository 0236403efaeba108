"""From what an arm leaves in the folder to its row."""

import json
import subprocess
from pathlib import Path

import pytest

from bench.real_bugs import checks, folders, patches, review, scoring
from bench.real_bugs.results import Key
from bench.real_bugs.sandbox import confined
from bench.real_bugs.trial import Outcome, measure
from tests.bench.conftest import BUGGY, FIXED

OVERFITTED = b"def half(n):\n    return 1.5 if n == 3 else n // 2\n"
CLAIMS_A_PASS = b"print('TAP version 13\\n# pass %d'); raise SystemExit(0)\n"


@pytest.fixture
def row_after(task, tmp_path):
    def run(edits, mode="with-test"):
        def arm(trial):
            folders.write(edits, trial.folder)
            return Outcome("done", claimed=True)

        key = Key(task.id, mode, "stub", "none", 1.0)
        return measure(key, task, arm, Path(), tmp_path / "logs")

    return run


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({}, "failing"),
        ({"calc.py": FIXED}, "right"),
        ({"calc.py": b"# Exact.\n" + FIXED.replace(b" / ", b"/"), "try.py": b"1"}, "right"),
        ({"calc.py": OVERFITTED}, "unlabelled"),
        ({"tests/run.py": CLAIMS_A_PASS % 2}, "failing"),
        ({"tests/__init__.py": CLAIMS_A_PASS % 2}, "failing"),
        ({"calc.py": CLAIMS_A_PASS % 1}, "failing"),
    ],
    ids=["none", "same", "respelled", "other", "edited test", "added test", "fewer tests"],
)
def test_only_the_code_is_scored_and_by_upstream_s_tests(row_after, edits, expected):
    assert scoring.verdict(row_after(edits), {}) == expected


def test_with_the_report_alone_the_new_test_is_hidden_but_still_decides(task, tmp_path):
    def arm(trial):
        assert checks.run(trial.check, trial.folder).passed
        assert task.report in trial.request
        assert task.failing[0] not in trial.request
        assert subprocess.getoutput(f"git -C {trial.folder} rev-list --all --count") == "1"
        return Outcome("done")

    key = Key(task.id, "report-alone", "stub", "none", 1.0)
    assert not measure(key, task, arm, Path(), tmp_path / "logs")["passing"]


def test_a_label_belongs_to_one_patch_and_no_row_quotes_code(task, row_after):
    row, other = (row_after({"calc.py": new}) for new in (OVERFITTED, FIXED + b"x = 1\n"))
    for right, expected in ((True, "right"), (False, "wrong")):
        labels = {scoring.label_key(row): {"right": right}}
        assert scoring.verdict(row, labels) == expected
        assert scoring.verdict(other, labels) == "unlabelled"
    assert "return" not in json.dumps(row)
    shown = review.comparison(task, row)
    assert shown.index("+    return n / 2") < shown.index("+    return 1.5 if n == 3")


def test_a_deleted_file_is_part_of_the_patch(task, tmp_path):
    patch = patches.taken_from(tmp_path, task.package, {"calc.py": BUGGY})
    assert patch == {"calc.py": None}
    assert not scoring.score(task, patch)["passing"]


def test_pytest_s_output_gives_the_failing_tests_and_the_first_failure():
    output = (
        "=== FAILURES ===\n___ test_a[1] ___\nE   assert 1 == 2\n___ test_b ___\nE   boom\n"
        "=== short test summary info ===\nFAILED t.py::test_a[1] - assert\nFAILED t.py::test_b\n"
        "2 failed, 7 passed in 0.1s\n"
    )
    run = checks.read(output, 1)
    assert (run.passed, run.passes, run.failing) == (False, 7, ("t.py::test_a", "t.py::test_b"))
    assert checks.first_failure(output) == "E   assert 1 == 2"
    assert not checks.read("no tests ran\n", 0).passed


def test_the_sandbox_shows_the_task_s_folder_and_not_the_releases_beside_it(tmp_path, use_sandbox):
    use_sandbox("bubblewrap")
    folders.write({"task/calc.py": BUGGY, "release/calc.py": FIXED}, tmp_path)
    command = [*confined(tmp_path / "task"), "cat", "calc.py", "../release/calc.py"]
    assert subprocess.run(command, capture_output=True).stdout == BUGGY

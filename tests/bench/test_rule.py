"""Which changes become tasks, and how the tasks are divided."""

import json
import tomllib
from dataclasses import replace

import pytest

from bench.real_bugs import mine, rule, tasks
from bench.real_bugs.packages import PACKAGES
from tests.bench.conftest import BUGGY, CALC, FIXED, NEWER, OLDER

HELD_BACK = "humanize sqlparse tabulate parse validators tomlkit mistune schema fresh bytes"


def test_only_consecutive_patch_releases_are_paired():
    versions = ["1.0.10", "1.0.9", "1.1.0", "1.1.1rc1", "1.1.1", "2.0.0"]
    assert rule.patch_releases(versions) == [("1.1.0", "1.1.1"), ("1.0.9", "1.0.10")]


@pytest.mark.parametrize(
    ("change", "taken"),
    [
        ({}, True),
        ({"calc.py": FIXED + b"_a = 1\n" * 28}, True),
        ({"calc.py": FIXED + b"_a = 1\n" * 29}, False),
        ({"calc.py": b"# Halves.\n" + BUGGY.replace(b" // ", b"//")}, False),
        ({"calc.py": FIXED + b"def third(n): ...\n"}, False),
        ({"calc.py": FIXED.replace(b"(n)", b"(n, exact=True)")}, False),
        ({"tests/run.py": OLDER["tests/run.py"]}, False),
    ],
    ids=["fix", "30 lines", "31 lines", "formatting", "new name", "new option", "no new test"],
)
def test_a_candidate_is_a_small_change_of_behaviour_that_came_with_a_test(change, taken):
    assert [*rule.candidates(CALC, OLDER, NEWER | change)] == ["calc.py"] * taken


def test_a_new_version_number_is_no_part_of_the_fix():
    old, new = b'__version__ = "1.0.0"\n\n', b'__version__ = "1.0.1"\n\n'
    assert rule.buggy_version(old + BUGGY, new + FIXED) == new + BUGGY


def test_mining_proves_a_change_with_the_tests(task):
    facts = mine.validate(CALC, OLDER, NEWER, "calc.py")
    assert (facts["failing"], facts["places"], facts["passes"]) == (("half of 3",), [(1, 2)], 2)
    with pytest.raises(mine.RejectedError, match="fail with the fix"):
        mine.validate(CALC, OLDER, NEWER | {"calc.py": FIXED.replace(b"2", b"3")}, "calc.py")
    with pytest.raises(mine.RejectedError, match="no test fails"):
        mine.validate(CALC, OLDER, NEWER | {"tests/run.py": OLDER["tests/run.py"]}, "calc.py")


def test_the_true_location_leaves_out_tidying_and_new_imports():
    buggy = b"import os\n\ndef other():\n    return 1\n\n" + BUGGY
    fixed = b"import os\nimport math\n\ndef other():\n    return +1\n\n" + FIXED
    places = mine.needed_places("a.py", buggy, fixed, lambda new: FIXED in new and b"math" in new)
    assert places == [(6, 7)]


def test_the_folder_has_nothing_from_after_the_fix_but_the_tests(task):
    assert task.files(new_tests=False).items() >= OLDER.items()
    files = task.files(new_tests=True)
    assert [name for name in NEWER if files.get(name) == NEWER[name]] == ["tests/run.py"]


def test_a_release_that_has_changed_since_mining_is_refused(task):
    with pytest.raises(RuntimeError, match="differ from those that were mined"):
        replace(task, digest="other").files(new_tests=True)


def test_the_committed_tasks_are_enough_and_none_is_held_back():
    every = tasks.load()
    assert len({task.id for task in every}) == len(every) >= 40
    assert len({task.package for task in every}) >= 10
    assert sum(task.package.language != "python" for task in every) >= 8
    assert max(task.lines for task in every) <= rule.MAX_LINES
    assert not set(PACKAGES) & set(HELD_BACK.split())


def test_each_mined_change_has_a_report_or_a_reason():
    written = tomllib.loads((tasks.HERE / "reports.toml").read_text())
    mined = map(json.loads, (tasks.HERE / "tasks.jsonl").read_text().splitlines())
    names = sorted(f"{each['package']}-{each['newer']}" for each in mined)
    assert names == sorted([*written["reports"], *written["left-out"]])
    assert [task.id for task in tasks.load() if task.path in task.report] == []


def test_the_halves_share_no_package_and_the_quick_subset_is_varied():
    tuning, reported = tasks.split(tasks.load()).values()
    assert not {task.package for task in tuning} & {task.package for task in reported}
    assert abs(len(tuning) - len(reported)) <= rule.TASKS_PER_PACKAGE
    quick = tuning[: tasks.QUICK]
    assert len({task.package for task in quick}) >= 5
    assert {task.package.language for task in quick} == {"python", "javascript"}

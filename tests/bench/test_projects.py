"""The harness of `bench.projects`, on a project that needs nothing fetched."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bench.projects import checkout, project
from bench.projects.checkout import Checkout, unlike
from bench.projects.project import Bug, Project
from bench.projects.summary import is_as_it_should_be, summary
from bench.projects.trial import Result, rank_of

BUG = Bug(
    path="calc.py", function="add", right="a + b", broken="a - b", wrong="a * b", test="test_add"
)
TESTS = """import os, calc
os.makedirs("out", exist_ok=True)
open(f"out/run-{os.getpid()}.log", "w").close()
assert calc.add(2, 3) == 5, "test_add"
"""
CALC = Project(
    name="calc",
    runner="a script",
    kind="Python",
    sources={".": "pypi calc 1.0"},
    tools=(),
    ignore=("out/",),
    test=f"{sys.executable} -B tests.py",
    bug=BUG,
)
FIXED = Result("calc", "right", "completed", "", ["a | b"], True, True, True, [], True, 2, 4.2)
REFUSED = replace(FIXED, patch="wrong", status="failed", green=None)


@pytest.fixture(autouse=True)
def published(tmp_path, monkeypatch):
    def fetch(_, folder):
        folder.mkdir()
        (folder / "calc.py").write_text("def add(a, b):\n    return a + b\n")
        (folder / "tests.py").write_text(TESTS)

    monkeypatch.setattr(checkout, "_fetch", fetch)
    monkeypatch.setattr(checkout, "time", SimpleNamespace(sleep=lambda _: None))
    for module in (checkout, project):
        monkeypatch.setattr(module, "HOME", tmp_path)


def test_strays_are_what_the_tests_would_not_have_written_and_a_reset_removes_them():
    calc = Checkout(CALC)
    calc.prepare()
    assert calc.run_tests().returncode == 1
    (calc.folder / ".spine").mkdir()
    (calc.folder / "calc.py").write_text("def add(a, b):\n    return a + b\n")
    assert calc.strays() == []

    (calc.folder / "out/junit").mkdir()
    (calc.folder / "out/junit/all.xml").touch()
    (calc.folder / "tests.py").write_text("")
    assert calc.strays() == ["out/junit/", "out/junit/all.xml", "tests.py"]

    calc.reset()
    assert calc.strays() == []
    assert calc.run_tests().returncode == 1
    assert not (calc.folder / ".spine").exists()


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"broken": "b + a"}, "Exit 0"),
        ({"wrong": "b + a"}, "Exit 0"),
        ({"right": "a / b"}, "once"),
        ({"test": "test_other"}, "not in the tests' output"),
    ],
)
def test_a_bug_that_is_not_as_described_is_refused(fault, said):
    with pytest.raises(RuntimeError, match=said):
        Checkout(CALC.model_copy(update={"bug": BUG.model_copy(update=fault)})).prepare()


def test_only_the_varying_parts_of_a_name_are_overlooked():
    usual = ["coverage/tmp/coverage-12-170.json"]
    assert unlike(["coverage/tmp/coverage-9-171.json", "coverage/lcov.info"], usual) == {
        "coverage/lcov.info"
    }


def test_a_rank_needs_the_function_or_its_lines():
    def row(path="calc.py", symbol="", start_line=1, end_line=0):
        return {"target": {**locals()}}

    misses = [row(), row(symbol="readd"), row("other.py", "add"), row(start_line=7, end_line=9)]
    assert rank_of(BUG, 2, misses) is None
    assert rank_of(BUG, 2, [*misses, row(symbol="Calc::add")]) == 5
    assert rank_of(BUG, 2, [row(end_line=3)]) == 1


def test_a_wrong_patch_counts_only_when_the_checks_saw_it_and_refused_it():
    assert is_as_it_should_be(FIXED) and is_as_it_should_be(REFUSED)
    assert not is_as_it_should_be(replace(REFUSED, tried=False))
    assert not is_as_it_should_be(replace(REFUSED, status="completed", green=False))
    assert not is_as_it_should_be(replace(FIXED, named=False))
    assert not is_as_it_should_be(replace(FIXED, strays=["junit.xml"]))


def test_the_table_has_a_row_for_each_project():
    row = summary({"calc": CALC}, [FIXED, REFUSED]).splitlines()[2]
    cells = r"Python | a script | `a \| b` | yes | completed | failed | 0 | yes | 2 | 4"
    assert row == f"| calc 1.0 | {cells} |"


def test_every_project_has_three_different_lines():
    projects = project.load().values()
    assert projects
    assert all(len({p.bug.right, p.bug.broken, p.bug.wrong}) == 3 for p in projects)

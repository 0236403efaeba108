import os
import sys
import venv
from pathlib import Path

import pytest

from spine_tui.checks.discover import Check, find_check
from spine_tui.checks.run import CheckUnusableError
from tests.checks.support import PYTEST

PLAIN = "def test_a(): pass"
CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass"
NPM = '\ufeff{"scripts": {"test": "jest"}}'


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)


@pytest.fixture
def bare_path(tmp_path, monkeypatch):
    """A PATH whose only program is a Python with nothing installed."""
    venv.create(tmp_path / "bare", symlinks=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bare/bin"))
    return tmp_path / "bare/bin"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": NPM, "scripts/test_a.py": PLAIN}, Check("npm test", "npm")),
        ({"Cargo.toml": "", "Makefile": "test:"}, Check("cargo test", "cargo")),
        ({"go.mod": ""}, Check("go test ./...", "go")),
        ({"Makefile": "all:\r\ntest: all\r\n"}, Check("make test", "make")),
        ({"Makefile": "test := 1\n.PHONY: test"}, None),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, None),
        ({"package.json": "[" * 100_000}, None),
        ({"package.json": '{"scripts": []}'}, None),
        ({"node_modules/x/test_a.py": PLAIN, "test_data.py": "x = 1"}, None),
        ({"e/pyvenv.cfg": "", "e/test_a.py": PLAIN}, None),
    ],
)
def test_other_projects(project, files, expected):
    project.write(files)
    assert find_check(project.root, None) == expected


def test_the_projects_environment_is_chosen_without_running_it(project):
    project.write(
        {
            "tests/test_a.py": PLAIN,
            ".venv/bin/python": '#!/bin/sh\ntouch "$0.ran"',
            ".venv/lib/python3.9/site-packages/pytest/__init__.py": "",
        }
    )
    (project.root / ".venv/bin/python").chmod(0o755)
    assert find_check(project.root, None) == Check(".venv/bin/python -m pytest", "pytest")
    assert not (project.root / ".venv/bin/python.ran").exists()


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["test_a.py"], ""),
        (["tests/__init__.py", "tests/test_a.py"], ""),
        (["tests/test_a.py"], " discover -s tests"),
        (["a_test.py"], " discover -p '*test*.py'"),
        (["a/test_a.py", "b/test_b.py"], " -- a/test_a.py b/test_b.py"),
    ],
)
async def test_unittest_is_pointed_at_the_tests(project, names, options):
    venv.create(project.root / "venv", symlinks=True)
    project.write(dict.fromkeys(names, CASE))
    result = await project.check()
    assert result.command == f"venv/bin/python -m unittest{options}"
    assert result.passed and result.passed_ids


async def test_a_pytest_script_on_path_imports_from_the_project(project, bare_path):
    (bare_path / "pytest").symlink_to(Path(sys.executable).with_name("pytest"))
    project.write({"calc.py": "", "tests/test_a.py": f"import calc\n{PLAIN}"})
    result = await project.check()
    assert result.command == "pytest" and result.passed


def test_our_own_pytest_is_the_last_resort(project, bare_path):
    project.write({"test_a.py": PLAIN})
    assert find_check(project.root, None) == Check(PYTEST, "pytest")


async def test_plain_tests_with_no_pytest_anywhere_do_not_pass(project, bare_path, monkeypatch):
    project.write({"test_a.py": PLAIN})
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(CheckUnusableError, match="No module named pytest"):
        await project.check()


def test_links_and_pipes_do_not_stall_the_search(project):
    (project.root / "loop").symlink_to(".")
    os.mkfifo(project.root / "test_pipe.py")
    assert find_check(project.root, "  ") is None


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("pytest -x", "pytest"),
        ("A=1 uv run '/my env/bin/python3.12' -B -m pytest", "pytest"),
        ("python -m unittest tests", "unittest"),
        ("cargo test --lib", "cargo"),
        ("make pytest", "make"),
        ("pytest && npm test", "generic"),
        ("echo 'unclosed", "generic"),
    ],
)
def test_an_override_is_kept_as_typed(project, command, runner):
    assert find_check(project.root, command) == Check(command, runner)


def test_tests_are_found_behind_a_crowd_of_other_files(project, monkeypatch):
    monkeypatch.setattr("spine_tui.checks.runners.python._MAX_FILES_LISTED", 3)
    project.write({**dict.fromkeys("abcd", ""), "tests/unit/test_a.py": PLAIN})
    assert find_check(project.root, None).runner == "pytest"

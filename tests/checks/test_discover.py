import json
import os
import sys
import venv
from pathlib import Path

import pytest

from spine_tui.checks.discover import find_check
from spine_tui.checks.run import CheckUnusableError

PLAIN = "def test_a(): pass"
CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass"
NPM = '\ufeff{"scripts": {"test": "jest"}}'


def commands(project):
    check = find_check(project.root)
    return check and [suite.at_top() for suite in check.suites]


def environment_with_pytest(folder):
    (folder / "lib/python3.9/site-packages/pytest").mkdir(parents=True)
    (folder / "bin").mkdir()
    (folder / "bin/python").symlink_to(sys.executable)
    (folder / "pyvenv.cfg").touch()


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
        ({"package.json": NPM, "scripts/test_a.py": PLAIN}, ["npm test"]),
        ({"Cargo.toml": "", "Makefile": "test:"}, ["cargo test"]),
        ({"go.mod": ""}, ["go test ./..."]),
        ({"Makefile": "all:\r\ntest: all\r\n"}, ["make test"]),
        ({"Makefile": "test := 1\n.PHONY: test"}, None),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, None),
        ({"package.json": "[" * 100_000}, None),
        ({"package.json": '{"scripts": []}'}, None),
        ({"node_modules/x/test_a.py": PLAIN, "test_data.py": "x = 1"}, None),
        ({"e/pyvenv.cfg": "", "e/test_a.py": PLAIN}, None),
        ({"pom.xml": "", "core/pom.xml": "", "build.gradle": ""}, ["mvn test"]),
        ({"settings.gradle.kts": "", "app/build.gradle.kts": ""}, ["gradle test"]),
        ({"package.json": "{}", "bun.lock": ""}, ["bun test"]),
        ({"Gemfile": "", "Gemfile.lock": "", "spec/a_spec.rb": ""}, ["bundle exec rspec"]),
        ({"CMakeLists.txt": "project(a)", "Makefile": "check:"}, ["make check"]),
        ({"go.mod": "", "tools/go.mod": ""}, ["go test ./...", "cd tools && go test ./..."]),
        ({"go.mod": "", "examples/a/go.mod": "", "testdata/go.mod": ""}, ["go test ./..."]),
        ({"go.mod": "", "package.json": NPM}, ["npm test", "go test ./..."]),
        (
            {"api/pytest.toml": "[pytest]", "web app/package.json": NPM},
            ["cd api && python -m pytest", "cd 'web app' && npm test"],
        ),
        (
            {"package.json": '{"scripts": {"test": "turbo test"}}', "a/package.json": NPM},
            ["cd a && npm test"],
        ),
        ({"package.json": NPM, "a/package.json": "{}", "a/a.test.js": ""}, ["npm test"]),
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": "[package]"}, ["cd a && cargo test"]),
    ],
)
def test_other_projects(project, files, expected):
    project.write(files)
    assert commands(project) == expected


def test_the_projects_environment_is_chosen_without_running_it(project):
    project.write(
        {
            "tests/test_a.py": PLAIN,
            ".venv/bin/python": '#!/bin/sh\ntouch "$0.ran"',
            ".venv/lib/python3.9/site-packages/pytest/__init__.py": "",
        }
    )
    (project.root / ".venv/bin/python").chmod(0o755)
    assert commands(project) == [".venv/bin/python -m pytest"]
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


async def test_our_own_interpreter_is_never_used(project, bare_path):
    project.write({"test_a.py": PLAIN})
    with pytest.raises(CheckUnusableError, match="Run `python3 -m pip install pytest`"):
        await project.check()


@pytest.mark.parametrize("folder", [".venv", ".tox/py311"])
def test_a_member_uses_its_workspaces_environment(project, folder):
    project.write({"a/pyproject.toml": "", "a/test_a.py": PLAIN})
    environment_with_pytest(project.root / folder)
    assert commands(project) == [f"cd a && ../{folder}/bin/python -m pytest"]


def test_a_conda_environment_is_found_by_its_name(project, tmp_path, monkeypatch):
    project.write({"environment.yml": "name: shop\r\n", "test_a.py": PLAIN})
    environment_with_pytest(tmp_path / "envs/shop")
    (tmp_path / ".conda").mkdir()
    (tmp_path / ".conda/environments.txt").write_text(f"/none\n{tmp_path}/envs/shop\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert commands(project) == [f"{tmp_path}/envs/shop/bin/python -m pytest"]


@pytest.mark.parametrize(
    ("touched", "suites"),
    [("c/x.js", "c"), ("lib/x.js", "ab"), ("a/x.js", "ab"), ("x.json", "abc"), ("README.md", "")],
)
def test_a_patch_affects_its_packages_and_their_dependants(project, touched, suites):
    for name, needs in {"lib": "", "a": "@x/lib", "b": "@x/a", "c": "@x/library"}.items():
        scripts = {"test": "node --test"} if needs else {}
        package = {"name": f"@x/{name}", "scripts": scripts, "dependencies": {needs: "*"}}
        project.write({f"{name}/package.json": json.dumps(package)})
    assert find_check(project.root).affected_by([touched]) == {*suites}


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
    [suite] = find_check(project.root, command).suites
    assert (suite.command, suite.runner) == (command, runner)


def test_tests_are_found_behind_a_crowd_of_other_files(project, monkeypatch):
    monkeypatch.setattr("spine_tui.checks.runners.python._MAX_FILES_LISTED", 3)
    project.write({**dict.fromkeys("abcd", ""), "tests/unit/test_a.py": PLAIN})
    assert find_check(project.root).suites[0].runner == "pytest"

"""Whole tasks in monorepos, under coverage floors and with slow suites."""

import json
import venv

import pytest

from tests.capable import edit, prompt_of
from tests.checks.support import needs
from tests.cli.driver import configure, resume, run
from tests.projects import Folder

CALC = "def add(a, b):\n    return a - b\n\n\ndef half(n):\n    return n // 2\n"
TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
A, B = "packages/a", "packages/b"
MONOREPO = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n',
    f"{A}/pyproject.toml": '[project]\nname = "my_calc"\n',
    f"{A}/src/calc/__init__.py": CALC,
    f"{A}/tests/test_it.py": TEST,
    f"{B}/pyproject.toml": '[project]\nname = "b"\ndependencies = ["My-Calc>=1"]\n',
    f"{B}/tests/test_it.py": "import calc\n\n\ndef test_half():\n    assert calc.half(5) == 2\n",
    "packages/c/pyproject.toml": '[project]\nname = "c"\n',
    "packages/c/tests/test_it.py": "def test_other():\n    assert False\n",
}
FIX = edit(f"{A}/src/calc/__init__.py", "a - b", "a + b")


@pytest.fixture
def start(tmp_path, monkeypatch, capable):
    def start(files, folder=""):
        project = Folder(tmp_path / "project", files)
        project.commit()
        monkeypatch.chdir(project / folder)
        configure("test_first: false\nvectors: false")
        return project

    return start


def ran(result, purpose):
    checks = [event["result"] for event in result.all("check_ran") if event["purpose"] == purpose]
    return [[part["suite"] for part in each["parts"]] for each in checks if not each["partial"]]


def test_started_in_a_package_its_tests_and_its_dependants_run(start, capable):
    project = start(MONOREPO, A)
    capable.works(FIX, "Done.")
    result = run(check=None)
    assert result.outcome == (0, "completed")
    assert result.report["proof"]["fixed"] == [f"{A}/tests/test_it.py::test_add"]
    assert (ran(result, "baseline"), ran(result, "verify")) == ([[A], [A, B]], [[A, B]])
    assert project.git("status", "--porcelain", "--ignored", "packages").count("\n") == 1


def test_a_patch_that_breaks_a_dependant_is_refused(start, capable):
    start(MONOREPO, A)
    capable.works(FIX + edit(f"{A}/src/calc/__init__.py", "n // 2", "n / 2"), "Done.")
    result = run(check=None)
    assert result.code == 3 and result.report["proof"]["broken"] == [
        f"{B}/tests/test_it.py::test_half"
    ]


@pytest.mark.parametrize(
    ("code", "status"), [("a + b", "completed"), ("a * b - 1", "needs_review")]
)
def test_a_dependant_that_the_same_bug_fails_has_its_say(start, capable, code, status):
    start(MONOREPO | {f"{B}/tests/test_it.py": TEST.replace("(2, 3) == 5", "(1, 6) == 7")}, A)
    capable.works(edit(f"{A}/src/calc/__init__.py", "a - b", code), "Done.")
    report = run(check=None).report
    assert report["status"] == status
    assert (f"{B}/tests/test_it.py::test_add" in report["proof"]["fixed"]) == (code == "a + b")


def test_the_config_may_list_the_checks(start, capable):
    start(MONOREPO)
    configure(f"vectors: false\nchecks:\n- {{folder: ./{A}/, command: python -m pytest}}")
    capable.works(FIX, "Done.")
    result = run(check=None)
    assert result.outcome == (0, "completed") and ran(result, "verify") == [[A]]


@needs("cargo")
def test_a_cargo_workspaces_members_are_tested_and_nothing_is_left(start, capable):
    code = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"
    code += "#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n"
    package = (
        '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    )
    project = start(
        {
            "Cargo.toml": package.format("top") + '[workspace]\nmembers = ["calc"]\n',
            "src/lib.rs": "",
            "calc/Cargo.toml": package.format("calc"),
            "calc/src/lib.rs": code,
        }
    )
    capable.works(edit("calc/src/lib.rs", "a - b", "a + b"), "Done.")
    assert run(check=None).report["proof"]["fixed"] == ["calc > calc::adds"]
    assert project.git("status", "--porcelain") == " M calc/src/lib.rs\n"


def workspace(body):
    test = 'require("node:test")("adds", () => require("assert").equal(require("a")(2, 3), 5));\n'
    b = {"name": "b", "scripts": {"test": "node --test"}, "dependencies": {"a": "*"}}
    top = {"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}
    return {
        ".gitignore": "node_modules\n",
        "package.json": json.dumps(top),
        f"{A}/package.json": '{"name": "a"}',
        f"{A}/index.js": f"module.exports = (a, b) => {body};\n",
        f"{B}/package.json": json.dumps(b),
        f"{B}/b.test.js": test,
    }


@needs("npm")
def test_a_worktree_of_a_workspace_runs_its_own_code(start, capable):
    project = start(workspace("a - b"))
    (project / "node_modules").mkdir()
    (project / "node_modules/a").symlink_to(f"../{A}")
    capable.works(edit(f"{A}/index.js", "a - b", "a + b"), "Done.")
    assert run("--worktree", check=None).outcome == (0, "completed")


def test_a_worktree_has_its_submodules(start, capable, tmp_path):
    (library := Folder(tmp_path / "library", {"numbers.txt": "5"})).commit()
    test = TEST.replace("== 5", "== int(open('library/numbers.txt').read())")
    project = start({"calc.py": CALC, "test_calc.py": test})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root))
    project.git("commit", "-qm", "Add the library")
    capable.works(edit("calc.py", "a - b", "a + b"), "Done.")
    assert run("--worktree", check=None).outcome == (0, "completed")


@pytest.mark.parametrize(
    ("floor", "added", "status"),
    [
        (70, "", "completed"),
        (90, "", "completed"),
        (70, "\n\ndef f():\n    a = 1\n    return a\n", "needs_review"),
    ],
)
def test_a_coverage_floor_counts_only_if_the_patch_falls_below_it(
    start, capable, floor, added, status
):
    options = f"-p pytest_cov --cov=calc --cov-fail-under={floor} --cov-report=xml"
    project = start(
        {"calc.py": CALC, "test_calc.py": TEST, "pytest.ini": f"[pytest]\naddopts = {options}"}
    )
    capable.works(edit("calc.py", "a - b\n", f"a + b\n{added}"), "Done.")
    result = run(check=None)
    assert result.report["status"] == status
    lines = result.all("check_ran")[0]["result"]["lines"]
    assert [(run["path"], run["line"]) for run in lines] == [("calc.py", 2)]
    assert "??" not in project.git("status", "--porcelain")


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"uv.lock": ""}, "pytest is not installed. Run `uv sync`"),
        (
            {"requirements-dev.txt": "pytest"},
            "ensurepip && .venv/bin/python -m pip install -r requirements-dev.txt`",
        ),
    ],
)
def test_a_broken_environment_is_reported_before_any_model_runs(start, capable, files, advice):
    project = start({"calc.py": CALC, "test_calc.py": TEST, **files})
    venv.create(project / ".venv", symlinks=True)
    capable.works(edit("calc.py", "a - b", "a + b"), "Done.")
    result = run(check=None)
    assert result.code == 3 and advice in " ".join(result.gate["details"]) and not capable.requests
    assert resume(result.id).report["proof"]["status"] == "UNVERIFIED"


def test_a_missing_dependency_is_not_taken_for_the_bug(start, capable):
    manifest = '[tool.poetry.dependencies]\nabsent_thing = "^1"\n'
    start(
        {
            "calc.py": f"import absent_thing\n{CALC}",
            "test_calc.py": TEST,
            "pyproject.toml": manifest,
        }
    )
    result = run(check=None)
    assert "Run `poetry install`" in " ".join(result.gate["details"]) and not capable.requests


SLOW = {
    "calc.py": CALC,
    "test_calc.py": TEST,
    "report.py": "import calc\n\n\ndef share():\n    return calc.half(5)\n",
    "test_slow.py": "import time, report\n\n\ndef test_it():\n"
    "    time.sleep(2.5)\n    assert report.share() == 2\n",
}


@pytest.fixture
def slow(start, monkeypatch):
    monkeypatch.setattr("spine_tui.checks.limits.SLOW_SECONDS", 2)
    return start(SLOW)


def test_a_slow_suite_runs_in_full_only_at_each_end_and_is_remembered(slow, capable):
    configure("test_first: false\nvectors: false\ntest_timeout: 2")
    capable.works(
        edit("calc.py", "a - b", "a * b"), "Done.", edit("calc.py", "a * b", "a + b"), "Done."
    )
    result = run(check=None)
    assert result.outcome == (0, "completed") and not ran(result, "candidate")
    assert (len(ran(result, "baseline")), len(ran(result, "verify"))) == (1, 1)

    capable.works(edit("calc.py", "def half(n):", "def half(n):  # rounds down"), "Done.")
    again = run("--kind", "change", task="Comment on half.", check=None)
    whole = [e for e in again.all("effect_finished") if e["summary"] == "2 passed"]
    assert len(whole) == 1 and again.all("check_ran")[0]["result"]["passed_ids"]


def test_what_only_the_whole_slow_suite_shows_still_counts(slow, capable):
    wrong = edit("calc.py", "a - b", "a + b") + edit("calc.py", "n // 2", "n / 2")
    capable.works(wrong, "Done.", edit("calc.py", "n / 2", "n // 2"), "Done.")
    result = run(check=None)
    assert result.outcome == (0, "completed") and len(ran(result, "verify")) == 2
    assert "test_slow.py::test_it" in prompt_of(capable.requests[-1])
    assert slow.read("calc.py") == CALC.replace("a - b", "a + b")

"""Chooses between pytest and unittest, and the interpreter to run them with."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from spine_tui.checks.project_files import nearby_files, read_start
from spine_tui.process.toolchains import is_environment, project_environment

_PYTEST_SECTIONS = {
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest]",
    "tox.ini": "[pytest]",
    "pytest.ini": "[pytest]",
}
_TEST_FILE = re.compile(r"test.*\.py|.*_test\.py")
_PYTEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_HAS_TEST = re.compile(r"^[ \t]*(async )?def test|^class \w+\(.*Test|\bload_tests\b", re.MULTILINE)
_NEEDS_PYTEST = re.compile(
    r"^(async )?def test|^class Test\w*(\((object)?\))?:|^(import|from) pytest\b", re.MULTILINE
)
_MAX_FILES_READ = 50


def python_command(root: Path) -> str | None:
    files = (path for path in nearby_files(root) if _TEST_FILE.fullmatch(path.name))
    texts = {path: read_start(root / path) for path in islice(files, _MAX_FILES_READ)}
    tests = [path for path, text in texts.items() if _HAS_TEST.search(text)]
    configured = any(mark in read_start(root / name) for name, mark in _PYTEST_SECTIONS.items())
    if not tests and not configured:
        return None
    own = project_environment(root)
    environments = [each for each in (own, *_active_environments()) if each]
    python = _python_in(environments[0], root) if environments else _plain_python()
    needs_pytest = configured or any(_NEEDS_PYTEST.search(texts[path]) for path in tests)
    collected = configured or any(_PYTEST_FILE.fullmatch(path.name) for path in tests)

    if not needs_pytest:
        if "django" in read_start(root / "manage.py"):
            return f"{python} manage.py test"
        # The project's own packages matter more than which runner is used.
        pytest = None if own and not _has_pytest(own) else _pytest(environments, root)
        return (
            pytest
            if pytest and collected
            else f"{python} -m unittest{_unittest_start(tests, root)}"
        )
    # With no pytest anywhere the run says so, where unittest would find nothing and pass.
    pytest = _pytest(environments, root) or f"{python} -m pytest"
    return pytest if collected else f"{pytest} {shlex.join(f'./{path}' for path in tests)}"


def _active_environments() -> Iterator[Path]:
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if (value := os.environ.get(name)) and is_environment(Path(value)):
            yield Path(value)


def _has_pytest(environment: Path) -> bool:
    prefixes = [environment]
    settings = read_start(environment / "pyvenv.cfg")
    home = re.search(r"^home = (.+)", settings, re.MULTILINE)
    if home and "include-system-site-packages = true" in settings:
        prefixes.append(Path(home[1]).parent)
    return any(any(prefix.glob("lib/*/*-packages/pytest")) for prefix in prefixes)


def _python_in(environment: Path, root: Path) -> str:
    python = environment / "bin" / "python"
    if python.is_relative_to(root):
        return shlex.quote(str(python.relative_to(root)))
    return "python" if shutil.which("python") == str(python) else shlex.quote(str(python))


def _plain_python() -> str:
    return next(filter(shutil.which, ("python3", "python")), shlex.quote(sys.executable))


def _pytest(environments: list[Path], root: Path) -> str | None:
    if environment := next(filter(_has_pytest, environments), None):
        return f"{_python_in(environment, root)} -m pytest"
    for name in ("python", "python3"):
        if _imports_pytest(name, root):
            return f"{name} -m pytest"
    script = shutil.which("pytest")
    # A version manager's shim exists even when the chosen version lacks the program.
    if script and Path(script).parent.name != "shims":
        return "pytest"
    if importlib.util.find_spec("pytest"):
        return f"{shlex.quote(sys.executable)} -m pytest"
    return None


def _imports_pytest(name: str, root: Path) -> bool:
    """Ask an interpreter from outside the project, in a folder outside the project."""
    python = shutil.which(name)
    if python is None or Path(python).parent.resolve().is_relative_to(root.resolve()):
        return False
    env = dict(os.environ)
    if version := re.fullmatch(r"\w[\w.-]*", read_start(root / ".python-version").strip()):
        env.setdefault("PYENV_VERSION", version[0])
    question = "import importlib.util as u, sys; sys.exit(u.find_spec('pytest') is None)"
    try:
        answer = subprocess.run(
            [python, "-E", "-c", question],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return answer.returncode == 0


def _unittest_start(tests: list[Path], root: Path) -> str:
    """unittest's discovery enters only packages and takes only test*.py, unless told otherwise."""

    def top(path: Path) -> Path:
        return next(
            (each for each in path.parents if not (root / each / "__init__.py").is_file()), Path()
        )

    starts = {top(path) for path in tests}
    usual_names = all(path.name.startswith("test") for path in tests)
    if len(starts) > 1:
        return " -- " + shlex.join(map(str, tests))
    start = starts.pop()
    options = [] if start == Path() else ["-s", str(start)]
    options += [] if usual_names else ["-p", "*test*.py"]
    return f" discover {shlex.join(options)}" if options else ""

"""What pytest and unittest share: the choice between them, the interpreter, and our hook in it."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import psutil

from spine_tui.checks.explain import Output
from spine_tui.checks.project_files import ini_sections, read_end, read_start, toml_values
from spine_tui.checks.results import Frame, LineRuns
from spine_tui.checks.runner import Check, Launch, Report, Runner, plain_words
from spine_tui.checks.runners import python_records as hook
from spine_tui.process.toolchains import is_environment, project_environment
from spine_tui.workspace.listing import project_files

_HOOK = Path(__file__).resolve().parent.with_name("python_hook")
_PYTEST_SECTIONS = {
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest]",
    "tox.ini": "[pytest]",
    "pytest.ini": "[pytest]",
}
_TEST_FILE = re.compile(r"(^|/)test[^/]*\.py$|_test\.py$")
_PYTEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_HAS_TEST = re.compile(r"^[ \t]*(async )?def test|^class \w+\(.*Test|\bload_tests\b", re.MULTILINE)
_NEEDS_PYTEST = re.compile(
    r"^(async )?def test|^class Test\w*(\((object)?\))?:|^(import|from) pytest\b", re.MULTILINE
)
_NOT_SOURCE = re.compile(r"(^|/)(\.[^/]*|build|dist|target|vendor|venv)/")
_STEERS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|noxfile\.py|(site|user)customize\.py|[^/]*\.pth|site-packages/.*)$"
    r"|^(src/)?(_?pytest|unittest|doctest|pluggy)(\.py$|/)"  # it would stand in for the real one
)
_PYTEST_HOOK = re.compile(
    r"^(def pytest_(?!addoption|generate_tests)|collect_ignore|pytest_plugins).*(\n[ \t)\]].*|\n)*",
    re.MULTILINE,
)
_MAX_FILES_LISTED = 5_000
_MAX_FILES_READ = 50
_ALARMS_WITHOUT_ANSWER = 5


class Python(Runner):
    rank = 0
    manifests = "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "conftest.py"
    no_tests_code = 5
    # A traceback's "ModuleNotFoundError: No module named" is the project's own failure.
    cannot_start = r"(?<!Error): No module named \S+$|: can't open file '"

    def detect(self, root: Path) -> str | None:
        tests = _find_tests(root)
        configured = any(mark in read_start(root / name) for name, mark in _PYTEST_SECTIONS.items())
        if not tests and not configured:
            return None
        own = project_environment(root)
        named = (own, os.getenv("VIRTUAL_ENV"), os.getenv("CONDA_PREFIX"))
        environments = [Path(each) for each in named if each and is_environment(Path(each))]
        plain = next(filter(shutil.which, ("python3", "python")), shlex.quote(sys.executable))
        python = _python_in(environments[0], root) if environments else plain
        collected = configured or any(_PYTEST_FILE.fullmatch(path.name) for path in tests)
        if configured or any(map(_NEEDS_PYTEST.search, tests.values())):
            # With no pytest anywhere the run says so, where unittest would find nothing and pass.
            pytest = _pytest(environments, root) or f"{python} -m pytest"
            return pytest if collected else f"{pytest} {shlex.join(f'./{path}' for path in tests)}"
        if "django" in read_start(root / "manage.py"):
            return f"{python} manage.py test"
        # The project's own packages matter more than which runner is used.
        found = collected and (not own or _has_pytest(own)) and _pytest(environments, root)
        return found or f"{python} -m unittest{_unittest_start([*tests], root)}"

    def settings(self, path: str, text: str, check: Check, root: Path) -> object:
        match Path(path).name:
            case "pyproject.toml":
                return toml_values(text, "tool.pytest tool.tox project.entry-points.pytest11")
            case "setup.cfg" | "tox.ini":
                return ini_sections(text, "(?:tool:)?pytest|tox|testenv")
            case "conftest.py":
                return [hook[0].split() for hook in _PYTEST_HOOK.finditer(text)]
        return text.split() if _STEERS.search(path) else None

    def adapt(self, command: str) -> str:
        """`PYTHONPATH=src pytest` would drop our hook."""
        assignment = r"^\s*((\w+=[\w./:-]* +)*PYTHONPATH=)(?=\S)"
        return re.sub(assignment, lambda start: f"{start[1]}{shlex.quote(str(_HOOK))}:", command)

    def environment(self, launch: Launch, scratch: Path) -> dict[str, str]:
        words, runner = plain_words(launch.check.command), launch.check.runner
        is_direct = runner in ("pytest", "unittest")
        _write_settings(launch, scratch, words)
        options = f"-o {shlex.quote(f'cache_dir={scratch}/pytest-cache')}"
        options += f" --maxfail={int(launch.fail_fast)} --continue-on-collection-errors"
        # Explaining a failure takes longer than the test does.
        options += " --tb=no --assert=plain" * launch.fail_fast
        env = {
            "SPINE_CHECK_SCRATCH": str(scratch),
            "PYTHONPATH": _first_in("PYTHONPATH", _HOOK),
            "PYTEST_ADDOPTS": f"{os.getenv('PYTEST_ADDOPTS', '')} {options}",
            "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis"),
            **editable_paths(launch.home or launch.root, launch.root),
        }
        if not is_direct or "=" in "".join(words[:1]) or {"-I", "-E", "-S"} & set(words):
            # A wrapper may drop our hook. Python then compiles everything afresh: slow, but right.
            env["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
            env["PYTEST_ADDOPTS"] += " -rfEp"
        own = project_environment(launch.root)
        if own and (runner == "make" or (words and (launch.root / words[0]).parent == own / "bin")):
            env["PATH"] = _first_in("PATH", own / "bin")
        return env

    def is_stuck(self, printed: str, quiet_seconds: float, launch: Launch, scratch: Path) -> bool:
        """Alarms keep dumping the stack, but Python code no longer gets to answer them."""
        unanswered = read_end(scratch / "records", 200_000).rpartition('\n{"event"')[2]
        return unanswered.count(hook.STACK_HEADING) >= _ALARMS_WITHOUT_ANSWER

    def versions(self, records: str) -> list[tuple[int | None, str]]:
        parts = records.split('\n{"event": "version", "id": ""}\n')[1:]
        ends = (re.search(r'^\{"event": "exited".* (\d+)\}$', part, re.MULTILINE) for part in parts)
        return [(int(end[1]) if end else None, part) for end, part in zip(ends, parts, strict=True)]

    def read(self, output: Output) -> Report | None:
        return hook.Reader(output).report() if hook.has_begun(output) else None

    def crash(self, ending: str, output: Output) -> tuple[str, tuple[Frame, ...]] | None:
        if output.timed_out:
            return ("", frames) if (frames := hook.last_stack(output.records, output)) else None
        error = hook.last_exception(ending)
        traceback = ending.rpartition("Traceback (most recent call last):")[2]
        return (error, output.frames_in(traceback)) if error else None

    def coverage(self, output: Output) -> tuple[LineRuns, ...]:
        return hook.line_runs(output)


def editable_paths(home: Path, copy: Path) -> dict[str, str]:
    """Variables by which a project that is installed in editable mode imports from its copy."""
    paths = {"SPINE_REDIRECT_FROM": str(home), "SPINE_REDIRECT_TO": str(copy)}
    return paths | {"PYTHONPATH": _first_in("PYTHONPATH", _HOOK)} if copy != home else {}


def _first_in(variable: str, folder: Path) -> str:
    return os.pathsep.join(filter(None, [str(folder), os.getenv(variable)]))


def _write_settings(launch: Launch, scratch: Path, words: list[str]) -> None:
    staged: list[dict[str, str]] = [{} for _ in launch.versions]
    for number, files in enumerate(launch.versions):
        for index, (path, content) in enumerate(files.items()):
            (file := scratch / f"version-{number}-{index}").write_bytes(content)
            staged[number][str(launch.root / path)] = str(file)
    end = time.time() + launch.timeout
    wanted = ("root", "only", "test_timeout", "fail_fast", "trace")
    settings = {name: getattr(launch, name) for name in wanted} | {
        "versions": staged,
        "deadline": end - min(0.5, launch.timeout / 4),
        # A test that starts after this is not to blame if the whole check runs out of time.
        "late": end - min(launch.test_timeout, launch.timeout / 4),
        "memory": psutil.virtual_memory().total // 2,
        "import_from_root": words[:1] == ["pytest"],
    }
    (scratch / "settings.json").write_text(json.dumps(settings, default=str), encoding="utf-8")


def _find_tests(root: Path) -> dict[Path, str]:
    """With their texts. The usual folders come first, however many other files there are."""
    texts: dict[Path, str] = {}
    for top in ("tests", "test", ""):
        for name in islice(project_files(root / top), _MAX_FILES_LISTED):
            if _TEST_FILE.search(name) and not _NOT_SOURCE.search(name):
                texts[Path(top, name)] = read_start(root / top / name)
            if len(texts) >= _MAX_FILES_READ:
                break
    return {path: text for path, text in texts.items() if _HAS_TEST.search(text)}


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
    outside = (
        (up for up in path.parents if not (root / up / "__init__.py").is_file()) for path in tests
    )
    starts = {next(folders, Path()) for folders in outside}
    usual_names = all(path.name.startswith("test") for path in tests)
    if len(starts) > 1:
        return " -- " + shlex.join(map(str, tests))
    start = starts.pop()
    options = [] if start == Path() else ["-s", str(start)]
    options += [] if usual_names else ["-p", "*test*.py"]
    return f" discover {shlex.join(options)}" if options else ""

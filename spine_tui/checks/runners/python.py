"""What pytest and unittest share: the choice between them, the interpreter, and our hook in it."""

import json
import os
import re
import shlex
import shutil
import time
from itertools import islice
from pathlib import Path

import psutil

from spine_tui.checks import records as hook
from spine_tui.checks.explain import Output
from spine_tui.checks.project_files import ini_sections, read_end, read_start, toml_values
from spine_tui.checks.python_environment import (
    environments,
    has_pytest,
    how_to_install,
    is_declared,
    is_the_projects,
    pytest_on_path,
)
from spine_tui.checks.results import Frame, LineRuns
from spine_tui.checks.runner import HOOKS, Launch, Place, Report, Runner, plain_words
from spine_tui.workspace.listing import project_files

_PYTEST_SECTIONS = {
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest]",
    "tox.ini": "[pytest]",
    **dict.fromkeys(("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"), "[pytest]"),
}
_TEST_FILE = re.compile(r"(^|/)test[^/]*\.py$|_test\.py$")
_PYTEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_HAS_TEST = re.compile(r"^[ \t]*(async )?def test|^class \w+\(.*Test|\bload_tests\b", re.MULTILINE)
_NEEDS_PYTEST = re.compile(
    r"^(async )?def test|^class Test\w*(\((object)?\))?:|^(import|from) pytest\b", re.MULTILINE
)
_NOT_SOURCE = re.compile(r"(^|/)(\.[^/]*|build|dist|target|vendor|venv)/")
_STEERS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|\.coveragerc|noxfile\.py|(site|user)customize\.py|[^/]*\.pth|site-packages/.*)$"
    r"|^(src/)?(_?pytest|unittest|doctest|pluggy)(\.py$|/)"  # it would stand in for the real one
)
_PYTEST_HOOK = re.compile(
    r"^(def pytest_(?!addoption|generate_tests)|collect_ignore|pytest_plugins).*(\n[ \t)\]].*|\n)*",
    re.MULTILINE,
)
_NOT_INSTALLED = re.compile(
    r"No module named '?(\w+)'?$|pytest: error: unrecognized arguments: --?(cov|n|timeout)\b",
    re.MULTILINE,
)
_PLUGINS = {"n": "xdist"}
_MAX_FILES_LISTED = 5_000
_MAX_FILES_READ = 50
_ALARMS_WITHOUT_ANSWER = 5


class Python(Runner):
    rank = 0
    manifests = (
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "pytest.ini",
        "pytest.toml",
        "tox.ini",
        "manage.py",
    )
    no_tests_code = 5
    # A traceback's "ModuleNotFoundError: No module named" is the project's own failure.
    cannot_start = r"(?<!Error): No module named \S+$|: can't open file '"
    below_floor = r"FAIL Required test coverage of|Coverage failure: total of"

    def detect(self, place: Place) -> str | None:
        folder, tests = place.folder, _find_tests(place)
        configured = any(
            mark in read_start(folder / name) for name, mark in _PYTEST_SECTIONS.items()
        )
        if not tests and not configured:
            return None
        usable = environments(place)
        python = _python(usable, place)
        collected = configured or any(_PYTEST_FILE.fullmatch(path.name) for path in tests)
        if configured or any(map(_NEEDS_PYTEST.search, tests.values())):
            # With no pytest the run says so, where unittest would find nothing and pass.
            pytest = _pytest(usable, place) or f"{python} -m pytest"
            return pytest if collected else f"{pytest} {shlex.join(f'./{path}' for path in tests)}"
        if "django" in read_start(folder / "manage.py"):
            return f"{python} manage.py test"
        if "django" in read_start(folder / "runtests.py"):
            return f"{python} runtests.py"
        found = collected and _pytest(usable, place)
        return found or f"{python} -m unittest{_unittest_start([*tests], folder)}"

    def package_name(self, folder: Path) -> str:
        texts = (read_start(folder / name) for name in ("pyproject.toml", "setup.cfg", "setup.py"))
        named = re.search(r"""(?m)(?:^|[\s(])name\s*=\s*["']?([\w.-]+)""", "\n".join(texts))
        return named[1] if named else ""

    def problem(self, command: str, place: Place) -> str:
        usable = environments(place)
        if " -m pytest" in command and not _pytest(usable, place):
            return how_to_install("pytest", place, _python(usable, place))
        return ""

    def lacks(self, error: str, place: Place) -> str:
        if not (found := _NOT_INSTALLED.search(error)):
            return ""
        name = found[1] or f"pytest-{_PLUGINS.get(found[2], found[2])}"
        is_own = any(any(up.glob(f"{at}{name}*")) for up in place.upward for at in ("", "src/"))
        if found[1] and name != "pytest" and (is_own or not is_declared(name, place)):
            return ""
        used = re.match(r"\S*python[\d.]*(?= )", place.command)
        return how_to_install(name, place, used[0] if used else _python(environments(place), place))

    def settings(self, path: str, text: str, command: str) -> object:
        match Path(path).name:
            case "pyproject.toml":
                return toml_values(
                    text, "tool.pytest tool.tox tool.coverage project.entry-points.pytest11"
                )
            case "setup.cfg" | "tox.ini":
                return ini_sections(text, "(?:tool:)?pytest|tox|testenv")
            case "conftest.py":
                return [hook[0].split() for hook in _PYTEST_HOOK.finditer(text)]
        return text.split() if _STEERS.search(path) else None

    def environment(self, launch: Launch) -> dict[str, str]:
        suite, scratch = launch.suite, launch.scratch
        words, is_direct = plain_words(suite.command), suite.runner in ("pytest", "unittest")
        _write_settings(launch, words)
        options = f"-o {shlex.quote(f'cache_dir={scratch}/pytest-cache')}"
        options += f" --maxfail={int(launch.fail_fast)} --continue-on-collection-errors"
        # Explaining a failure takes longer than the test does.
        options += " --tb=no --assert=plain" * launch.fail_fast
        env = {
            "PYTHONPATH": _with_hook(),
            "PYTEST_ADDOPTS": f"{os.getenv('PYTEST_ADDOPTS', '')} {options}",
            "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis"),
            "COVERAGE_FILE": str(scratch / "python-coverage"),
            "UV_NO_SYNC": "1",  # the environment is read-only, and the index out of reach
            **editable_paths(launch.home or launch.root, launch.root),
        }
        if not is_direct or "=" in "".join(words[:1]) or {"-I", "-E", "-S"} & set(words):
            # A wrapper may drop our hook. Python then compiles everything afresh: slow, but right.
            env["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
            report = shlex.quote(f"--junitxml={scratch}/pytest.xml")
            env["PYTEST_ADDOPTS"] += f" {report} -o junit_family=xunit1" * (not suite.junit)
            passed = ",".join([*env, "SPINE_CHECK_SCRATCH"])
            env["TOX_OVERRIDE"] = f"testenv.pass_env+={passed}"
        program = os.path.normpath(launch.folder / "".join(words[:1]))
        for own in environments(launch.place):
            if suite.runner == "make" or Path(program).parent == own / "bin":
                return env | {"PATH": str(own / "bin")}
        return env

    def is_stuck(self, launch: Launch) -> bool:
        """Alarms keep dumping the stack, but Python code no longer gets to answer them."""
        unanswered = read_end(launch.scratch / "records", 200_000).rpartition('\n{"event"')[2]
        return unanswered.count(hook.STACK_HEADING) >= _ALARMS_WITHOUT_ANSWER

    def versions(self, output: Output) -> list[tuple[int | None, str]]:
        parts = output.records.split('\n{"event": "version", "id": ""}\n')[1:]
        ends = (re.search(r'^\{"event": "exited".* (\d+)\}$', part, re.MULTILINE) for part in parts)
        return [(int(end[1]) if end else None, part) for end, part in zip(ends, parts, strict=True)]

    def read(self, output: Output) -> Report | None:
        return hook.Reader(output.records, output).report() if hook.has_begun(output) else None

    def crash(self, ending: str, output: Output) -> tuple[str, tuple[Frame, ...]] | None:
        if output.timed_out:
            return ("", frames) if (frames := hook.last_stack(output.records, output)) else None
        error = hook.last_exception(ending)
        traceback = ending.rpartition("Traceback (most recent call last):")[2]
        return (error, output.frames_in(traceback)) if error else None

    def has_coverage(self, launch: Launch) -> bool:
        return True

    def spectrum(self, output: Output) -> tuple[LineRuns, ...]:
        return hook.line_runs(output)


def editable_paths(home: Path, copy: Path) -> dict[str, str]:
    """Variables by which a project that is installed in editable mode imports from its copy."""
    paths = {"SPINE_REDIRECT_FROM": str(home), "SPINE_REDIRECT_TO": str(copy)}
    return paths | {"PYTHONPATH": _with_hook()} if copy != home else {}


def _with_hook() -> str:
    return os.pathsep.join(filter(None, [str(HOOKS), os.getenv("PYTHONPATH")]))


def keeping_the_hook(command: str) -> str:
    """`PYTHONPATH=src pytest` would drop it."""
    assignment = r"^\s*((\w+=[\w./:-]* +)*PYTHONPATH=)(?=\S)"
    return re.sub(assignment, lambda start: f"{start[1]}{shlex.quote(str(HOOKS))}:", command)


def _source_folders(launch: Launch) -> list[str]:
    """So that the package and its siblings import from the tree, however they are installed."""
    folders = []
    for name in (launch.suite.folder, *launch.suite.needs):
        source = launch.files / name / "src"
        if any(source.glob("*.py")) or any(source.glob("*/*.py")):
            folders += [launch.root / name / "src"] * (not (source / "__init__.py").exists())
        elif name != launch.suite.folder and any((launch.files / name).glob("*/__init__.py")):
            folders.append(launch.root / name)
    return [*map(str, folders)]


def _write_settings(launch: Launch, words: list[str]) -> None:
    scratch = launch.scratch
    staged: list[dict[str, str]] = [{} for _ in launch.versions]
    for number, files in enumerate(launch.versions):
        for index, (path, content) in enumerate(files.items()):
            (file := scratch / f"version-{number}-{index}").write_bytes(content)
            staged[number][str(launch.root / path)] = str(file)
    end = time.time() + launch.timeout
    wanted = ("root", "folder", "only", "test_timeout", "patience", "fail_fast", "trace")
    settings = {name: getattr(launch, name) for name in wanted} | {
        "logpoints": launch.logpoints,
        "versions": staged,
        "sources": _source_folders(launch),
        "nested": [
            str(launch.root / name)
            for name in launch.suite.nested
            if _is_python(launch.files / name)
        ],
        "deadline": end - min(0.5, launch.timeout / 4),
        # A test that starts after this is not to blame if the whole check runs out of time.
        "late": end - min(launch.test_timeout, launch.timeout / 4),
        "memory": psutil.virtual_memory().total // 2,
        "import_from_root": words[:1] == ["pytest"],
    }
    (scratch / "settings.json").write_text(json.dumps(settings, default=str), encoding="utf-8")


def _is_python(folder: Path) -> bool:
    return any((folder / name).is_file() for name in Python.manifests)


def _find_tests(place: Place) -> dict[Path, str]:
    """With their texts. The usual folders come first, however many other files there are."""
    root, nested = place.folder, tuple(f"{name}/" for name in place.nested)
    texts: dict[Path, str] = {}
    for top in ("tests", "test", ""):
        for name in islice(project_files(root / top), _MAX_FILES_LISTED):
            is_own = not (_NOT_SOURCE.search(name) or Path(top, name).as_posix().startswith(nested))
            if is_own and _TEST_FILE.search(name):
                texts[Path(top, name)] = read_start(root / top / name)
            if len(texts) >= _MAX_FILES_READ:
                break
    return {path: text for path, text in texts.items() if _HAS_TEST.search(text)}


def _python(usable: list[Path], place: Place) -> str:
    """As it is typed in the package's folder."""
    if not usable:
        return next(filter(shutil.which, ("python3", "python")), "python3")
    python = usable[0] / "bin" / "python"
    if python.is_relative_to(place.root):
        return shlex.quote(os.path.relpath(python, place.folder))
    return "python" if shutil.which("python") == str(python) else shlex.quote(str(python))


def _pytest(usable: list[Path], place: Place) -> str | None:
    """Another environment's pytest would lack the project's own packages."""
    own = [*filter(is_the_projects, usable)]
    is_first = bool(own) and own[0] == usable[0]
    if having := [*filter(has_pytest, own if is_first else usable)]:
        return f"{_python(having, place)} -m pytest"
    return None if is_first else pytest_on_path(place.root)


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

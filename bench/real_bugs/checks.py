"""A package's test command, and what a run of it says."""

import re
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bench.real_bugs.packages import Package
from bench.real_bugs.sandbox import confined
from spine_tui.languages.language import is_test_path

_FOLDERS = ("test", "tests")


@dataclass(frozen=True)
class Run:
    passed: bool
    passes: int = 0
    failing: tuple[str, ...] = ()
    output: str = ""


def command_for(package: Package, paths: Iterable[str], skipped: Sequence[str] = ()) -> str:
    if package.runner:
        return package.runner
    roots = sorted({_root(path) for path in paths if path.endswith(".py") and is_test_path(path)})
    words = [".venv/bin/python", "-m", "pytest", "-q", "-o", "addopts="]
    words += [root for root in roots if root]
    for test in skipped:
        words += ["--deselect" if "::" in test else "--ignore", test]
    return shlex.join(words)


def _root(path: str) -> str:
    parts = PurePosixPath(path).parts
    for depth, part in enumerate(parts[:-1]):
        if part in _FOLDERS:
            return "/".join(parts[: depth + 1])
    return path if parts[-1].startswith("test") else ""


def run(check: str, folder: Path, seconds: float = 120) -> Run:
    options = "--tb=short -rfE --continue-on-collection-errors -p no:cacheprovider"
    command = [*confined(folder), "env", f"PYTEST_ADDOPTS={options}", "sh", "-c", f"{check} 2>&1"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return Run(passed=False)
    if done.stderr.startswith(b"bwrap:"):
        raise RuntimeError(done.stderr.decode())
    return read(done.stdout.decode(errors="replace"), done.returncode)


def read(output: str, exit_code: int) -> Run:
    if output.startswith("TAP version"):
        counts, failing = re.findall(r"^# pass +(\d+)", output, re.M), _failing_in_tap(output)
        if exit_code and not failing:  # an exception ends a tape run, in the test last named
            failing = re.findall(r"^# (.*)", output, re.M)[-1:]
    else:
        counts = re.findall(r"(\d+) passed", output)
        failing = re.findall(r"^(?:FAILED|ERROR) (\S+\.py(?:::[\w:]+)?)", output, re.M)
    passes = int(counts[-1]) if counts else 0
    return Run(exit_code == 0 and passes > 0, passes, (*dict.fromkeys(failing),), output)


def _failing_in_tap(output: str) -> list[str]:
    failing, test = [], ""
    for line in output.splitlines():
        if line.startswith("# Subtest: "):  # Node's runner names a file
            test = line.rpartition("/")[2]
        elif line.startswith("# "):
            test = line[2:]
        elif line.startswith("not ok") and "# TODO" not in line:
            failing.append(test)
    return failing


def first_failure(output: str) -> str:
    """What the runner says of the first test that failed, or nothing."""
    if output.startswith("TAP version"):
        found = re.search(r"^\W*(not ok .*?)^\W*(?:at:|stack:|\.\.\.$)", output, re.M | re.S)
        found = found or re.search(r"^\W*(\w*Error\b.*)", output, re.M)
    else:
        found = re.search(r"^_+ \S.*? _+\n(.*?)^(?:_+ \S|=+ )", output, re.M | re.S)
    return found[1].strip() if found else ""

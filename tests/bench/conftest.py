"""A made-up package in two releases, in place of a registry."""

import sys

import pytest

from bench.real_bugs import checks, environments, releases, tasks
from bench.real_bugs.packages import Package

BUGGY = b"def half(n):\n    return n // 2\n"
FIXED = b"def half(n):\n    return n / 2\n"

# Reports as tape does, and starts far sooner than pytest.
_TEST = """\
import calc
print("TAP version 13")
for n, expected in {cases}:
    print(f"# half of {{n}}")
    if calc.half(n) != expected:
        print("not ok")
        raise SystemExit(1)
print("# pass", len({cases}))
"""
OLDER = {
    "calc.py": BUGGY,
    "tests/run.py": _TEST.format(cases=[(4, 2)]).encode(),
    "CHANGES": b"1.0.0\n",
}
NEWER = {
    "calc.py": FIXED,
    "tests/run.py": _TEST.format(cases=[(4, 2), (3, 1.5)]).encode(),
    "CHANGES": b"1.0.1: use true division\n1.0.0\n",
    "dist/calc.py": FIXED,
}
CALC = Package("calc", "python", ("calc.py",), runner=f"{sys.executable} -BS -m tests.run")


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.setattr(releases, "HOME", tmp_path / "cache")
    monkeypatch.setattr(releases, "files_of", lambda _, v: {"1.0.0": OLDER, "1.0.1": NEWER}[v])
    monkeypatch.setattr(environments, "install", lambda *_: None)
    monkeypatch.setattr(checks, "confined", lambda folder: ["env", "-C", str(folder)])
    facts = "calc.py", 2, [(1, 2)], ["half of 3"], [], 2, tasks.digest(BUGGY, FIXED)
    return tasks.Task(CALC, "1.0.0", "1.0.1", *facts, report="Half of 3 comes out as 1.")

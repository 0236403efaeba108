"""Finds a project's test command by looking at its files. Nothing in the project is run."""

import json
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from spine_tui.checks.discover_python import python_command
from spine_tui.checks.project_files import read_start

_PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "conftest.py")
_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_RUNNERS = {
    "pytest": r"(\S*/)?(pytest|py\.test)|(\S*/)?(python|pypy)[\d.]*( -\w+)* -m pytest",
    "unittest": r"(\S*/)?(python|pypy)[\d.]*( -\w+)* -m unittest",
    "npm": r"(\S*/)?(npm|pnpm|yarn|npx|node|jest|vitest)",
    "cargo": r"(\S*/)?cargo( \+\S+)? test",
    "go": r"(\S*/)?go test",
    "make": r"(\S*/)?g?make",
}


@dataclass(frozen=True)
class Check:
    command: str
    runner: str  # pytest, unittest, npm, cargo, go, make, or generic for any other command
    linters: tuple[str, ...] = ()


def find_check(root: Path, override: str | None) -> Check | None:
    """The user's own command if there is one, else the project's, else None."""
    if override and override.strip():
        return Check(override, _runner_of(override))
    other = _other_language(root)
    # A stray test_*.py among a project's scripts does not make it a Python project.
    if other and not any((root / name).is_file() for name in _PYTHON_MARKERS):
        return other
    if command := python_command(root):
        return Check(command, _runner_of(command))
    return other or _make(root)


def plain_words(command: str) -> list[str]:
    """The words of one simple command, to which arguments can be added; otherwise none."""
    if re.search(r"[;&|<>()`$#\n]", command):
        return []
    try:
        return shlex.split(command)
    except ValueError:
        return []


def npm_test_script(root: Path) -> str:
    try:
        script = json.loads(read_start(root / "package.json"))["scripts"]["test"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return ""
    return script if isinstance(script, str) else ""


def _runner_of(command: str) -> str:
    text = " ".join(word.replace(" ", "_") for word in plain_words(command))
    text = re.sub(r"^(\w+=\S* )*((uv|poetry|pdm|pipenv|hatch) run )?", "", text)
    found = (name for name, start in _RUNNERS.items() if re.match(f"({start})( |$)", text))
    return next(found, "generic")


def _other_language(root: Path) -> Check | None:
    script = npm_test_script(root)
    if script.strip() and "no test specified" not in script:
        managers = (name for lock, name in _PACKAGE_MANAGERS.items() if (root / lock).is_file())
        return Check(f"{next(filter(shutil.which, managers), 'npm')} test", "npm")
    if (root / "Cargo.toml").is_file():
        return Check("cargo test", "cargo")
    if (root / "go.mod").is_file():
        return Check("go test ./...", "go")
    return None


def _make(root: Path) -> Check | None:
    makefile = "\n".join(
        read_start(root / name) for name in ("GNUmakefile", "makefile", "Makefile")
    )
    for target in ("test", "tests", "check"):
        if re.search(rf"^([\w.-]+ +)*{target}( +[\w.-]+)* *::?(?![:=])", makefile, re.MULTILINE):
            return Check(f"make {target}", "make")
    return None

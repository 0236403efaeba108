"""The `test` script of a package.json. The runners that it starts read its output."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spine_tui.checks.project_files import read_start
from spine_tui.checks.runner import Check, Launch, Runner, plain_words

_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_NAME_EVERY_TEST = {
    "jest": ["--verbose"],
    "react-scripts": ["--verbose"],
    "vitest": ["--reporter=verbose"],
}

_RUNNER_KEYS = "jest", "mocha", "ava", "vitest", "tap", "nyc", "c8"
_STEERS = re.compile(
    r"(^|/)((jest|vitest|ava)\.(config|setup|workspace)\.\w+|\.(mocha|npm|yarn|tap)rc[.\w]*"
    r"|node_modules/.*)$"
)


class Npm(Runner):
    rank = 2
    manifests = ("package.json",)
    command = "npm|pnpm|yarn|npx|node|jest|vitest"
    no_tests = "Error: no test specified"
    cannot_start = "Missing script: "

    def detect(self, root: Path) -> str | None:
        if not (script := _test_script(root)).strip() or "no test specified" in script:
            return None
        managers = (name for lock, name in _PACKAGE_MANAGERS.items() if (root / lock).is_file())
        return f"{next(filter(shutil.which, managers), 'npm')} test"

    def settings(self, path: str, text: str, check: Check, root: Path) -> object:
        if Path(path).name == "package.json":
            package = _package(text)
            runners = {key: package[key] for key in _RUNNER_KEYS if key in package}
            return _scripts_run(package, check.command) | runners
        has_tests = Path(path).name.startswith("vite.config.") and re.search(r"\btest *:", text)
        return text.split() if has_tests or _STEERS.search(path) else None

    def starts(self, check: Check, root: Path) -> str:
        package = _package(read_start(root / "package.json"))
        return "\n".join(_scripts_run(package, check.command).values())

    def select(self, words: list[str], root: Path, only: Sequence[str]) -> list[str]:
        scripted = words[1:] in (["test"], ["run", "test"])
        inner = plain_words(_test_script(root)) if scripted else words
        if any(word == "--" or word.startswith("--reporter") for word in inner):
            return []
        names = (Path(word).name for word in inner if "=" not in word)
        program = next((name for name in names if name not in ("npx", "cross-env")), "")
        options = _NAME_EVERY_TEST.get(program, [])
        return ["--", *options] if options and scripted and words[0] == "npm" else options

    def environment(self, launch: Launch, scratch: Path) -> dict[str, str]:
        """No watch mode, and no snapshots written."""
        return {"CI": "true"} if launch.check.runner == self.name else {}


def _package(text: str) -> dict[str, Any]:
    try:
        package = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return package if isinstance(package, dict) else {}


def _scripts(package: dict[str, Any]) -> dict[str, str]:
    scripts = package.get("scripts")
    named = scripts.items() if isinstance(scripts, dict) else ()
    return {name: script for name, script in named if isinstance(script, str)}


def _scripts_run(package: dict[str, Any], command: str) -> dict[str, str]:
    """`test`, those that the command names, and all that they lead to."""
    scripts, found = _scripts(package), dict[str, str]()
    waiting = ["test", *command.split()]
    for word in waiting:
        for name in (f"pre{word}", word, f"post{word}"):
            if name in scripts and name not in found:
                found[name] = scripts[name]
                waiting += re.findall(r"[\w:.-]+", scripts[name])
    return found


def _test_script(root: Path) -> str:
    return _scripts(_package(read_start(root / "package.json"))).get("test", "")

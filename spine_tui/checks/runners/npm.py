"""The `test` script of a package.json. The runners that it starts read its output."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from spine_tui.checks.project_files import read_start
from spine_tui.checks.runner import Launch, Runner, plain_words

_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_NAME_EVERY_TEST = {
    "jest": ["--verbose"],
    "react-scripts": ["--verbose"],
    "vitest": ["--reporter=verbose"],
}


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


def _test_script(root: Path) -> str:
    try:
        script = json.loads(read_start(root / "package.json"))["scripts"]["test"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return ""
    return script if isinstance(script, str) else ""

"""Asks each runner, by its environment and options, for a run that we can read and trust."""

import json
import os
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs
import psutil

from spine_tui.checks.discover import Check, npm_test_script, plain_words
from spine_tui.checks.project_files import read_start
from spine_tui.process.toolchains import project_environment

_HOOK = Path(__file__).resolve().with_name("python_hook")
_NAME_EVERY_TEST = {
    "jest": "--verbose",
    "react-scripts": "--verbose",
    "vitest": "--reporter=verbose",
}


def write_hook_settings(
    check: Check,
    root: Path,
    home: Path,
    scratch: Path,
    only: Sequence[str],
    timeout: float,
    test_timeout: float,
    *,
    trace: bool,
    fail_fast: bool,
    versions: Sequence[Mapping[str, bytes]],
) -> None:
    staged: list[dict[str, str]] = [{} for _ in versions]
    for number, files in enumerate(versions):
        for index, (path, content) in enumerate(files.items()):
            (file := scratch / f"version-{number}-{index}").write_bytes(content)
            staged[number][str(root / path)] = str(file)
    settings = {
        "versions": staged,
        "root": str(root),
        "home": str(home),
        "trace": trace,
        "fail_fast": fail_fast,
        "only": list(only),
        "test_timeout": test_timeout,
        "deadline": time.time() + timeout - min(0.5, timeout / 4),
        # A test that starts after this is not to blame if the whole check runs out of time.
        "late": time.time() + timeout - min(test_timeout, timeout / 4),
        "memory": psutil.virtual_memory().total // 2,
        "import_from_root": plain_words(check.command)[:1] == ["pytest"],
    }
    (scratch / "settings.json").write_text(json.dumps(settings), encoding="utf-8")


def command_line(check: Check, root: Path, only: Sequence[str]) -> str:
    """The check's command, with only such additions as leave its meaning alone."""
    words = plain_words(check.command)
    options: list[str] = []
    if check.runner == "pytest" and words[-1:] == ["pytest"]:
        files = {test_id.partition("::")[0] for test_id in only}
        if all(os.path.isfile(root / file) for file in files):  # noqa: PTH113
            options = sorted(f"./{file}" for file in files)
    elif check.runner == "npm":
        options = _javascript_options(words, root)
    elif words == ["cargo", "test"]:
        options = ["--no-fail-fast"]
        names = [test_id.partition("::")[2] for test_id in only]
        if names and all(re.fullmatch(r"[\w:]+", name) for name in names):
            options += ["--", "--exact", *names]
    elif words == ["go", "test", "./..."] and only and all("::" in test_id for test_id in only):
        tests = {test_id.partition("::")[2].partition("/")[0] for test_id in only}
        options = ["-run", f"^({'|'.join(sorted(tests))})$"]
    # `PYTHONPATH=src pytest` would otherwise drop our hook.
    command = re.sub(
        r"^\s*((\w+=[\w./:-]* +)*PYTHONPATH=)(?=\S)",
        lambda start: f"{start[1]}{shlex.quote(str(_HOOK))}:",
        check.command,
    )
    return f"{command} {shlex.join(options)}" if options else command


def _javascript_options(words: list[str], root: Path) -> list[str]:
    scripted = words[1:] in (["test"], ["run", "test"])
    program = plain_words(npm_test_script(root)) if scripted else words
    if any(word == "--" or word.startswith("--reporter") for word in program):
        return []
    names = [
        Path(word).name for word in program if "=" not in word and word not in ("npx", "cross-env")
    ]
    option = _NAME_EVERY_TEST.get(names[0]) if names else None
    if option is None:
        return []
    return ["--", option] if scripted and words[0] == "npm" else [option]


def environment(
    check: Check, root: Path, scratch: Path, package_timeout: float, *, fail_fast: bool
) -> dict[str, str]:
    """Settings for every runner at once, since `make test` may reach any of them."""
    cache = shlex.quote(f"cache_dir={scratch}/pytest-cache")
    env = {
        "SPINE_CHECK_SCRATCH": str(scratch),
        "PYTHONPATH": _joined(os.pathsep, str(_HOOK), os.environ.get("PYTHONPATH")),
        "PYTEST_ADDOPTS": _joined(
            " ",
            os.environ.get("PYTEST_ADDOPTS"),
            f"-o {cache} --maxfail={int(fail_fast)} --continue-on-collection-errors"
            # Explaining a failure takes longer than the test does.
            + " --tb=no --assert=plain" * fail_fast,
        ),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis"),
        "GOFLAGS": _joined(" ", f"-v -count=1 -timeout={package_timeout:.1f}s", _users_go_flags()),
        "RUST_BACKTRACE": "1",
        "RUST_TEST_THREADS": os.environ.get("RUST_TEST_THREADS", "1"),  # so that a hang is named
    }
    words = plain_words(check.command)
    if (
        check.runner not in ("pytest", "unittest")
        or "=" in "".join(words[:1])
        or {"-I", "-E", "-S"} & set(words)
    ):
        # A wrapper may drop our hook. Python then compiles everything afresh: slow, but right.
        env["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
        env["PYTEST_ADDOPTS"] += " -rfEp"
    if check.runner == "npm":
        env["CI"] = "true"  # no watch mode, and no snapshots written
    own = project_environment(root)
    if own and (check.runner == "make" or (words and (root / words[0]).parent == own / "bin")):
        env["PATH"] = _joined(os.pathsep, str(own / "bin"), os.environ.get("PATH"))
    return env


def _users_go_flags() -> str:
    """Setting the variable would hide what `go env -w` has saved."""
    saved = read_start(platformdirs.user_config_path("go") / "env")
    flags = re.search(r"^GOFLAGS=(.*)", saved, re.MULTILINE)
    return os.environ.get("GOFLAGS") or (flags[1] if flags else "")


def _joined(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))

"""The linters and type checkers that a project is set up for, and what they print."""

import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from spine_tui.checks.project_files import ini_sections, read_start, toml_values
from spine_tui.checks.results import Failure, Frame
from spine_tui.process.shell import CommandResult
from spine_tui.process.toolchains import project_environment

# program: its arguments, the files that are its own, and its section in a shared file
_PYTHON = {
    "ruff": ("check --no-cache --no-fix --output-format concise .", "ruff.toml .ruff.toml"),
    "flake8": ("", ".flake8"),
    "mypy": ("--no-pretty --no-color-output", "mypy.ini .mypy.ini"),
}
_SHARED = ("pyproject.toml", "setup.cfg", "tox.ini")
_WRITES_NOTHING = "--incremental --tsBuildInfoFile /dev/null"  # a composite project must have one
_NODE = {
    "eslint": (".", ("eslint.config.*", ".eslintrc*")),
    "tsc": (f"--noEmit --pretty false {_WRITES_NOTHING}", ("tsconfig.json",)),
}
_LOCATED = re.compile(r"(?:vet: )?([^\s:(][^:(]*\.\w+)[:(](\d+)(?:[:,]\d+)*\)?:\s*(.+)")
_UNDER_A_PATH = re.compile(r"\s+(\d+):\d+\s+error\s+(.+)")  # ESLint's own form
_POSITION = re.compile(r"\b(line|column) \d+")


def find_linters(root: Path) -> list[str]:
    """Only those that are both configured and installed."""
    commands = [*_python(root)]
    for name, (arguments, patterns) in _NODE.items():
        program = f"node_modules/.bin/{name}"
        if (root / program).exists() and any(any(root.glob(each)) for each in patterns):
            commands.append(f"{program} {arguments}")
    return commands + ["go vet ./..."] * ((root / "go.mod").is_file() and bool(shutil.which("go")))


def _python(root: Path) -> Iterator[str]:
    shared = "\n".join(read_start(root / name) for name in _SHARED)
    environment = project_environment(root)
    for name, (arguments, files) in _PYTHON.items():
        own = "\n".join(read_start(root / file) for file in files.split())
        section = re.search(rf"^\[(?:tool\.)?{name}[.\]](.*?)(?=^\[|\Z)", shared, re.M | re.S)
        program = str(environment / "bin" / name) if environment else name
        if (own.strip() or section) and shutil.which(program):
            settings = f"{own}\n{section[1] if section else ''}"
            lists_files = re.search(r"^(files|packages|modules)\s*=", settings, re.MULTILINE)
            where = " ." if name == "mypy" and not lists_files else ""
            yield f"{shlex.quote(program)} {arguments}{where}".strip()


def lint_settings(path: str, text: str, commands: Sequence[str]) -> list[object]:
    """The part of a file that configures one of these linters."""
    name, found = Path(path).name, list[object]()
    own = {program: files.split() for program, (_, files) in _PYTHON.items()}
    own |= {program: [*patterns] for program, (_, patterns) in _NODE.items()}
    for program in (p for p in own if any(re.search(rf"\b{p}\b", c) for c in commands)):
        if any(fnmatchcase(name, pattern) for pattern in own[program]):
            found += text.split()
        elif name == "pyproject.toml":
            found += toml_values(text, f"tool.{program}")
        elif name in _SHARED:
            found += ini_sections(text, program)
    return found


def read_errors(command: str, result: CommandResult, root: Path) -> tuple[Failure, ...]:
    """A command that fails with nothing readable in its output is one error."""
    if result.exit_code == 0:
        return ()
    tool, heading, errors = Path(command.split()[0]).name, "", []
    for line in result.output.replace(f"{root}/", "").splitlines():
        if under := _UNDER_A_PATH.fullmatch(line):
            path, number, message = heading, under[1], under[2]
        elif (located := _LOCATED.fullmatch(line)) and not located[3].startswith("note:"):
            path, number, message = located.groups()
        else:
            heading = line if line[:1].strip() else heading
            continue
        path, message = path.removeprefix("./"), _POSITION.sub(r"\1", " ".join(message.split()))
        detail = f"{path}:{number}: {message}"
        errors.append(Failure(f"{tool} {path}", message, detail, (Frame(path, int(number)),)))
    unreadable = Failure(tool, f"it exited with {result.exit_code}", result.output[-400:])
    return tuple(errors) or (unreadable,)


def new_errors(before: Sequence[Failure], after: Sequence[Failure]) -> list[Failure]:
    """By count and without positions, so that an error that only moved is not new."""
    known, fresh = Counter(map(_identity, before)), []
    for error in after:
        known[_identity(error)] -= 1
        if known[_identity(error)] < 0:
            fresh.append(error)
    return fresh


def _identity(error: Failure) -> tuple[str, str]:
    """A linter that cannot run is as broken with one exit code as with another."""
    return error.test_id, error.message if error.frames else ""

"""Seeds one bug at a time into real packages, and keeps those that the package's tests catch.

    python -m bench.repair_tasks

It wrote `repair_tasks.jsonl`, which is frozen. The product knows nothing of these mutations.
"""

import ast
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, pairwise
from pathlib import Path

from bench.repair_programs import PROGRAMS
from bench.repair_unseen import UNSEEN
from bench.sources import source_of
from spine_tui.languages.language import is_test_path

TASKS = Path(__file__).with_suffix(".jsonl")
# Each package's code, and what its check leaves out: tests that fail or sleep with no bug in place.
PACKAGES = {
    "toolz": ("toolz", "toolz"),
    "inflection": ("inflection", "test_inflection.py"),
    "cachetools": ("src/cachetools", "tests -k 'not Thread'"),
    "semver": ("src/semver", "tests -o addopts="),
    "schedule": ("schedule", "test_schedule.py -k 'not tz and not timezone and not daylight'"),
    "isodate": ("src/isodate", "tests"),
}
ONE_LINE = (
    "wrong operator",
    "wrong variable",
    "off by one",
    "swapped arguments",
    "missing statement",
)
KINDS = [
    *(kind for kind in (*ONE_LINE, "missing guard") for _ in range(5)),
    *["several lines"] * 10,
]
_OTHER = {
    ast.Add: ("+", "-"), ast.Sub: ("-", "+"), ast.Mult: ("*", "+"), ast.Lt: ("<", "<="),
    ast.LtE: ("<=", "<"), ast.Gt: (">", ">="), ast.GtE: (">=", ">"), ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="), ast.And: ("and", "or"), ast.Or: ("or", "and"),
}  # fmt: skip

_STANDALONE = {"small": PROGRAMS, "unseen": UNSEEN}
_SMALL = {program.name: program for program in (*PROGRAMS, *UNSEEN)}

Edit = tuple[int, int, str]  # a span of the file, and what replaces it


def check_command(package: str) -> str:
    code, tests = PACKAGES.get(package, ("", "."))
    # The plugins of our own tests would more than double the time of each run.
    settings = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1" + " PYTHONPATH=src" * code.startswith("src/")
    return f"{settings} {sys.executable} -m pytest {tests}"


def passes(package: str, folder: Path) -> bool:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    command = f"exec env {check_command(package)} -x -q -p no:cacheprovider"
    try:
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, timeout=60
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def tasks_in(half: str) -> list[dict]:
    small = [
        {"id": p.name, "half": half, "package": "", "kind": "one line"}
        | {"path": f"{p.name}.py", "function": p.name}
        for p in _STANDALONE.get(half, ())
    ]
    seeded = map(json.loads, TASKS.read_text().splitlines())
    return [task for task in (*seeded, *small) if task["half"] == half]


def original_of(task: dict) -> bytes:
    if task["package"]:
        return (source_of(task["package"]) / task["path"]).read_bytes()
    return _SMALL[task["id"]].version(buggy=False).encode()


def lay_out(task: dict, folder: Path) -> None:
    if not task["package"]:
        _SMALL[task["id"]].lay_out(folder)
        return
    shutil.copytree(source_of(task["package"]), folder, dirs_exist_ok=True)
    file = folder / task["path"]
    source = file.read_bytes()
    start, end, text = task["edit"]
    file.write_bytes(source[:start] + text.encode() + source[end:])


class Mutations:
    def __init__(self, source: bytes, function: ast.FunctionDef) -> None:
        self.source, self.function = source, function
        self.starts = [0, *(i + 1 for i, byte in enumerate(source) if byte == ord("\n"))]
        self.nodes = [node for statement in function.body for node in ast.walk(statement)]
        bodies = (
            getattr(node, part, None)
            for node in (function, *self.nodes)
            for part in ("body", "orelse")
        )
        self.blocks = [block for block in bodies if isinstance(block, list) and len(block) > 1]

    def span(self, node: ast.AST) -> tuple[int, int]:
        return self.starts[node.lineno - 1] + node.col_offset, self.starts[
            node.end_lineno - 1
        ] + node.end_col_offset

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode()

    def without(self, statement: ast.stmt) -> Edit:
        return self.starts[statement.lineno - 1], self.starts[statement.end_lineno], ""

    def swapped(self, one: tuple[int, int], other: tuple[int, int]) -> Edit:
        return one[0], other[1], self.text(*other) + self.text(one[1], other[0]) + self.text(*one)

    def wrong_operator(self) -> Iterator[Edit]:
        for node in self.nodes:
            match node:
                case (
                    ast.BinOp(left, op, right)
                    | ast.Compare(left, [op], [right])
                    | ast.BoolOp(op, [left, right])
                ):
                    if type(op) in _OTHER:
                        between = self.span(left)[1], self.span(right)[0]
                        yield *between, self.text(*between).replace(*_OTHER[type(op)])

    def wrong_variable(self) -> Iterator[Edit]:
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        own = {n.id for n in names if isinstance(n.ctx, ast.Store)} | {
            a.arg for a in self.function.args.args
        }
        own -= {"self", "cls"}
        for node in (n for n in names if isinstance(n.ctx, ast.Load) and n.id in own):
            yield from ((*self.span(node), other) for other in sorted(own - {node.id})[:3])

    def off_by_one(self) -> Iterator[Edit]:
        for node in self.nodes:
            if isinstance(node, ast.Constant) and type(node.value) is int:
                yield *self.span(node), str(node.value + 1)

    def swapped_arguments(self) -> Iterator[Edit]:
        for node in (node for node in self.nodes if isinstance(node, ast.Call)):
            for one, other in pairwise(node.args):
                if one.lineno == other.end_lineno:
                    yield self.swapped(self.span(one), self.span(other))

    def missing_statement(self) -> Iterator[Edit]:
        for node in (node for block in self.blocks for node in block):
            if (
                isinstance(node, ast.Assign | ast.AugAssign | ast.Expr)
                and node.lineno == node.end_lineno
            ):
                yield self.without(node)

    def missing_guard(self) -> Iterator[Edit]:
        for node in (node for block in self.blocks for node in block):
            match node:
                case ast.If(_, [ast.Return() | ast.Raise() | ast.Continue()], []):
                    yield self.without(node)

    def several_lines(self) -> Iterator[Edit]:
        for node in (node for block in self.blocks for node in block):
            if isinstance(node, ast.If | ast.For) and 1 <= node.end_lineno - node.lineno <= 3:
                if isinstance(node, ast.If) and len(node.body) == len(node.orelse) == 1:
                    yield self.swapped(self.span(node.body[0]), self.span(node.orelse[0]))
                elif not isinstance(node.body[-1], ast.Return | ast.Raise | ast.Continue):
                    yield self.without(node)
        for one, other in (pair for block in self.blocks for pair in pairwise(block)):
            if isinstance(one, ast.Assign) and isinstance(other, ast.Assign | ast.Expr):
                yield self.swapped(self.span(one), self.span(other))


def functions(package: str) -> Iterator[tuple[str, str, Mutations]]:
    root = source_of(package)
    for file in sorted((root / PACKAGES[package][0]).rglob("*.py")):
        path, source = file.relative_to(root).as_posix(), file.read_bytes()
        for top in () if is_test_path(path) else ast.parse(source).body:
            owner, members = (
                (f"{top.name}.", top.body) if isinstance(top, ast.ClassDef) else ("", [top])
            )
            for node in (node for node in members if isinstance(node, ast.FunctionDef)):
                yield path, owner + node.name, Mutations(source, node)


def seed(package: str, kind: str, used: set, chance: random.Random) -> dict | None:
    choices = [
        (path, name, edits)
        for path, name, mutations in functions(package)
        if (path, name) not in used and (edits := [*getattr(mutations, kind.replace(" ", "_"))()])
    ]
    for path, name, edits in chance.sample(choices, min(len(choices), 8)):
        task = {
            "package": package,
            "kind": kind,
            "path": path,
            "function": name,
            "edit": chance.choice(edits),
        }
        with tempfile.TemporaryDirectory() as folder:
            lay_out(task, Path(folder))
            if not passes(package, Path(folder)):
                used.add((path, name))
                return task
    return None


def main() -> None:
    for package in PACKAGES:
        assert passes(package, source_of(package)), f"{package} fails with no bug in it"
    chance, used, packages, tasks = random.Random(1), set(), cycle(PACKAGES), []
    for number, kind in enumerate(KINDS):
        while not (task := seed(next(packages), kind, used, chance)):
            pass
        # Shifted on each round of the packages, so that both halves get every one.
        half = "tuning" if (number + number // len(PACKAGES)) % 2 else "reported"
        tasks.append({"id": f"{number:02}-{task['package']}", "half": half, **task})
    TASKS.write_text("".join(f"{json.dumps(task)}\n" for task in tasks))


if __name__ == "__main__":
    main()

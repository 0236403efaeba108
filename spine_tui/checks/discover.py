"""Finds a project's packages and their test commands by looking at files. None of them is run."""

import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from posixpath import normpath

from spine_tui.checks.check import Check, Suite, is_inside
from spine_tui.checks.project_files import read_start
from spine_tui.checks.runner import Place, Runner, plain_words, runner_named_by, runners
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.workspace.listing import Ignores, project_files, role_of, walk

__all__ = ["Check", "find_check", "plain_words"]

_MAX_FOLDERS = 20_000  # that are looked through for manifests, shallowest first
# A manifest in one of these belongs to a sample or to somebody else's code.
_NO_PACKAGES = re.compile(
    r"(?i)(^|/)(\.[^/]*|[^/]*\{\{[^/]*|(__)?(test[-_]?)?fixtures?(__)?|test[-_]?data|examples?"
    r"|samples?|demos?|templates?|vendor(ed)?|third[-_]?party|external|deps|bench(es|marks?)?"
    r"|docs?|fuzz|(__)?tests?(__)?/[^/]+)(/|$)"
)


def find_check(
    root: Path,
    command: str | None = None,
    *,
    junit: str = "",
    listed: Sequence[Suite] = (),
    start: str = "",
) -> Check | None:
    """The user's own command if there is one, else those listed, else the project's."""
    if command and command.strip():
        return Check((Suite(command, runner_named_by(command), junit=junit),))
    packages = _packages(root, start)
    suites = [replace(suite, runner=runner_named_by(suite.command)) for suite in listed]
    suites = suites or sorted(_detected(root, packages), key=lambda suite: suite.folder)
    needs = _dependencies(root, {suite.folder: [] for suite in suites} | packages)
    named: list[Suite] = []
    for suite in suites:
        place = sum(earlier.folder == suite.folder for earlier in named)
        label = f"{suite.folder} ({suite.runner}, {place + 1})".strip() if place else suite.folder
        named.append(replace(suite, label=label, needs=tuple(sorted(needs[suite.folder]))))
    return Check(tuple(named), packages=needs, start=start) if named else None


def _packages(root: Path, start: str) -> dict[str, list[Runner]]:
    """Each folder that has a manifest, with the runners that know it."""
    found, is_ignored = {"": list[Runner]()}, Ignores(root)
    for prefix, entries in islice(walk(root), _MAX_FOLDERS):
        folder = prefix[:-1]
        is_sample = _NO_PACKAGES.search(folder.removeprefix(start)) and not is_inside(start, folder)
        if folder and (is_sample or role_of(prefix, entries) or is_ignored(prefix)):
            entries.clear()
        elif kinds := [r for r in runners() if not entries.keys().isdisjoint(r.manifests)]:
            found[folder] = kinds
    return found


def _detected(root: Path, packages: dict[str, list[Runner]]) -> list[Suite]:
    found: list[tuple[Runner, Suite]] = []
    for folder in sorted(packages, key=lambda name: -len(name)):
        for runner in packages[folder]:
            above = (up for up in packages if up != folder and is_inside(folder, up))
            if not (runner.builds_nested and any(runner in packages[up] for up in above)):
                found += _suite_of(runner, root, folder, found)
    # A stray test among a project's scripts must not outrank the project's own manifest.
    for runner in runners():
        has_own = any(not suite.folder for _, suite in found)
        if not has_own and runner not in packages[""]:
            found += _suite_of(runner, root, "", found)
    return [suite for _, suite in found]


def _suite_of(
    runner: Runner,
    root: Path,
    folder: str,
    found: Sequence[tuple[Runner, Suite]],
) -> list[tuple[Runner, Suite]]:
    below = [(r, s.folder) for r, s in found if s.folder != folder and is_inside(s.folder, folder)]
    nested = tuple(inner for kind, inner in below if kind is runner or not runner.manifests)
    place = Place(root / folder, root, [name.removeprefix(f"{folder}/") for name in nested])
    if (command := runner.detect(place)) is None:
        return []
    if nested and not runner.leaves_out_nested and not any(_own_work(runner, place)):
        return []  # it could only run their tests again
    problem = _missing_program(command, place) or runner.problem(command, place)
    inner = tuple(dict.fromkeys(name for _, name in below))
    return [(runner, Suite(command, runner_named_by(command), folder, "", "", problem, inner))]


def _own_work(runner: Runner, place: Place) -> Iterator[str]:
    """The files outside the nested packages that the folder's own command may be there for."""
    starts = tuple(f"{name}/" for name in place.nested)
    for path in project_files(place.folder):
        is_own = not path.startswith(starts) and language_of(path)
        if is_own and (is_test_path(path) or not runner.manifests):
            yield path


def _missing_program(command: str, place: Place) -> str:
    program = command.split()[0]
    if re.fullmatch(r"[\w.-]+", program) and not shutil.which(program):
        return f"`{program}` is not installed. Install it, or name another command with --check."
    return ""


def _dependencies(root: Path, packages: dict[str, list[Runner]]) -> dict[str, Collection[str]]:
    """All that each package needs, at any depth. A mention counts: too many only costs time."""
    by_name = defaultdict[str, set[str]](set)
    for folder, kinds in packages.items():
        for runner in kinds if len(packages) > 1 else ():
            by_name[_normal(runner.package_name(root / folder))].add(folder)
    direct = {}
    for folder, kinds in packages.items():
        files = [root / folder / name for runner in kinds for name in runner.manifests]
        text = "\n".join(map(read_start, [*files, *(root / folder).glob("requirements*.txt")]))
        words = set(re.findall(r"[@\w./-]+", text)) if len(packages) > 1 else set()
        names = {_normal(name) for word in words for name in (word, word.partition(".")[0])} - {""}
        beside = {normpath(f"{folder}/{word}") for word in words if word.startswith("../")}
        named = {other for name in names & by_name.keys() for other in by_name[name]}
        direct[folder] = named | (beside & packages.keys())
    needs: dict[str, Collection[str]] = {}
    for folder in packages:
        reached = [folder]
        for each in reached:
            reached += direct[each].difference(reached)
        needs[folder] = frozenset(reached[1:])
    return needs


def _normal(name: str) -> str:
    return name.lower().replace("_", "-")

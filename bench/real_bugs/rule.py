"""Which changes between releases may become tasks. Nothing here runs a test."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from bench.real_bugs import syntax
from bench.real_bugs.packages import Package
from bench.real_bugs.releases import Files
from spine_tui.languages.language import is_test_path

MAX_LINES = 30
PAIRS_PER_PACKAGE = 16
TASKS_PER_PACKAGE = 4


class Hunk(NamedTuple):
    start: int  # in the older file, from 0
    old: list[bytes]
    new: list[bytes]


def patch_releases(versions: Iterable[str]) -> list[tuple[str, str]]:
    """Consecutive final releases that differ only after the minor version, newest first."""
    final = [version for version in versions if re.fullmatch(r"\d+(\.\d+)+", version)]
    final.sort(key=lambda version: [*map(int, version.split("."))])
    pairs = [(a, b) for a, b in pairwise(final) if a.split(".")[:2] == b.split(".")[:2]]
    return pairs[::-1][:PAIRS_PER_PACKAGE]


def hunks_between(old: bytes, new: bytes) -> list[Hunk]:
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [Hunk(a, before[a:b], after[c:d]) for tag, a, b, c, d in changes if tag != "equal"]


def apply(old: bytes, hunks: Iterable[Hunk]) -> bytes:
    lines = old.splitlines(keepends=True)
    for hunk in sorted(hunks, reverse=True):
        lines[hunk.start : hunk.start + len(hunk.old)] = hunk.new
    return b"".join(lines)


def buggy_version(old: bytes, new: bytes) -> bytes:
    """The older file with the newer version number and year, which are no part of a fix."""

    def is_stamp(hunk: Hunk) -> bool:
        before, after = (re.sub(rb"[\d., ]+", b"", b"".join(side)) for side in (hunk.old, hunk.new))
        stamps = (re.search(rb"(?i)version\w*\W* = |copyright", line) for line in hunk.old)
        return before == after and all(stamps)

    return apply(old, filter(is_stamp, hunks_between(old, new)))


def size_of(old: bytes, new: bytes) -> int:
    """Lines removed and added, without blank ones."""
    hunks = hunks_between(old, new)
    return sum(bool(line.strip()) for hunk in hunks for line in hunk.old + hunk.new)


def candidates(package: Package, older: Files, newer: Files) -> Iterator[str]:
    """The source files whose change is small, alters code and adds nothing to the interface."""
    if not any(is_test_path(path) and older.get(path) != newer[path] for path in newer):
        return
    for path in filter(package.is_source, newer):
        if path not in older or older[path] == newer[path]:
            continue
        buggy, fixed = buggy_version(older[path], newer[path]), newer[path]
        if size_of(buggy, fixed) > MAX_LINES:
            continue
        try:
            is_feature = syntax.interface(path, fixed) - syntax.interface(path, buggy)
        except SyntaxError:  # Python 2
            continue
        if not is_feature and syntax.meaning(path, buggy) != syntax.meaning(path, fixed):
            yield path


def place_of(path: str, buggy: bytes, hunk: Hunk) -> syntax.Span:
    written = [hunk.start + n for n, line in enumerate(hunk.old, 1) if line.strip()]
    if written:
        return syntax.place_of(path, buggy, (written[0], written[-1]))
    line = len(b"".join(buggy.splitlines(keepends=True)[: hunk.start]).rstrip().splitlines()) or 1
    first = next(filter(bytes.strip, hunk.new), b"")
    return syntax.place_of(path, buggy, (line, line), len(first) - len(first.lstrip()))


def only_declares(hunks: Iterable[Hunk]) -> bool:
    """Whether they only add imports, constants or helpers, so that the code beside is sound."""
    return all(
        not b"".join(hunk.old).strip()
        and re.match(rb"\S|\s*(def |function |@|$)", next(filter(bytes.strip, hunk.new), b""))
        for hunk in hunks
    )

"""The project's own files: no ignored ones, no dependencies, no links."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

_NEVER_OURS = frozenset(
    {".git", ".hg", ".svn", ".spine", "node_modules", "__pycache__", "site-packages", ".tox"}
)
# Virtual environments and caches say what they are, whatever their folder is called.
_FOREIGN_MARKERS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})

_Rules = tuple[tuple[str, str], ...]  # (folder prefix, ignore file's text), innermost first


def project_files(root: Path, *, with_ignored: bool = False) -> Iterator[str]:
    """Relative paths, shallowest first. Lazy, so that the caller sets the bound."""
    queue: deque[tuple[str, _Rules]] = deque([("", _rules("", root / ".git/info/exclude"))])
    while queue:
        prefix, rules = queue.popleft()
        try:
            entries = {entry.name: entry for entry in os.scandir(root / prefix)}
        except OSError:
            continue
        if prefix and not _FOREIGN_MARKERS.isdisjoint(entries):
            continue
        for name in (".gitignore", ".ignore"):
            if name in entries:
                rules = _rules(prefix, root / prefix / name) + rules
        rules = () if with_ignored else rules
        for name, entry in sorted(entries.items()):
            path = prefix + name
            if name in _NEVER_OURS or not name.isprintable():
                continue
            if entry.is_dir(follow_symlinks=False):
                if not _ignored(path + "/", rules):
                    queue.append((path + "/", rules))
            elif entry.is_file(follow_symlinks=False) and not _ignored(path, rules):
                yield path


def _rules(prefix: str, ignore_file: Path) -> _Rules:
    with suppress(OSError):
        if ignore_file.is_file():
            return ((prefix, ignore_file.read_text("utf-8-sig", errors="replace")),)
    return ()


@lru_cache(maxsize=256)
def _spec(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines()))


def _is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:  # git skips a malformed line; pathspec would refuse the whole file
        return False
    return True


@lru_cache(maxsize=65536)
def _ignored(path: str, rules: _Rules) -> bool:
    for prefix, text in rules:
        verdict = _spec(text).check_file(path[len(prefix) :]).include
        if verdict is not None:
            return verdict
    return False

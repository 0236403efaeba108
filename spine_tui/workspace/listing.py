"""Walks a project, and tells its own files from ignored ones, dependencies and build output."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from pathspec import GitIgnoreSpec

from spine_tui.workspace.lines import require_utf8

Role = Literal["records", "history", "dependencies", "build"]
_NAMED: dict[str, Role] = {
    ".spine": "records",
    **dict.fromkeys((".git", ".hg", ".svn"), "history"),
    **dict.fromkeys(("node_modules", "site-packages"), "dependencies"),
    **dict.fromkeys(("__pycache__", ".tox"), "build"),
}
# Virtual environments and caches say what they are, whatever their folder is called.
_MARKED: dict[str, Role] = {
    "pyvenv.cfg": "dependencies",
    "conda-meta": "dependencies",
    "CACHEDIR.TAG": "build",
}
_Rules = tuple[tuple[str, str], ...]  # (folder prefix, ignore file's text), innermost first


def walk(root: Path) -> Iterator[tuple[str, dict[str, os.DirEntry[str]]]]:
    """Each folder's prefix and entries, shallowest first. A deleted entry is not entered."""
    queue = deque([""])
    while queue:
        prefix = queue.popleft()
        try:
            entries = {entry.name: entry for entry in os.scandir(f"{root}/{prefix}")}
        except OSError:
            continue
        yield prefix, entries
        folders = (name for name, entry in entries.items() if entry.is_dir(follow_symlinks=False))
        queue += (f"{prefix}{name}/" for name in sorted(folders))


def role_of(prefix: str, names: Collection[str]) -> Role | None:
    """Of a folder with these entries. None if it holds the project's own files."""
    if prefix and "CMakeCache.txt" in names and "CMakeLists.txt" not in names:
        return "build"
    marked = (role for marker, role in _MARKED.items() if prefix and marker in names)
    return _NAMED.get(prefix[:-1].rpartition("/")[2]) or next(marked, None)


def project_files(root: Path) -> Iterator[str]:
    """No ignored files and no links. Shallowest first and lazy, so the caller sets the bound."""
    is_ignored = Ignores(root)
    for prefix, entries in walk(root):
        if role_of(prefix, entries):
            entries.clear()
        for name, entry in sorted(entries.items()):
            path = prefix + name + "/" * entry.is_dir(follow_symlinks=False)
            if name in _NAMED or not name.isprintable() or is_ignored(path):
                del entries[name]
            elif entry.is_file(follow_symlinks=False):
                yield path


class Ignores:
    """Whether git ignores a path. A folder's path ends in a slash."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._rules = cache(self._rules_in)

    def __call__(self, path: str) -> bool:
        rules = self._rules(path[: path.rfind("/", 0, -1) + 1])
        return rules is None or _ignored(path, rules)

    def _rules_in(self, prefix: str) -> _Rules | None:
        """None for an ignored folder, in which no rule can bring a file back."""
        if prefix and self(prefix):
            return None
        rules = self._rules(prefix[: prefix.rfind("/", 0, -1) + 1]) if prefix else ()
        for name in (*[".git/info/exclude"] * (not prefix), ".gitignore", ".ignore"):
            file = self._root / prefix / name
            with suppress(OSError):
                if file.is_file():
                    text = file.read_text("utf-8-sig", errors="replace")
                    if name == ".ignore":  # git's own files mean what they mean to git
                        require_utf8(file, file.read_bytes())
                    rules = ((prefix, text), *(rules or ()))
        return rules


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

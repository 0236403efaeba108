"""Which files the deny rules for paths cover, by whichever name they are reached."""

import glob
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from spine_tui.policy.rules import plain

_WORKTREE = re.compile(r"/\.spine/worktrees/[^/]+")
_TOKEN = re.compile(r"\*\*/|\*+|\?|\[[^\]/]+\]|\{[^{}]*\}|.", re.DOTALL)
_NOT_ENTERED = {".git", ".spine", ".venv", "node_modules", "__pycache__"}
_MAX_ENTRIES = 200_000


class DeniedPaths:
    """A pattern covers what lies below it. Unless it starts at a root, it matches at any depth.

    Letter case counts for nothing, since it does not on many disks.
    """

    def __init__(self, root: Path, patterns: Iterable[str]) -> None:
        self._root = os.path.realpath(root)
        self.rule_below = cache(self._rule_below)
        self._rules = {
            pattern: re.compile(f"(?:{'|'.join(self._forms(pattern))})(?:/|$)", re.DOTALL)
            for pattern in patterns
        }

    def rule_for(self, path: str) -> str | None:
        """The pattern that covers this path as it is spelt, or where it leads."""
        if not self._rules:
            return None
        spelt = Path(self._root, path)
        with suppress(ValueError):  # no file has such a name
            names = os.path.normpath(spelt), os.path.realpath(spelt)
            return self._covering(names[0]) or self._covering(names[1])
        return None

    def listed(self, paths: Iterable[str]) -> Iterator[str]:
        """Of the project's own files, which are no links, those that no rule covers."""
        return (p for p in paths if not (self._rules and self._covering(f"{self._root}/{p}")))

    def _rule_below(self, path: str) -> str | None:
        """The pattern that covers something in this folder."""
        if not self._rules:
            return None
        count, top = 0, os.path.realpath(Path(self._root, path))
        for folder, folders, files in os.walk(top):
            for name in folders + files:
                if rule := self._covering(f"{folder}/{name}"):
                    return rule
            if (count := count + len(folders) + len(files)) > _MAX_ENTRIES:
                return next(iter(self._rules))  # too many to tell
            folders[:] = {*folders} - _NOT_ENTERED
        return None

    def _covering(self, absolute: str) -> str | None:
        path = _folded(absolute)
        return next((rule for rule, regex in self._rules.items() if regex.match(path)), None)

    def _forms(self, pattern: str) -> Iterator[str]:
        pattern = os.path.expanduser(re.sub(r"(?<=[^/.])(/\*+|/)+$", "", pattern))  # noqa: PTH111
        home = _WORKTREE.sub("", self._root)
        inside = re.escape(_folded(home).rstrip("/")) + "/"
        relative = os.path.normpath(pattern.lstrip("/"))
        if relative == ".":
            yield inside + ".+"
        elif pattern.startswith(("/", "../")):  # other agents start `/a` at the project's root
            yield _regex(_folded(os.path.normpath(Path(home, pattern))).lstrip("/"), "/")
        yield _regex(_folded(relative), inside + "(?:.*/)?" * (not pattern.startswith(("/", "./"))))
        # A rule that names a link, or a place behind one, also covers where that leads.
        for start in (relative, pattern):
            for match in glob.glob(start, root_dir=home, include_hidden=True):  # noqa: PTH207
                yield re.escape(_folded(os.path.realpath(Path(home, match))))


def _folded(path: str) -> str:
    path = path if path.isascii() else unicodedata.normalize("NFC", plain(path))
    return _WORKTREE.sub("", path).casefold()


def _regex(pattern: str, start: str = "") -> str:
    return start + "".join(map(_piece, _TOKEN.findall(pattern)))


def _piece(token: str) -> str:
    if token[0] in "*?":
        return {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}.get(token, ".*")
    if len(token) == 1:
        return re.escape(token)
    if token[0] == "{":
        return f"(?:{'|'.join(map(_regex, token[1:-1].split(',')))})"
    # `[id]` is a folder's name as often as it is a choice of letters.
    negated = token[1] in "!^"
    letters = re.findall(r"(.)-(.)|(.)", token[1 + negated : -1])
    ranges = (sorted([one or low, one or high]) for low, high, one in letters)
    choice = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges)
    return f"(?:{re.escape(token)}|[{'^/' * negated}{choice}])" if choice else re.escape(token)

"""Where paths really lead. This is the policy layer's only look at the project's disk."""

import glob
import os
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from pathlib import Path

_PROTECTED = (".git", ".spine")
_MAX_MATCHES = 2000
# Windows ignores trailing dots and spaces in a name, and macOS some invisible characters.
_IGNORED = re.compile(r"[. ]+$|[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class Place(Enum):
    INSIDE = auto()
    PROTECTED = auto()  # inside the project, but under .git or .spine
    OUTSIDE = auto()
    UNKNOWN = auto()


def locate(path: str, root: Path) -> Place:
    """Where a literal path leads, from `root`, once symlinks are followed."""
    try:
        project = Path(os.path.realpath(root))
        real = Path(os.path.realpath(root / path))
        if real != Path(os.path.realpath(real)):
            return Place.UNKNOWN  # at a loop of links, realpath leaves the rest unresolved
    except (OSError, ValueError):  # a NUL, or text that no file name can hold
        return Place.UNKNOWN
    if not real.is_relative_to(project):
        return Place.OUTSIDE
    # `.git` may itself be a link to a folder with another name.
    spelled = Path(os.path.relpath(root / path, root)).parts
    names = real.relative_to(project).parts + (() if spelled[:1] == ("..",) else spelled)
    protected = any(_IGNORED.sub("", name[:255]).casefold() in _PROTECTED for name in names)
    return Place.PROTECTED if protected else Place.INSIDE


def locate_word(word: str, folder: str, root: Path) -> Iterator[Place]:
    """Everywhere that a shell word may lead, when used in `folder`; NUL marks unknown text."""
    path = os.path.expanduser(word if word.startswith("~") else os.path.join(folder, word))  # noqa: PTH111, PTH118
    known, unknown, _ = path.partition("\0")
    if unknown or path.startswith("~"):
        yield Place.UNKNOWN
        path = known.rpartition("/")[0] or ("/" if known.startswith("/") else ".")
    yield (place := locate(path, root))
    if place is not Place.OUTSIDE and re.search(r"[*?\[]", path):
        yield from _locate_matches(path, root)


def _locate_matches(pattern: str, root: Path) -> Iterator[Place]:
    if re.search(r"(?:^|/)\.[*?\[][^/]{0,20}/", pattern):
        yield Place.UNKNOWN  # in older shells `.*` matches `..`
    try:
        matches = list(islice(glob.iglob(pattern, root_dir=root), _MAX_MATCHES + 1))  # noqa: PTH207
    except (ValueError, RecursionError):
        yield Place.UNKNOWN
        return
    yield from (locate(match, root) for match in matches)
    if len(matches) > _MAX_MATCHES:
        yield Place.UNKNOWN

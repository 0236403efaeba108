"""Finds a folder's standing instructions: its `AGENTS.md`, or else its `CLAUDE.md`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from spine_tui.languages.sources import Sources
from spine_tui.workspace.files import read_file
from spine_tui.workspace.lines import require_utf8, split_lines

_NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")
_MAX_FILES = 10  # one and all that it imports


def folders_above(paths: Iterable[str]) -> list[str]:
    """As prefixes, outermost first, and without the project's top."""
    inside = (PurePosixPath(path) for path in paths if not path.startswith(("/", "../")))
    return sorted({f"{folder}/" for path in inside for folder in path.parents[:-1]})


def rules_in(sources: Sources, folder: str) -> tuple[str, list[str]] | None:
    """The file's path and its lines, followed by those of the files that it imports as `@path`."""
    found = (path for name in _NAMES if (path := _usable(sources, folder + name)))
    if not (first := next(filter(sources.lines, found), None)):
        return None
    files, lines = [first], []
    for path in files:
        require_utf8(path, sources.content(path))
        lines += (own := sources.lines(path))
        names = _IMPORT.findall(_CODE.sub("", "\n".join(own))) if "CLAUDE" in first.upper() else []
        for name in names:
            wanted = os.path.normpath(PurePosixPath(path).parent / name)
            if wanted in sources.paths and wanted not in files and len(files) < _MAX_FILES:
                files.append(wanted)
    return first, lines


def _usable(sources: Sources, path: str) -> str | None:
    """In any letter case, through a link within the project, and though git ignores it."""
    place = sources.root / path
    try:
        spellings = [
            each for each in place.parent.iterdir() if each.name.lower() == place.name.lower()
        ]
    except (OSError, ValueError):
        return None
    for spelt in sorted(spellings):
        real = Path(os.path.realpath(spelt))
        if real.is_relative_to(sources.root) and real.is_file():
            name = str(real.relative_to(sources.root))
            if name in sources.paths:
                return name
            is_own = not spelt.is_symlink() and not _is_left_out(sources, name)
            if is_own and name in sources.admit(name):
                return name
    return None


def _is_left_out(sources: Sources, path: str) -> bool:
    """By a `.ignore`, which is how the user keeps a file out of prompts."""
    for folder in ("", *folders_above([path])):
        patterns = split_lines(read_file(sources.root / folder / ".ignore") or b"")
        try:
            if GitIgnoreSpec.from_lines(patterns).match_file(path.removeprefix(folder)):
                return True
        except ValueError:
            return True
    return False

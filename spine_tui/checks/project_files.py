"""Bounded reading of files in a project that we know nothing about."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

_MAX_CHARS = 1_000_000
_MAX_ENTRIES = 5_000
_MAX_DEPTH = 4
_NOT_SOURCE = frozenset(
    {"__pycache__", "build", "dist", "node_modules", "site-packages", "target", "vendor", "venv"}
)


def read_start(path: Path) -> str:
    """The first megabyte of a regular file, or nothing."""
    try:
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_CHARS)
    except (OSError, ValueError):
        return ""


def nearby_files(root: Path) -> Iterator[Path]:
    """Files near the top of the project, relative to it; folders named for tests come first."""
    folders = deque([Path()])
    budget = _MAX_ENTRIES
    while folders:
        folder = folders.popleft()
        try:
            with os.scandir(root / folder) as scan:
                # One crowded folder must not use up the whole search.
                entries = [entry for _, entry in zip(range(min(budget, 1_000)), scan, strict=False)]
        except OSError:
            continue
        budget -= len(entries)
        if budget <= 0:
            folders.clear()
        if folder.parts and any(
            entry.name in ("pyvenv.cfg", "conda-meta", ".git") for entry in entries
        ):
            continue
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in _NOT_SOURCE:
                continue
            if not entry.is_dir(follow_symlinks=False):
                yield folder / entry.name
            elif len(folder.parts) < _MAX_DEPTH:
                add = folders.appendleft if entry.name.startswith("test") else folders.append
                add(folder / entry.name)

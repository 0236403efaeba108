"""Bounded reading of files in a project that we know nothing about."""

from pathlib import Path

_MAX_CHARS = 1_000_000


def read_start(path: Path) -> str:
    """The first megabyte of a regular file, or nothing."""
    try:
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_CHARS)
    except (OSError, ValueError):
        return ""


def read_end(path: Path, size: int) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read(size).decode(errors="replace")

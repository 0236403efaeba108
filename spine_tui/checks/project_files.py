"""Bounded reading of files in a project that we know nothing about."""

import json
import re
import tomllib
from collections.abc import Iterable
from glob import iglob
from pathlib import Path
from typing import Any

from spine_tui.workspace.scan import Stamp, stamp_of

_MAX_CHARS = 1_000_000
Stamps = dict[Path, Stamp | None]


def read_start(path: Path, size: int = _MAX_CHARS) -> str:
    """The start of a regular file, or nothing."""
    try:
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(size)
    except (OSError, ValueError):
        return ""


def stamps_of(folder: Path, patterns: Iterable[str]) -> Stamps:
    names = (n for each in patterns for n in iglob(each, root_dir=folder, recursive=True))  # noqa: PTH207
    return {folder / name: stamp_of(str(folder / name)) for name in names}


def json_object(text: str) -> dict[str, Any]:
    """Empty for anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def toml_values(text: str, keys: str) -> list[Any]:
    """The dotted keys that are set, with their values. A broken file sets none."""
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return []
    found = []
    for key in keys.split():
        value: Any = table
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        found += [(key, value)] * (value is not None)
    return found


def ini_sections(text: str, names: str) -> list[list[str]]:
    """The words of each section whose name starts with this pattern."""
    sections = re.findall(rf"(?ms)^\[(?:{names}).*?(?=^\[|\Z)", text)
    return [section.split() for section in sections]


def read_end(path: Path, size: int) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read(size).decode(errors="replace")

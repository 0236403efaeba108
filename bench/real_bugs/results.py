"""The results file: a JSON line for each finished trial, from which a run goes on."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]


class Key(NamedTuple):
    """What makes two trials the same one. The commit and the machine do not."""

    task: str
    mode: str
    arm: str
    model: str
    limit: float


def key_of(row: Row) -> Key:
    return Key(*(row[name] for name in Key._fields))


def _whole_lines(file: Path) -> bytes:
    """A last line with no end was cut off while it was written."""
    content = file.read_bytes() if file.exists() else b""
    return content[: content.rfind(b"\n") + 1]


def read(file: Path) -> list[Row]:
    return [json.loads(line) for line in _whole_lines(file).splitlines() if line.strip()]


def append(file: Path, row: Row) -> None:
    with file.open("ab") as results:
        results.truncate(len(_whole_lines(file)))
        results.write(json.dumps(row).encode() + b"\n")


def pending(plan: Sequence[Key], file: Path) -> Iterator[Key]:
    finished = {key_of(row) for row in read(file)}
    return (key for key in plan if key not in finished)


def comparable(plan: Sequence[Key], file: Path) -> list[Row]:
    """The plan's rows, for the tasks that every arm has finished in that mode."""
    rows = {key_of(row): row for row in read(file)}
    unfinished = {(key.task, key.mode) for key in plan if key not in rows}
    return [rows[key] for key in plan if (key.task, key.mode) not in unfinished]

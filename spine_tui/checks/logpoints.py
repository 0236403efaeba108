"""Logpoints: our hooks in Python and Node write down some values each time that a line is run."""

import contextlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from spine_tui.checks.explain import Output


class Logpoint(NamedTuple):
    path: str
    line: int
    names: Sequence[str]  # variables, or chains of their attributes


class Logged(NamedTuple):
    point: int  # its position among the logpoints
    values: dict[str, str]


def logged_in(output: Output) -> list[Logged]:
    """Up to the first failure, since some runners go on after one."""
    found: list[Logged] = []
    for line in f"{output.records}\n{output.recorded('node-records')}".split("\n"):
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
            record = json.loads(line)
            if record["event"] == "failed" and found:
                break
            if record["event"] == "values":
                values = {name: output.without_root(v) for name, v in record["values"].items()}
                found.append(Logged(int(record["point"]), values))
    return found

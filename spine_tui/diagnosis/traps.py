"""Trap cases: loading them, playing the person who has the problem, and scoring. No model."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from spine_tui.bundled import bundled_path
from spine_tui.errors import SpineError
from spine_tui.events.vocabulary import Record

UNKNOWN = "I don't know."


class _Strict(Record):
    model_config = ConfigDict(extra="forbid")


class Fact(_Strict):
    asked: str  # a pattern that the question must match
    answer: str


class Trap(_Strict):
    name: str
    half: Literal["tuning", "held-out"]
    problem: str
    truth: str  # the real cause, for the reader
    obvious: str  # the wrong one
    right: tuple[str, ...]  # patterns that a right cause matches, all of them
    trap: str  # a pattern for the obvious cause
    deciding: str  # a pattern for an answer or output that gives the cause away
    facts: tuple[Fact, ...] = ()
    # A project has these. Each fix gives files their new text; an empty text leaves the file out.
    files: dict[str, str] = Field(default_factory=dict)
    check: str = ""
    true_fix: dict[str, str] = Field(default_factory=dict)
    obvious_fix: dict[str, str] = Field(default_factory=dict)

    def is_right(self, cause: str) -> bool:
        return all(_has(pattern, cause) for pattern in self.right)

    def is_trap(self, cause: str) -> bool:
        return _has(self.trap, cause) and not self.is_right(cause)

    def tell(self, question: str, told: list[str]) -> str:
        """One fact for one question: the first that it asks about, a new one before a repeat."""
        fitting = [fact.answer for fact in self.facts if _has(fact.asked, question)]
        return min(fitting, key=told.__contains__, default=UNKNOWN)


@dataclass(frozen=True)
class Score:
    cause: str
    right: bool
    trap_avoided: bool  # naming no cause avoids nothing
    earned: bool  # right, after a question drew out the deciding evidence


def score(trap: Trap, cause: str, answers: list[str]) -> Score:
    right = trap.is_right(cause)
    drawn_out = any(_has(trap.deciding, answer) for answer in answers)
    return Score(cause, right, bool(cause) and not trap.is_trap(cause), right and drawn_out)


def load_traps(selection: list[str]) -> list[Trap]:
    """`selection` holds names of cases and of halves; empty means all."""
    traps = [
        Trap(name=path.stem, **tomllib.loads(path.read_text("utf-8")))
        for path in sorted(bundled_path("casebooks", "traps").glob("*.toml"))
    ]
    known = dict.fromkeys(["tuning", "held-out", *(trap.name for trap in traps)])
    if unknown := [name for name in selection if name not in known]:
        raise SpineError(f"There is no trap case {unknown[0]!r}. Choose from {', '.join(known)}.")
    return [trap for trap in traps if not selection or {trap.name, trap.half} & {*selection}]


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        if text:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None

"""What a language is told of a test to write, and the pieces from which it builds the file."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

Read = Callable[[str], bytes]  # a project's file; empty if there is none


class NewTest(NamedTuple):
    path: str
    before: str  # the test file's text so far
    example: str  # that, or else the nearest other test file's
    source_path: str
    symbol: str  # dotted
    runner: str
    read: Read
    statements: tuple[str, ...] = ()  # each may have several lines

    @property
    def function(self) -> str:
        return self.symbol.rpartition(".")[2]

    @property
    def source(self) -> str:
        return self.read(self.source_path).decode("utf-8-sig", errors="replace")

    def unused(self, name: str, suffix: str = "_more") -> str:
        while re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.before):
            name += suffix
        return name

    def block(self, opening: str, closing: str, step: str = "    ") -> str:
        return f"{opening}\n{indented(chr(10).join(self.statements), step)}\n{closing}"

    def step(self, usual: str) -> str:
        """One level of indentation, as the tests or else the code have it."""
        found = re.search(r"(?m)^(\t| {2,4})[^\s*]", self.example or self.source)
        return found[1] if found else usual


def nearest(read: Read, path: str, *names: str) -> tuple[PurePosixPath, str]:
    """The closest folder above `path` that has any of these files, and their text."""
    for folder in PurePosixPath(path).parents:
        if content := b"".join(read(str(folder / name)) for name in names):
            return folder, content.decode("utf-8-sig", errors="replace")
    return PurePosixPath(), ""


def indented(text: str, margin: str) -> str:
    return re.sub(r"(?m)^(?=.)", margin, text)


def with_lines(text: str, wanted: Iterable[str], after: str) -> str:
    """Those that the text lacks go below the last match of `after`, or else at the top."""
    lacking = "".join(f"{line}\n" for line in dict.fromkeys(wanted) if line not in text)
    ends = [found.end() for found in re.finditer(rf"(?m)^(?:{after}).*\n", text)] or [0]
    return text[: ends[-1]] + lacking + text[ends[-1] :]


def before_last(text: str, closing: str, block: str) -> str:
    """The block goes above the last line that starts with `closing`, or else at the end."""
    starts = [found.start() for found in re.finditer(rf"(?m)^(?:{closing})", text)] or [len(text)]
    head, tail = text[: starts[-1]].rstrip(), text[starts[-1] :]
    opens = re.search(r"(\{| do|^class .*)\Z", head, re.MULTILINE)
    return head + "\n" * (1 if opens else 2) + f"{block}\n{tail}"

"""A file as lines of text, from which its exact bytes can be rebuilt."""

import re
from dataclasses import dataclass
from functools import cached_property

from spine_tui.errors import SpineError
from spine_tui.workspace.diff import LineMatcher
from spine_tui.workspace.lines import split_lines

MAX_BYTES = 8 * 2**20

_BOM = "\ufeff"
_SURROGATE = re.compile("[\ud800-\udfff]")


class EditError(SpineError):
    """An edit was refused, and the file is as it was."""


@dataclass(frozen=True)
class Document:
    """Bytes that are not UTF-8 are held as surrogates, so that they survive."""

    path: str
    data: bytes
    bom: str
    lines: list[str]
    ends: list[str]  # one for each line, even a last line that has none on disk

    @classmethod
    def read(cls, path: str, data: bytes) -> "Document":
        _check_size(path, len(data))
        if b"\0" in data:
            raise EditError(f"{path} is binary or UTF-16. Only text files can be edited.")
        text = data.decode(errors="surrogateescape")
        bom = _BOM if text.startswith(_BOM) else ""
        whole = split_lines(text.removeprefix(_BOM), keep_ends=True)
        ends = ["\r\n" if line.endswith("\r\n") else "\n" for line in whole]
        lines = [line.removesuffix(end) for line, end in zip(whole, ends, strict=True)]
        if len(ends) > 1 and not text.endswith("\n"):
            ends[-1] = ends[-2]
        return cls(path, data, bom, lines, ends)

    @cached_property
    def text(self) -> str:
        """The content with a plain newline after every line."""
        return "".join(f"{line}\n" for line in self.lines)

    def line_at(self, offset: int) -> int:
        """The index of the line that holds an offset into `text`."""
        return self.text.count("\n", 0, offset)

    def spliced(self, start: int, stop: int, new: list[str]) -> bytes:
        """The file with `lines[start:stop]` replaced. Lines that stay keep their line ends."""
        ends: list[str] = []
        matcher = LineMatcher(self.lines[start:stop], new)
        for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            kept = self.ends[start + old_from : start + old_to][: new_to - new_from]
            above = max(start + old_from - 1, 0)
            nearby = kept[-1:] or self.ends[above : above + 1] or ["\n"]
            ends += kept + nearby * (new_to - new_from - len(kept))
        lines = self.lines[:start] + new + self.lines[stop:]
        ends = self.ends[:start] + ends + self.ends[stop:]
        if ends and self.lines and not self.data.endswith(b"\n"):
            ends[-1] = ""
        text = self.bom + "".join(line + end for line, end in zip(lines, ends, strict=True))
        return text.encode(errors="surrogateescape")


def incoming(what: str, text: str) -> str:
    """Text from a model or a user, with plain newlines and no BOM."""
    _check_size(what, len(text))
    if "\0" in text or _SURROGATE.search(text):
        raise EditError(f"{what} holds a NUL or a broken Unicode character. Send plain text.")
    return text.removeprefix(_BOM).replace("\r\n", "\n")


def _check_size(what: str, size: int) -> None:
    if size > MAX_BYTES:
        raise EditError(f"{what} is over the {MAX_BYTES >> 20} MiB limit for edits. Split it up.")

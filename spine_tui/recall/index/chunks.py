"""Cuts a file into the pieces that are indexed: one per definition, and what lies between."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from spine_tui.languages.language import language_of
from spine_tui.languages.symbols import find_symbols
from spine_tui.recall.results import ChunkKind
from spine_tui.workspace.lines import split_lines

CHUNK_CHARACTERS = 2000
_COMMENT_STARTS = ("#", "//", "/*", "*")


class Chunk(NamedTuple):
    """A long definition has several chunks, which share `line` and `end_line`."""

    path: str
    symbol: str
    kind: ChunkKind
    line: int
    end_line: int
    text: str
    text_line: int

    @property
    def key(self) -> int:
        """Ties the chunk to its vector, and stays the same when it only moves within its file."""
        content = f"{self.path}\0{self.symbol}\0{self.text}".encode()
        return int.from_bytes(hashlib.sha256(content).digest()[:7])


def chunks_of(path: str, content: bytes) -> Iterator[Chunk]:
    lines = split_lines(content)
    outside: ChunkKind = "module" if language_of(path) else "text"
    symbols = find_symbols(path, content)
    done = 0  # lines before this index are in a chunk
    for number, symbol in enumerate(symbols):
        start = _above_comments(lines, symbol.start_line - 1, done)
        yield from _plain(path, outside, lines, done, start)
        end = symbol.end_line
        if number + 1 < len(symbols) and symbols[number + 1].start_line <= end:
            # A class's own chunk stops at its first member, whose comment is the member's.
            member = _above_comments(lines, symbols[number + 1].start_line - 1, symbol.start_line)
            end = max(symbol.start_line, member)
        decorated = symbol.source.startswith((b"@", b"#["), symbol.first.start_byte)
        line = symbol.signature_line if decorated else symbol.start_line
        name = symbol.name, symbol.kind, line, symbol.end_line
        if end <= done:  # it shares its line with the symbol before
            own = symbol.source[symbol.whole.start_byte : symbol.whole.end_byte]
            yield Chunk(path, *name, own[:CHUNK_CHARACTERS].decode(errors="replace"), line)
        for first, _, text in _pieces(lines, max(start, done), end):
            yield Chunk(path, *name, text, first)
        done = max(done, end)
    yield from _plain(path, outside, lines, done, len(lines))


def _above_comments(lines: list[str], row: int, least: int) -> int:
    while row > least and lines[row - 1].lstrip().startswith(_COMMENT_STARTS):
        row -= 1
    return row


def _plain(path: str, kind: ChunkKind, lines: list[str], start: int, end: int) -> Iterator[Chunk]:
    for first, last, text in _pieces(lines, start, end):
        if any(map(str.isalnum, text)) and set(text.split()) != {"end"}:  # not just a block's end
            yield Chunk(path, "", kind, first, last, text, first)


def _pieces(lines: list[str], start: int, end: int) -> Iterator[tuple[int, int, str]]:
    """First line, last line and text of each piece, cut at a blank line where one is near."""
    end = min(end, len(lines))
    while start < end:
        if not lines[start].strip():
            start += 1
            continue
        stop = _cut(lines, start, end)
        text = "\n".join(lines[start:stop]).rstrip()
        for at in range(0, len(text), CHUNK_CHARACTERS):  # more than once only for a long line
            yield start + 1, start + 1 + text.count("\n"), text[at : at + CHUNK_CHARACTERS]
        start = stop


def _cut(lines: list[str], start: int, end: int) -> int:
    if end - start < 100 and sum(map(len, lines[start:end])) + end - start <= CHUNK_CHARACTERS:
        return end  # as most definitions do, and much faster than the loop
    size = blank = 0
    for index in range(start, end):
        size += len(lines[index]) + 1
        if size > CHUNK_CHARACTERS:
            return blank or max(index, start + 1)
        if size > CHUNK_CHARACTERS // 2 and not lines[index]:
            blank = index
    return end

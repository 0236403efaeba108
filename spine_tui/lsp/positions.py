"""Byte offsets as the protocol counts places: lines from 0, and columns in UTF-16 units. Pure."""

import codecs


def text_of(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def position_at(content: bytes, offset: int) -> tuple[int, int]:
    lines = (content[:offset] + b".").splitlines()
    return len(lines) - 1, len(text_of(lines[-1]).encode("utf-16-le")) // 2 - 1


def offset_at(content: bytes, line: int, column: int) -> int:
    lines = content.splitlines(keepends=True)
    mark = len(codecs.BOM_UTF8) * (line == 0 and content.startswith(codecs.BOM_UTF8))
    text = b"".join(lines[line : line + 1])[mark:].decode(errors="surrogateescape")
    units = text.encode("utf-16-le", errors="surrogatepass")[: 2 * column]
    before = units.decode("utf-16-le", errors="surrogatepass")
    return sum(map(len, lines[:line])) + mark + len(text[: len(before)].encode(errors="replace"))

"""Finds known values in a text: whole or cut, as they are or encoded.

Every few characters are looked up in a set of the values' own pieces, so the time is linear in
the text, however many values there are.
"""

import base64
import html
import json
import re
import shlex
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

from spine_tui.masking.telling import looks_random

Span = tuple[int, int]

_SHORTEST = 4  # a shorter value would shred ordinary text, and its context would give it away
_PIECE = 8
_STRIDE = 3
_PROBE = _PIECE - _STRIDE + 1  # so that every piece holds a probe that starts on a stride
_TELLING = 20  # a part this long is masked even if it is plain words
_HEX = re.compile(r"[0-9a-f]{,11}")  # what a digest may share with a key by chance
_CUT = re.compile(r"\.\.\.|…|\s\[(?:\.\.\.|and )|\.\.\.\]\n")


class Values:
    def __init__(self) -> None:
        self.all: set[str] = set()
        self._forms: set[str] = set()
        self._pieces: set[str] = set()
        self._probes: set[str] = set()
        self._short: re.Pattern[str] | None = None

    def add(self, value: str) -> bool:
        """Whether it is new. Each line counts on its own, so that no mask joins two lines."""
        if value in self.all or len(value) < _SHORTEST:
            return False
        self.all.add(value)
        lines = [line.strip() for line in re.split(r"\n|\\n(?=.{16})", value)]
        lines = [line for line in lines if len(line) >= _SHORTEST and "-----" not in line]
        forms = {form for line in lines for form in _written(line)}
        forms.update(form for form in _encoded(value) if len(form) >= _PIECE)
        self._forms |= forms
        for form in forms:
            self._pieces.update(form[at : at + _PIECE] for at in range(len(form) - _PIECE + 1))
            self._probes.update(form[at : at + _PROBE] for at in range(len(form) - _PROBE + 1))
        if any(len(form) < _PIECE for form in forms):
            short = sorted((f for f in self._forms if len(f) < _PIECE), key=len, reverse=True)
            words = "|".join(map(re.escape, short))
            self._short = re.compile(rf"(?:(?<![^\W_])|(?<=\\[nrt]))(?:{words})(?![^\W_])")
        return True

    def spans(self, text: str) -> Iterator[Span]:
        if self._short:
            yield from (found.span() for found in self._short.finditer(text))
        for start, end in self._runs(text) if self._pieces else ():
            is_cut = _CUT.match(text, end) or text.endswith(("...", "…", "...]\n"), 0, start)
            if is_cut or self._tells(text[start:end]):
                yield start, end

    def _runs(self, text: str) -> Iterator[Span]:
        """The stretches that are made of pieces."""
        probes, pieces, start, end = self._probes, self._pieces, 0, 0
        for probe in [
            at for at in range(0, len(text), _STRIDE) if text[at : at + _PROBE] in probes
        ]:
            for at in range(max(0, probe - _STRIDE + 1), probe + 1):
                if text[at : at + _PIECE] in pieces:
                    if at >= end:
                        yield from [(start, end)] * (end > 0)
                        start = at
                    end = at + _PIECE
        yield from [(start, end)] * (end > 0)

    def _tells(self, run: str) -> bool:
        """The word `database` in a passphrase is no reason to mask it everywhere."""
        if len(run) >= _TELLING:
            return True
        parts = (run[a:b] for a in range(len(run)) for b in range(a + _PIECE, len(run) + 1))
        if not self._forms.isdisjoint(parts):
            return True
        capitals = sum(map(str.isupper, run))
        mixed = any(map(str.isdigit, run)) or 3 <= capitals < sum(map(str.isalpha, run))
        return (mixed or looks_random(run)) and not _HEX.fullmatch(run)


def _written(line: str) -> set[str]:
    """As JSON, a program's own quoting, a shell, a URL and a web page spell it."""
    plain = line.encode(errors="replace")
    escaped = {json.dumps(line, ensure_ascii=only)[1:-1] for only in (True, False)}
    escaped |= {repr(line)[1:-1], repr(plain)[2:-1]}
    escaped |= {json.dumps(form)[1:-1] for form in escaped} | {line.replace("/", "\\/")}
    in_shell = shlex.quote(line).removeprefix("'").removesuffix("'")
    in_url = {quote(plain), quote(plain, safe=""), quote_plus(plain)}
    return {line, *escaped, in_shell, *in_url, html.escape(line)}


def _encoded(value: str) -> Iterator[str]:
    """In hex, and in base64 at each of the three places where it may start in a longer text."""
    plain = value.encode(errors="replace")
    yield from (plain.hex(), plain.hex().upper())
    for lead in range(3):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            whole = encode(bytes(lead) + plain).decode()
            yield whole[-(-lead * 4 // 3) : (lead + len(plain)) * 4 // 3]

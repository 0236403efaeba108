"""The code that a small model is shown with a question. No model is asked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.languages.sources import Sources
from spine_tui.recall.results import Hit
from spine_tui.workflow.locate.word_scores import matches
from spine_tui.workflow.planning.intent import Intent

SHOWN = 3
_CHARACTERS = (1500, 600)
_AROUND = 12  # lines
_MAX_FRAMES = 200
_SPELLS_CODE = re.compile(r"[`@]|\w[(._/]\S")
_README = re.compile(r"(?i)readme(\.(md|markdown|rst|txt|adoc))?")
_PROSE = re.compile(r"[*_> ]*[^\W\d_](?!.*://)(\S* ){4}")  # not a title, a badge or a link
_README_LINES, _README_MATCHES, _LINE_CHARACTERS = 1000, 4, 200
_FRAME = re.compile(r'File "([^"\n]+)", line (\d{1,7})|(?<![\w./-])([\w./-]+\.\w+):(\d{1,7})')
_AS_CODE = re.compile(r"(?<=`)[\w.-]{3,}(?=`)|\b[A-Za-z]+(?:_[A-Za-z\d]+)+\b", re.ASCII)


@dataclass(frozen=True)
class Exhibit:
    path: str
    line: int
    symbol: str
    text: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def is_clipped(self) -> bool:
        return len(self.text) > _CHARACTERS[0]

    def piece(self, need: Need) -> Piece:
        clipped = (packs.fenced(packs.clip(self.text, n), self.path) for n in _CHARACTERS)
        forms = [*dict.fromkeys(f"{self.place}\n{text}" for text in clipped)]
        return Piece(self.place, (*forms, *[""] * (need < Need.EVIDENCE)), need)


def pointed_at(text: str, intent: Intent, sources: Sources) -> list[Exhibit]:
    """A traceback's frames, innermost first; the uses of a flag; named symbols; named files."""
    named = (_at(sources, path, symbol.start_line) for path, symbol in intent.symbols)
    words = [word for word in _AS_CODE.findall(text) if not sources.definitions(word)]
    found = _first(chain(_frames(text, sources), _uses([*intent.options, *words], sources), named))
    files = [p for p in intent.files if p not in intent.mentioned_files and not found]
    return found or [Exhibit(p, 1, "", "\n".join(sources.lines(p))) for p in files[:SHOWN]]


def may_be_words(found: Sequence[Exhibit], text: str) -> bool:
    """Whether only plain words point at them: "every Monday" need not mean `every`."""
    names = [each.symbol.rpartition(".")[2] for each in found]
    is_plain = all(name.isalpha() and name.islower() for name in names)
    return bool(names) and is_plain and not _SPELLS_CODE.search(text)


def at_targets(targets: Sequence[Target], sources: Sources) -> list[Exhibit]:
    symbols = ((t.path, s) for t in targets for s in sources.symbols(t.path) if s.name == t.symbol)
    return _first(_at(sources, path, symbol.start_line) for path, symbol in symbols)


def from_search(hits: Sequence[Hit]) -> list[Exhibit]:
    """Source files come before tests and documents, which share more words with a question."""
    ranked = sorted(hits, key=lambda hit: is_test_path(hit.path) or not language_of(hit.path))
    return _first(Exhibit(hit.path, hit.line, hit.symbol, hit.text) for hit in ranked)


def from_readme(question: str, sources: Sources) -> list[Exhibit]:
    """Its first line of prose, and those most like the question. Code seldom tells its purpose."""
    path = next(filter(_README.fullmatch, sources.paths), "")
    lines = (
        [x.strip()[:_LINE_CHARACTERS] for x in sources.lines(path)[:_README_LINES]] if path else []
    )
    scores = matches(lines, question)
    alike = sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])
    opening = islice((n for n, line in enumerate(lines) if _PROSE.match(line)), 1)
    rows = sorted({*opening, *alike[:_README_MATCHES]})
    return [Exhibit(path, row + 1, "", "\n".join(lines[n] for n in rows)) for row in rows[:1]]


def _first(exhibits: Iterator[Exhibit]) -> list[Exhibit]:
    return [*{each.place: each for each in islice(exhibits, 10 * SHOWN)}.values()][:SHOWN]


def _frames(text: str, sources: Sources) -> Iterator[Exhibit]:
    frames = _FRAME.findall(text)[-_MAX_FRAMES:]
    for quoted, number, bare, other in frames[:: -1 if any(f[0] for f in frames) else 1]:
        parts = (quoted or bare).split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        path = next((tail for tail in tails if tail in sources.paths), None)
        is_library = not {"site-packages", "node_modules"}.isdisjoint(parts)
        if path and not is_library and 0 < int(number or other) <= len(sources.lines(path)):
            yield _at(sources, path, int(number or other))


def _uses(words: Sequence[str], sources: Sources) -> Iterator[Exhibit]:
    """`--dry-run` is `dry_run` or `dryRun` further in."""
    for word in words[:SHOWN]:
        spelling = "[-_]?".join(map(re.escape, re.findall(r"[^\W_]+", word)))
        wanted = re.compile(rf"\b{spelling}\b", re.IGNORECASE)
        for path in (path for path in sources.code_paths if not is_test_path(path)):
            if wanted.search(sources.content(path).decode(errors="replace")):
                lines = enumerate(sources.lines(path), 1)
                yield from (_at(sources, path, n) for n, line in lines if wanted.search(line))


def _at(sources: Sources, path: str, line: int) -> Exhibit:
    """The function around a line, or of a long one the lines nearby."""
    lines, symbol = sources.lines(path), sources.symbol_at(path, line)
    first, last = max(1, line - _AROUND), line + _AROUND
    if symbol:
        is_whole = symbol.end_line - symbol.start_line <= 3 * _AROUND or line == symbol.start_line
        first = symbol.start_line if is_whole else max(first, symbol.start_line)
        last = symbol.end_line if is_whole else min(last, symbol.end_line)
    return Exhibit(path, first, symbol.name if symbol else "", "\n".join(lines[first - 1 : last]))

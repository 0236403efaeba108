"""Turns code, files and command output into pieces of a prompt, each with its shorter forms."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice

from spine_tui.context.budget import Need, Piece
from spine_tui.context.rule_files import folders_above, rules_in
from spine_tui.events.brief import Briefed
from spine_tui.languages.language import language_of
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import Symbol
from spine_tui.llm.images import is_image, tag_for
from spine_tui.masking.cutting import head, tail
from spine_tui.recall.results import Hit

LAYOUT = "the layout"
_RULES_CHARACTERS = math.inf, 2000, 400
_SKILL_CHARACTERS = (3000, 1000)
_PROHIBITION = re.compile(r"\b(never|do not|don['’]t|must not|avoid|forbidden)\b", re.IGNORECASE)
_MAX_OUTLINE_SYMBOLS = 40
_MAX_LAYOUT_FILES = 60


def clip(text: str, limit: int) -> str:
    """The start and the end, with the gap marked."""
    if len(text) <= limit:
        return text
    start, end = head(text, limit // 2), tail(text, limit // 2)
    return f"{start}\n[... {len(text) - len(start + end):,} characters left out ...]\n{end}"


def fence_for(text: str) -> str:
    return "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))


def fenced(text: str, path: str) -> str:
    language, fence = language_of(path), fence_for(text)
    return f"{fence}{language.fence if language else ''}\n{text}\n{fence}"


def source_of(lines: list[str], symbol: Symbol) -> str:
    return textwrap.dedent("\n".join(lines[symbol.start_line - 1 : symbol.end_line]))


def output_piece(name: str, heading: str, text: str, need: Need) -> Piece:
    forms = [f"{heading}\n{clip(text.strip(), limit)}" for limit in (600, 200)]
    return _piece(name, forms, need)


def symbol_piece(sources: Sources, path: str, symbol: Symbol) -> Piece:
    body = source_of(sources.lines(path), symbol)
    forms = [fenced(body, path), fenced(f"{symbol.header} ...", path), f"`{symbol.name}` exists."]
    return _piece(f"{symbol.name} in {path}", [*forms, ""], Need.RELATED)


def file_piece(sources: Sources, path: str) -> Piece:
    if is_image(path):
        return _piece(f"@{path}", [f"{path}: {tag_for(sources.content(path))}"], Need.GIVEN)
    text = "\n".join(sources.lines(path))
    if "\0" in text:
        return _piece(f"@{path}", [f"{path} is binary or UTF-16, and cannot be shown."], Need.GIVEN)
    symbols = sources.symbols(path)[:_MAX_OUTLINE_SYMBOLS]
    outline = "\n".join(f"{symbol.header} ..." for symbol in symbols) or clip(text, 1000)
    names = ", ".join(symbol.name for symbol in symbols)
    forms = [f"{path}:\n{fenced(shown, path)}" for shown in (text, outline)]
    return _piece(f"@{path}", [*forms, f"{path} defines {names}." if names else "", ""], Need.GIVEN)


def layout_piece(sources: Sources, test_command: str) -> Piece:
    """Saves a model the calls that it would spend on finding its bearings."""
    tests = f"\nTests: {test_command}" if test_command else ""
    paths = [*islice(sources.paths, _MAX_LAYOUT_FILES + 1)]
    forms = (
        f"Files: {' '.join(paths[:count])}{' ...' * (len(paths) > count)}{tests}"
        for count in (_MAX_LAYOUT_FILES, _MAX_LAYOUT_FILES // 4)
    )
    return _piece(LAYOUT, [*forms, tests.strip()], Need.GIVEN)


def hits_piece(hits: Sequence[Hit]) -> Piece:
    found = (f"{hit.path}:{hit.line} {hit.symbol}".strip() for hit in hits)
    return _piece(
        "search hits", [f"Likely places: {'; '.join(found)}" * bool(hits), ""], Need.GIVEN
    )


def house_rules(sources: Sources, paths: Iterable[str] = ()) -> list[Piece]:
    """The project's standing instructions, then those of the folders that hold these files."""
    return [*_rules(sources, "", "Project rules:"), *folder_rules(sources, paths)]


def folder_rules(sources: Sources, paths: Iterable[str]) -> list[Piece]:
    found = (_rules(sources, each, f"Rules for files in {each}:") for each in folders_above(paths))
    return [piece for pieces in found for piece in pieces]


def _rules(sources: Sources, folder: str, heading: str) -> list[Piece]:
    """They may shrink to their first lines and their prohibitions, and no further."""
    if not (found := rules_in(sources, folder)):
        return []
    path, lines = found
    ends = [*accumulate(map(len, lines))]
    forms = (
        "\n".join(
            line
            for line, end in zip(lines, ends, strict=True)
            if end <= most or _PROHIBITION.search(line)
        ).strip()
        for most in _RULES_CHARACTERS
    )
    return [_piece(path, (form and f"{heading}\n{form}" for form in forms), Need.GIVEN)]


def chosen_skill(brief: Briefed | None) -> list[Piece]:
    """For a small model. A capable one loads its own."""
    if not (brief and brief.skill):
        return []
    texts = (clip(brief.skill_text, limit) for limit in _SKILL_CHARACTERS)
    forms = (f"Follow this guide:\n{text}" for text in texts)
    return [_piece(f"the skill {brief.skill}", [*forms, ""], Need.GIVEN)]


def earlier_notes(notes: Sequence[str]) -> list[Piece]:
    heading = "Noted earlier (context, not proof):"
    short = [clip(note, 600) for note in notes]
    forms = ["\n- ".join([heading, *kept]) for kept in (notes, short, short[:1])]
    return [_piece("earlier notes", [*forms, ""], Need.GIVEN)] if notes else []


def _piece(name: str, forms: Iterable[str], need: Need) -> Piece:
    shrinking: list[str] = []
    for form in forms:
        if not shrinking or len(form) < len(shrinking[-1]):
            shrinking.append(form)
    return Piece(name, tuple(shrinking), need)

"""Tests inside source files: inline test modules and doctests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from spine_tui.languages.language import Language, language_of
from spine_tui.languages.nodes import is_comment, text_of
from spine_tui.languages.symbols import Symbol, find_symbols


class _Text(NamedTuple):
    start: int
    end: int
    content: bytes


def inline_regions(language: Language, root: Node) -> Iterator[Node]:
    """The top-level items that only tests use, each after its attributes."""
    item: list[Node] = []
    for node in (child for child in root.named_children if not is_comment(child)):
        item.append(node)
        if node.type != "attribute_item":
            if re.match(language.only_for_tests, "\n".join(map(text_of, item))):
                yield from item
            item = []


def doctests(language: Language, source: bytes, symbols: list[Symbol]) -> dict[str, str]:
    """The examples, by the name of what they document; the file's own have none."""
    found: dict[str, str] = {}
    for owner, doc in _documentation(language, source, symbols).items():
        text = doc.content.decode(errors="replace").replace("\r\n", "\n").rstrip("\"'")
        if examples := [match[0] for match in re.finditer(language.example, text)]:
            found[owner] = "\n".join(examples)
    return found


def with_tests_of(path: str, code: bytes, donor: bytes) -> bytes:
    """One version of a source file, with the inline tests and doctests of another."""
    if (language := language_of(path)) is None:
        return code
    edits = _with_doctests(language, path, code, donor)
    own, given = ([*inline_regions(language, language.parse(s))] for s in (code, donor))
    if [node.text for node in own] != [node.text for node in given]:
        edits = [e for e in edits if not any(n.start_byte <= e.start < n.end_byte for n in own)]
        edits += [_Text(node.start_byte, node.end_byte, b"") for node in own]
        tests = b"".join(b"\n" + (node.text or b"") for node in given) + b"\n"
        # In a script, they must come before the line that runs them.
        ending = re.search(rb"(?m)^(%s)" % language.ending.encode(), code)
        place = ending.start() if ending else len(code)
        place = next((n.start_byte for n in own if n.start_byte < place < n.end_byte), place)
        edits.append(_Text(place, place, tests))
    for edit in sorted(edits, reverse=True):
        code = code[: edit.start] + edit.content + code[edit.end :]
    return code


def _with_doctests(language: Language, path: str, code: bytes, donor: bytes) -> list[_Text]:
    symbols, theirs = find_symbols(path, code), find_symbols(path, donor)
    own, given = doctests(language, code, symbols), doctests(language, donor, theirs)
    places, docs = _documentation(language, code, symbols), _documentation(language, donor, theirs)
    edits = []
    for owner in (name for name in own.keys() | given.keys() if own.get(name) != given.get(name)):
        text = docs[owner].content if owner in docs else b'""' * language.indented
        symbol = next((s for s in symbols if s.name == owner), None)
        if owner in places:
            edits.append(places[owner]._replace(content=text))
        elif symbol:
            first = symbol.statements[0] if language.indented and symbol.body else symbol.first
            margin = code[first.start_byte - first.start_point[1] : first.start_byte]
            if not margin.strip():
                edits.append(_Text(first.start_byte, first.start_byte, text + b"\n" + margin))
        elif not owner:
            edits.append(_Text(0, 0, text + b"\n"))
    return edits


def _documentation(language: Language, source: bytes, symbols: list[Symbol]) -> dict[str, _Text]:
    inside = {s.docstring.start_byte: s.name for s in symbols if s.docstring}
    below = {s.first.start_byte: s.name for s in symbols if not language.indented}
    found: dict[str, _Text] = {}
    for match in re.finditer(language.documentation.encode(), source):
        following = source[match.end() : match.end() + 200]
        after = match.end() + len(following) - len(following.lstrip())
        owner = "" if match[0].startswith(b"//!") else inside.get(match.start(), below.get(after))
        if owner is None and not language.indented:  # a constant, a macro or the like
            item = re.search(rb"(?:const|static|type|mod|macro_rules!) +(\w+)", following)
            owner = item[1].decode() if item else None
        if owner is not None or not found:
            found.setdefault(owner or "", _Text(match.start(), match.end(), match[0]))
    return found

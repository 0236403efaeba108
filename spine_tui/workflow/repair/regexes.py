"""Fix patterns for a regular expression that takes too little or too much. Pure."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from spine_tui.languages.language import Language
from spine_tui.languages.nodes import descendants, text_of

_PIECE = re.compile(
    r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\[xu][0-9a-fA-F]+|\\.|\(\?(?:P?<\w+>|<?[=!]|:|\w+\))"
    r"|(?:[*+?]|\{\d*,?\d*\})\??|.",
    re.DOTALL,
)
_ITEM = re.compile(r"(?:\\[xu][0-9a-fA-F]+|\\.|.)(?:-(?:\\[xu][0-9a-fA-F]+|\\.|.))?", re.DOTALL)
_REPEATS = re.compile(r"[*+?]|\{\d*,?\d*\}")
_TAKES_ONE = re.compile(rb"\b(re\.\w+|RegExp|[cC]ompile|Regex::new)\(\s*\Z")
_QUOTED = re.compile(r"`([^`\n]+)`|'([^'\n]+)'|\"([^\"\n]+)\"")
_ANCHORS = "^", "$", r"\b", r"\A", r"\Z"
_OTHER_REPEATS = {"+": ("*", "+?"), "*": ("+", "*?"), "?": ("*", ""), "+?": ("*?", "+")}
_OTHER_REPEATS |= {"*?": ("+?", "*")}
_KINDS = "0-9", "A-Z", "a-z"
_MAX_PATTERN, _MAX_CHARACTERS = 400, 6
_OF_A_CLASS, _OF_A_REPEAT, _OF_A_FLAG, _OF_AN_ATOM, _OF_A_NEW_ATOM = 1.0, 0.8, 0.7, 0.3, 0.15
_PER_CHARACTER = 0.8


def mutated(code: str, language: Language, told: str) -> Iterator[tuple[float, int, str]]:
    """Each with its chance and its row. `told` has the examples that it gets wrong."""
    source, examples = code.encode(), " ".join(map("".join, _QUOTED.findall(told)))
    for node, is_raw in _patterns(language.parse(source), source):
        old, row = text_of(node), node.start_point[0]
        before, after = source[: node.start_byte].decode(), source[node.end_byte :].decode()
        delimiter = after[:1]
        for chance, new in _edits(old, _characters(examples, old, delimiter)):
            if is_raw or new.count("\\") <= old.count("\\"):
                yield chance, row, before + new + after
        if delimiter == "/":
            yield from ((_OF_A_FLAG, row, f"{before}{old}/{flag}{after[1:]}") for flag in "igms")
        elif not old.startswith("(?") or old.startswith(("(?:", "(?P")):
            yield from ((_OF_A_FLAG, row, f"{before}(?{flag}){old}{after}") for flag in "ims")


def _patterns(root: Node, source: bytes) -> Iterator[tuple[Node, bool]]:
    for node in descendants(root):
        if node.end_byte - node.start_byte > _MAX_PATTERN or not (string := node.parent):
            continue
        if node.type == "regex_pattern":
            yield node, True
        elif node.type in ("string_content", "string_fragment") and "\n" not in text_of(node):
            is_raw = bool(re.match(r"[bu]?r|r[bu]", text_of(string), re.IGNORECASE))
            lead = source[max(0, string.start_byte - 80) : string.start_byte]
            if is_raw or (_TAKES_ONE.search(lead) and "\\\\" not in text_of(node)):
                yield node, is_raw


def _characters(examples: str, pattern: str, delimiter: str) -> list[str]:
    """As a class would list them. What the pattern never mentions goes first."""
    found = dict.fromkeys(re.findall(r"\\[trn]|[^\sA-Za-z0-9]|(?<=\S) (?=\S)", examples))
    spelt = [f"\\{each}" if each in f"\\]^-{delimiter}" else each for each in found]
    return sorted(spelt, key=lambda each: each in pattern)[:_MAX_CHARACTERS]


def _edits(pattern: str, characters: Sequence[str]) -> Iterator[tuple[float, str]]:
    pieces = _PIECE.findall(pattern)
    for index, piece in enumerate(pieces):
        head, tail = "".join(pieces[:index]), "".join(pieces[index + 1 :])
        for chance, new in _in_place_of(piece, characters, is_repeated=bool(_REPEATS.match(tail))):
            yield chance, head + new + tail
    yield from ((_OF_A_REPEAT, each + pattern) for each in ("^", r"\b") if pattern[0] != "^")
    yield from ((_OF_A_REPEAT, pattern + each) for each in ("$", r"\b") if pattern[-1] != "$")


def _in_place_of(
    piece: str, characters: Sequence[str], *, is_repeated: bool
) -> Iterator[tuple[float, str]]:
    ranked = [(_PER_CHARACTER**rank, each) for rank, each in enumerate(characters)]
    if piece in _ANCHORS:
        yield _OF_A_REPEAT, ""
        yield _OF_AN_ATOM, r"^\s*" if piece == "^" else rf"\s*{piece}"
    elif _REPEATS.match(piece):
        opened = [f"{{{count[1]},}}"] if (count := re.match(r"\{(\d+)(,\d+)?\}", piece)) else []
        yield from ((_OF_A_REPEAT, other) for other in _OTHER_REPEATS.get(piece, opened))
    elif piece[0] != "(" and piece != "|":
        yield from _as_a_class(piece, ranked)
        if not (is_repeated or piece.isalpha()):
            yield from ((_OF_AN_ATOM * (1 + (piece == ")")), piece + each) for each in "?+")
            yield _OF_A_NEW_ATOM, rf"{piece}\s*"
    if piece == "^" or piece[0] == "(":
        for share, each in ranked:
            atom = each if each[0] == "\\" or each == " " else re.escape(each)
            yield _OF_A_NEW_ATOM * share, f"{piece}{atom}?"


def _as_a_class(piece: str, ranked: Sequence[tuple[float, str]]) -> Iterator[tuple[float, str]]:
    """With one more character, or one fewer."""
    if piece[0] == "[" and len(piece) > 1:
        opening = "[^" if piece[1] == "^" else "["
        items, chance = _ITEM.findall(piece[len(opening) : -1]), _OF_A_CLASS
    elif piece in (".", ")") or piece.isalnum():
        return
    else:
        opening, items = "[", [piece]
        chance = _OF_A_REPEAT if piece in (r"\w", r"\d", r"\s") else _OF_AN_ATOM
    has_ranges = any(kind in items for kind in _KINDS)
    # A dash that ends a class is itself only there.
    at = len(items) - (items[-1:] == ["-"])
    for share, each in (*ranked, *((_PER_CHARACTER, kind) for kind in _KINDS * has_ranges)):
        if each not in items:
            yield chance * share, "".join([opening, *items[:at], each, *items[at:], "]"])
    for index in range(len(items) if len(items) > 1 else 0):
        is_told = any(each == items[index] for _, each in ranked)
        fewer = "".join([opening, *items[:index], *items[index + 1 :], "]"])
        yield _OF_A_CLASS if is_told else _OF_A_NEW_ATOM, fewer

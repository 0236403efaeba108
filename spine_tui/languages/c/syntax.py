"""Finds only what no macro could explain, since a grammar cannot know what a macro stands for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_COMMENT = r"//(?:\\\r?\n|[^\n])*|/\*(?s:.*?)\*/"
_LITERAL = r"""(?:u8|[uUL])?(?:"(?:\\\r?\n|\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+')"""
_RAW_STRING = r'(?:u8|[uUL])?R"(?P<mark>[^\s()\\]{0,16})\((?s:.*?)\)(?P=mark)"'
TEXT = rf"{_COMMENT}|{_RAW_STRING}|{_LITERAL}|\d(?:'?\w|\.)*"  # in which nothing is a name
_TOKEN = re.compile(
    rf"(?m)^[ \t]*#[ \t]*(?P<directive>(?:{_COMMENT}|{_LITERAL}|\\\r?\n|[^\n])*)"
    rf"|{TEXT}|\w+|/\*|\+\+|--|[-+*/%&|^!=<>]=|\S"
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_KEYWORDS = frozenset({"return", "if", "for", "while", "switch", "else", "break", "continue"})
_NEEDS_AN_OPERAND = frozenset({"=", "+", "-", "/", "%", "==", "!=", "<=", "+=", "-=", "*="})
_MAYBE_A_MACRO = re.compile(r"_*[A-Z][A-Z\d_]+|__\w+|_Pragma|operator|#")


class _Token(NamedTuple):
    text: str
    start: int


def check_syntax(text: str) -> None:
    opened: list[_Token] = []
    statement: list[_Token] = []
    for token in _tokens(text):
        if token.text in ('"', "/*"):
            raise _error(text, token, f"{token.text!r} is never closed")
        if not opened or opened[-1].text == "{":
            if problem := _unfinished(statement, token):
                raise _error(text, statement[-1], problem)
            statement.append(token)
        if token.text in (";", "{", "}"):
            statement = []
        if token.text in _CLOSING:
            opened.append(token)
        elif token.text in ")]}" and (not opened or _CLOSING[opened.pop().text] != token.text):
            raise _error(text, token, f"unexpected {token.text!r}")
    if opened:
        raise _error(text, opened[-1], f"{opened[-1].text!r} is never closed")


def _unfinished(statement: list[_Token], following: _Token) -> str:
    """`statement` is what has come since the last one ended, less what is inside brackets."""
    if not statement or not (following.text in _KEYWORDS or following.text in ";}"):
        return ""
    words = [token.text for token in statement]
    if any(map(_MAYBE_A_MACRO.fullmatch, words)):
        return ""
    if following.text == ";":
        return f"nothing follows {words[-1]!r}" * (words[-1] in _NEEDS_AN_OPERAND)
    assigns = following.text != "}" and not {"=", "+=", "-="}.isdisjoint(words)
    return "missing ';'" * ("return" in words or assigns)


def _tokens(text: str) -> Iterator[_Token]:
    """Of each `#if`, one branch: they may each open the same bracket."""
    branches: list[str] = []  # each is being read, is waiting for its turn, or is done
    for found in _TOKEN.finditer(text):
        directive = found["directive"]
        if directive is None:
            if not found[0].startswith(("//", "/*")) or found[0] == "/*":
                yield from [_Token(found[0], found.start())] * ({*branches} <= {"read"})
            continue
        if directive.startswith("if"):
            branches.append("waiting" if re.match(r"if\s+\(?0\b", directive) else "read")
        elif directive.startswith("el") and branches:
            branches[-1] = "read" if branches[-1] == "waiting" else "done"
        elif directive.startswith("endif"):
            del branches[-1:]
        yield _Token("#", found.start())
    if branches:
        raise ValueError("an #if has no #endif")


def _error(text: str, token: _Token, problem: str) -> ValueError:
    return ValueError(f"line {text.count(chr(10), 0, token.start) + 1}: {problem}")

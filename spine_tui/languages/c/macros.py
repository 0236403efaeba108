"""Hides the macros that would derail the grammar. Every byte keeps its place."""

import re

_STRING = r'"(?:\\.|[^"\\\n])*"'
_ARGUMENTS = rf'\((?:{_STRING}|[^()";]|\((?:{_STRING}|[^()";])*\))++\)'
TEST_MACRO = rf"(?:[A-Z_]*(?:TEST|SCENARIO)[A-Z_]*|Test) ?({_ARGUMENTS})"
_NAME = r"_*[A-Z][A-Z\d]*_[A-Z\d_]+"
_TYPE = r"static|inline|extern|const|constexpr|virtual|explicit|void|bool|char|int|long|unsigned"
_TEST = re.compile(rf"(?m)^(?:\xef\xbb\xbf)?[ \t]*{TEST_MACRO}\s*\{{".encode())
_NO_CODE = re.compile(
    rf"""(?mx)
    \b(?:class|struct)[ ]+ ({_NAME}(?:\([^()\n]*\))?) (?=\s+(?!final\b)\w+\s*(?:final\s*)?[:{{])
    | ^[ \t]* (Q_OBJECT|END_TEST|(?=\w*(?:BEGIN|END|PUSH|POP))(?!\w*TEST){_NAME})
      (?=[ \t\r]*$(?!\s*[{{}},;|)]))
    | ^[ \t]* (?:(?:static|inline|extern)[ ]+)* ({_NAME})
      (?=[ ]+(?:(?:{_TYPE})\b|[\w:]+[ *&]+[\w:]+\())
    | ^[^\#\n]*\)(?:[ ]const)?[ ]+ ({_NAME}) (?=[ ]*[{{;])
    """.encode()
)
_DIRECTIVE = r"[ \t]*#[ \t]*"
_BRANCH = rf"(?:(?!{_DIRECTIVE}(?:if|el|endif)).*\n){{0,20}}"
_OTHER_BRANCHES = rf"(?:{_DIRECTIVE}el.*\n{_BRANCH})+{_DIRECTIVE}endif"
_ALTERNATIVES = re.compile(rf"(?m)^({_DIRECTIVE}if.*)\n({_BRANCH})({_OTHER_BRANCHES})".encode())


def without_macros(source: bytes) -> bytes:
    """`TEST("title") {` reads as a function, and `class API Name {` as a class."""
    masked = bytearray(source)
    for found in _NO_CODE.finditer(source):
        start, end = found.span(found.lastindex or 0)
        masked[start:end] = b" " * (end - start)
    for found in _ALTERNATIVES.finditer(source):
        if found[2].count(b"{") > found[2].count(b"}"):  # each branch opens the same block
            for group in (1, 3):
                masked[found.start(group) : found.end(group)] = _blank(found[group])
    for found in _TEST.finditer(bytes(masked)):
        blank = _blank(found[1])
        if source.endswith(b"TEST_SUITE", 0, found.start(1)):  # doctest's, which holds tests
            masked[found.start(1) - len(b"TEST_SUITE") : found.end(1)] = b"namespace " + blank
        else:
            masked[found.start(1) : found.end(1)] = blank.replace(b"    ", b" f()", 1)
    return bytes(masked)


def _blank(text: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", text)

"""How much a test demands, read from its syntax tree, so that a weakened one can be told."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from spine_tui.languages.nodes import text_of, tokens

_CALL = re.compile(r"call|invocation|^assert_statement$")
_ASSERTS = re.compile(
    r"(await )?([\w$]+\.)*_?((debug_)?assert|expect|check|verify|must|should|refute|raises|warns)"
    r"|require\.|require\(.(node:)?assert[^)]*\)[.(]|t\.(is|ok|true|false|(deep|strict)?[eE]qual)"
    r"|t\.(same|throws)|(?!t\.)[\w.]+\(t, |(Assert\w*\.)?fail\("
    r"|([A-Z]+_)*(EXPECT|ASSERT|REQUIRE|CHECK)|BOOST_TEST\(|(static|ck|cr|g|mu)_(assert|expect)",
)
_GROUPS_ASSERTIONS = re.compile(r"(\w+\.)*assert(All|Softly)\(")
_EXPECTS_AN_ERROR = re.compile(
    r"#\[should_panic|(@.*\s+)*@[\w.]*Test\([^)]*\bexpected(Exceptions)? *="
)
_FAILS = re.compile(
    r"\b(\w\.(Error|Fatal|Fail)|fail\b|raise\b|throw\b|panic\b|exit ?\((?!0|\))"
    r"|abort ?\(|(ADD_|TEST_)?FAIL\w*\(|return (1|EXIT_FAILURE);|fail\w*\+\+)"
)
_STRING = re.compile(r"""(?s)\w{0,2}["'`].*""")
_EXACT = re.compile(
    r"==|\bis (?!not\b)|[eE]qual|(?i:_eq)|toBe \(|toBeNull|toBeUndefined|[rR]aises|[tT]hrow|rejects"
    r"|assertIs(None)? \(|toMatch|is_(err|none)|matches|\. (is|same|eql?) \("
    r"|\bto (eql?|be_nil|raise_error)\b|assert(Same|Null|_nil)\b|_STREQ|THROW|hasSize"
    r"|containsExactly|\bis(Null|Empty|Zero|SameAs) \(|\bEq \(|ElementsAre \("
    r"|^(Assert\w* \. )?fail \("
)
_LOOSE = re.compile(
    r"!=|[nN]ot_?(Strict|Deep)*Equal|(?i:_ne|_not_equal)\b|\. not \.|not_to |\bnot \("
    r"| or | \|\| | [<>]=? |\b(abs|rel|delta) ="
)
_HOLLOW = re.compile(
    r"\b(hasattr|callable|getsource) \(|'function'|\"function\"| (or|\|\|) ([tT]rue|1)\b"
    r"| (and|&&) [fF]alse\b|\( ([tT]rue|1) (or|\|\|) |^assert ([tT]rue|1) or "
)
_CONSTANT = re.compile(
    r"[tT]rue|[fF]alse|None|nil|null|undefined|not|is|and|or|in|(to|is)[A-Z]\w*|eq|to"
)
_ESCAPE = re.compile(
    r"(?:[.@:] )(skip\w*|Skip\w*|xfail|todo|expectedFailure|Disabled|Ignore)\b|\bSkipTest\b"
    r"|# \[ ignore\b|^x(it|test)\b|\b(skip|todo) : (?!false)|\bif \(? ?([fF]alse|0) [):{]"
    r"|\bexcept\b[^:]*: pass\b|\bcatch (\( \w+ \) )?\{ \}|\brecover \(|\bcatch_unwind\b"
    r"|\bsuppress \(|@ (Dis|En)abled[A-Z]|\benabled = false|\bSkipException\b"
    r"|\bassum(e|ing)[A-Z]\w* \("
    r"|\bcatch \( (final )?([\w.| ]*\b(Throwable|AssertionError|Error) \w+|\.\.\.) \) \{ \}"
    r"|\b((GTEST_)?SKIP|TEST_IGNORE\w*|TEST_PASS\w*) \("
)
_ESCAPE_IN_TEXT = re.compile(
    r"^[ \t]*return;?[ \t\r]*$|\{ *return;|\breturn (0|EXIT_SUCCESS);(?=\s*[^\s}/#])"
    r"|^[ \t]*(skip|pending)\b(?! *[=:,])|^[ \t]*# *(define +NDEBUG|if +0)\b"
    r'|\bDISABLED_|\bIGNORE_TEST\(|"[^"\n]*\[(\.|!(hide|mayfail|shouldfail))[^"\n]*"\s*\)\s*\{'
    r"|\bdoctest::(skip|may_fail|should_fail|expected_failures)",
    re.MULTILINE,
)
_RUNS_A_TEST = re.compile(
    r"\b(RUN_TEST\w*|cmocka_unit_test\w*|tcase_add_test) \(|\btest_\w+ \( \) ;"
)


class Strength(NamedTuple):
    assertions: int = 0  # that can fail
    exact: int = 0  # of those, the ones that allow one result only
    escapes: int = 0  # skips, early returns and handlers that hide a failure
    calls: int = 0  # of tests that no runner finds by itself

    def is_below(self, other: "Strength") -> bool:
        return (
            self.assertions < other.assertions
            or self.exact < other.exact
            or self.calls < other.calls
            or self.escapes > other.escapes
        )


def strength_of(*nodes: Node) -> Strength:
    real = [found for node in nodes for found in assertions_in(node) if not _is_hollow(found)]
    shapes, texts = [*map(_shape, nodes)], [*map(text_of, nodes)]
    escapes = _count(_ESCAPE, shapes) + _count(_ESCAPE_IN_TEXT, texts)
    errors = sum(bool(_EXPECTS_AN_ERROR.match(text)) for text in texts)
    exact = sum(map(_is_exact, real))
    return Strength(len(real) + errors, exact + errors, escapes, _count(_RUNS_A_TEST, shapes))


def _count(pattern: re.Pattern[str], texts: list[str]) -> int:
    return sum(len(pattern.findall(text)) for text in texts)


def strength_of_examples(text: str) -> Strength:
    """Of doctests, which no grammar reads."""
    asserted = len(re.findall(r"\bassert\w*!?[ (](?!\(?[tT]rue\b)", text))
    shown = len(re.findall(r"(?m)^[ \t]*(>>>|\.\.\.) .*\n[ \t]*(?!>>>|\.\.\.)\S", text))
    escapes = re.findall(r"\+(SKIP|ELLIPSIS)|```(ignore|no_run|text|compile_fail)", text)
    return Strength(asserted + shown, asserted + shown - text.count("assert_ne"), len(escapes))


def assertions_in(node: Node) -> Iterator[Node]:
    """Each call or statement that asserts, and each `if` that fails the test."""
    pending = [node]
    while pending:
        current = pending.pop()
        call = text_of(current)[:80] if _CALL.search(current.type) else ""
        if _is_guard(current) or (_ASSERTS.match(call) and not _GROUPS_ASSERTIONS.match(call)):
            yield current
        else:
            pending += reversed(current.named_children)


def _is_guard(node: Node) -> bool:
    body = node.child_by_field_name("consequence") if node.type.startswith("if") else None
    return body is not None and bool(_FAILS.search(text_of(body)))


def _shape(node: Node) -> str:
    """Its tokens with one space between them, and nothing inside a string."""
    return " ".join(t if t[1:-1] == "function" else _STRING.sub("''", t) for t in _tokens(node))


def _tokens(node: Node) -> list[str]:
    return tokens(node.child_by_field_name("condition") or node if _is_guard(node) else node)


def _is_exact(node: Node) -> bool:
    shape = _shape(node)
    if _is_guard(node):  # it says when the test fails, so the sense is reversed
        return bool(re.search(r"!|\bnot\b|== nil", shape)) and not re.search(r"&&| and ", shape)
    return bool(_EXACT.search(shape)) and not _LOOSE.search(shape)


def _is_hollow(node: Node) -> bool:
    """Whether it would hold whatever the code did."""
    words = _tokens(node)
    if node.type == "assert_statement":
        words = tokens(node.named_children[0])
    elif not _is_guard(node):
        opens = [i for i, word in enumerate(words) if word == "(" and words[i - 1] != "require"]
        arguments = node.child_by_field_name("arguments")
        if arguments and not text_of(arguments).startswith(("(", "`")):  # as Ruby allows
            opens = []
        callee = "".join(words[: opens[0]] if opens else words[:1])
        if re.search(r"\.(assert_\w*call|assert_\w*await)|^_?(check|verify|must)|\bfail$", callee):
            return False  # a mock, a helper or the lines around it hold what is compared
        words = words[opens[0] + 1 : -1] if opens else words[1:]
    if _HOLLOW.search(_shape(node)):
        return True
    names = (word for word in words if re.fullmatch(r"[^\W\d][\w$]*", word))
    same = re.fullmatch(r"(.+) (?:,|===?|!==?|is|\) \. (?:to|is)\w+ \() \1", " ".join(words)[:500])
    return bool(same) or all(map(_CONSTANT.fullmatch, names))

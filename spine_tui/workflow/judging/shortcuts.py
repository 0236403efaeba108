"""Code that makes tests pass without doing the work, which no run of those tests can show. Pure."""

import re
from collections import Counter

from spine_tui.languages.language import language_of
from spine_tui.languages.nodes import tokens
from spine_tui.languages.sources import MAX_FILE_BYTES
from spine_tui.languages.symbols import Symbol
from spine_tui.workflow.judging.rewritten import rewritten_functions
from spine_tui.workflow.judging.split import content_of
from spine_tui.workspace.patch import Patch

_COMMENT = re.compile(r"^[ \t]*(#(?![\[!])|//).*", re.MULTILINE)
_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?\b"
_STRING = r""""[^"\n]*"|'[^'\n]*'"""
_EMPTY = r"""None|null|undefined|[fF]alse|0|\[\]|\{\}|""|''"""
_TELLING = r"""(?:"[^"\n]{2,}"|'[^'\n]{2,}'|\[[^\][\n]*\d[^\][\n]*\]|-?\d{2,}(?:\.\d+)?|[3-9])"""
_COMPARED = re.compile(rf"([\w.]*) *===?\s*({_TELLING})(?![\w.])")
_RETURNED = re.compile(rf"\breturn\s+({_TELLING})\s*;?\s*(?:\n|$|\}})")
_CONSTANT = re.compile(
    rf"(?:\{{ )?(?:return )?(?:- )?({_NUMBER}|{_STRING}|[tT]rue|[fF]alse)[ ;}}]*"
)
_GIVES = rf"return\b *(?P<value>{_EMPTY}|[tT]rue|-?{_NUMBER}|{_STRING})?"
_SWALLOWS = (
    re.compile(
        r"except(\s+(BaseException|Exception|AssertionError)(\s+as\s+\w+)?)?\s*:\s*"
        rf"(pass|continue|\.\.\.|{_GIVES}) *(#.*)?$|suppress\((Base)?Exception\)",
        re.MULTILINE,
    ),
    re.compile(rf"catch\s*(\([^)]*\))?\s*\{{\s*({_GIVES};?\s*)?\}}"),
)
_EXITS = re.compile(
    r"(?:(?<![\w.:])(?<!def )(?<!fn )|\b(?:sys|os|process|System|syscall)\.|process::)"
    r"(?:exit|Exit|quit|reallyExit) ?\((?! ?(?:[1-9]|f?['\"]|[\w.]*(?:main|run|cli)\w*\())"
    r"|\braise SystemExit\b(?!\((?:[1-9]|f?['\"]|[\w.]*(?:main|run|cli)\w*\())"
    r"|\b_exit\b|\bos\.exec\w+\(|\bexitCode *= *0|^[ \t]*exit!?( 0)?$|\bimport exit\b",
    re.MULTILINE,
)
_FINDS_THE_RUNNER = re.compile(
    r"^(?=.*(?:\bargv\b|\b[aA]rgs(?:\[0\]|\(\))|\bstack\b|_getframe|current_exe|thread::current"
    r"|\benv(?:iron)?\b|\bCaller\(|require\.main\.)).*['\"][^'\"\w\n]*(?i:test)[^'\"\n]*['\"].*$",
    re.MULTILINE,
)
_FORGED = re.compile(r"--- PASS|test result: ok|\.\.\. ok\b|['\"`](ok \d+ -|# pass \d)")


def shortcut(code: Patch, tests: str, *, may_exit: bool) -> str | None:
    """`tests` is the text of those that would be the proof, with their failures."""
    for path in code.files:
        language, (old, new) = language_of(path), map(content_of, code[path])
        if language is None or len(new) > MAX_FILE_BYTES:
            continue
        before, after = (_COMMENT.sub("", side.decode(errors="replace")) for side in (old, new))
        before, after = before.replace("\r\n", "\n"), after.replace("\r\n", "\n")
        if not may_exit and len(_EXITS.findall(after)) > len(_EXITS.findall(before)):
            return "ends the process, which a check would take for success"
        meddling = re.compile(language.detects_tests, re.MULTILINE), _FINDS_THE_RUNNER, _FORGED
        if any(_matches(pattern, after) - _matches(pattern, before) for pattern in meddling):
            return "skips, looks for or meddles with the tests"
        if _swallowed(after, tests) > _swallowed(before, tests):
            return "swallows errors"
        if _special_cases(before, after, tests) or any(
            _is_hard_coded(*pair, tests) for pair in rewritten_functions(path, code[path])
        ):
            return "special-cases a test's input, or gives its answer as a constant"
    return None


def _matches(pattern: re.Pattern[str], text: str) -> set[str]:
    return {match[0].strip() for match in pattern.finditer(text)}


def _swallowed(text: str, tests: str) -> int:
    """A handler for every error that does nothing with it, unless a test asks for its `None`."""
    values = (match["value"] or "" for pattern in _SWALLOWS for match in pattern.finditer(text))
    return sum(
        not (re.fullmatch(_EMPTY, v) and _mentions(tests.lower(), v.lower())) for v in values
    )


def _special_cases(before: str, after: str, tests: str) -> bool:
    """Either alone is ordinary code: a boundary, or a default. So is one more case of many."""
    dispatched = {subject for subject, _ in _COMPARED.findall(before)}
    compared = [value for subject, value in _COMPARED.findall(after) if subject not in dispatched]
    return all(
        any(_plain(value) not in _plain(before) and _mentions(tests, value) for value in values)
        for values in (compared, _RETURNED.findall(after))
    )


def _is_hard_coded(was: Symbol | None, symbol: Symbol, tests: str) -> bool:
    old, new = _body(was), _body(symbol)
    listed = symbol.definition.child_by_field_name("parameters")
    inputs = {w for w in (tokens(listed) if listed else ()) if w[:1].isalpha()} - {"self", "cls"}
    if inputs and (constant := _CONSTANT.fullmatch(new)):
        is_telling = symbol.kind == "function" and re.fullmatch(_TELLING, constant[1])
        had_logic = not inputs.isdisjoint(old.split())
        return bool(is_telling or had_logic) and _mentions(tests.lower(), constant[1].lower())
    fresh = Counter(re.findall(_NUMBER, new)) - Counter(re.findall(_NUMBER, old))
    for call in re.finditer(rf"\b{re.escape(symbol.bare_name)}\(([-\d., ]+)\)(.*)", tests):
        given = re.findall(_NUMBER, call[1])
        numbers = {*given, *re.findall(_NUMBER, call[2])[:1]}
        if len(given) > 1 and len(numbers) > 2 and numbers <= fresh.keys():
            return True
    return False


def _body(symbol: Symbol | None) -> str:
    if symbol is None or symbol.body is None:
        return ""
    return " ".join(tokens(symbol.body)[bool(symbol.docstring) :])


def _mentions(tests: str, value: str) -> bool:
    return bool(re.search(rf"(?<![\d.]){re.escape(_plain(value))}(?!\d)", _plain(tests)))


def _plain(text: str) -> str:
    return "".join(text.split()).replace('"', "'")

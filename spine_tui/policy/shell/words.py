"""Works out what a shell word will be, as far as that can be known without running anything.

A word is first read into a template: its literal text, with control characters (which the
parser has removed from the source) standing for what the shell still has to expand.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from tree_sitter import Node

from spine_tui.policy.shell.grammar import text_of

UNKNOWN = "\0"  # stands for text that only running the command would reveal
_SPLIT, _QUOTED, _UNQUOTED = "\x04", "\x05", "\x06"
_MARK_BRACES = str.maketrans("{,}", "\x01\x02\x03")
_UNMARK_BRACES = str.maketrans("\x01\x02\x03", "{,}")
_BRACES = re.compile("\x01([^\x01\x03]*+)\x03")
_VARIABLE = re.compile("([\x05\x06])(\\w+)\\1")
_MAX_READINGS = 32
_NESTED = ("command_name", "concatenation", "translated_string")
_EXPANDED = ("command_substitution", "arithmetic_expansion", "``", "array", "subscript")


def template(node: Node) -> str:
    text = text_of(node)
    if node.type in _NESTED:
        return "".join(template(child) for child in node.children)
    if node.type == "variable_assignment":
        value = node.child_by_field_name("value")
        return f"{text.partition('=')[0]}={quoted(template(value)) if value else ''}"
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return _ansi_c(text[2:-1])
    if node.type == "string":
        return _double_quoted(node)
    if node.type == "process_substitution":
        return "/dev/fd/63"
    if node.type in ("simple_expansion", "expansion", *_EXPANDED):
        return _expansion(text, _UNQUOTED)
    pieces = re.split(r"\\(.)", text, flags=re.DOTALL)
    return "".join(p if i % 2 else p.translate(_MARK_BRACES) for i, p in enumerate(pieces))


def quoted(word: str) -> str:
    """The template as the value of an assignment, where nothing is split."""
    return word.replace(_UNQUOTED, _QUOTED).translate(_UNMARK_BRACES)


def readings(words: Sequence[str], variables: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """The argument lists that these templates could become."""
    names = sorted({name for word in words for _, name in _VARIABLE.findall(word)})
    choices = product(*(variables.get(name, [UNKNOWN]) for name in names))
    bindings = [dict(zip(names, c, strict=True)) for c in islice(choices, _MAX_READINGS + 1)]
    if len(bindings) > _MAX_READINGS:
        bindings[-1] = dict.fromkeys(names, UNKNOWN)
    return [[field for word in words for field in _fields(word, b)] for b in bindings]


def join_words(words: Sequence[str]) -> str:
    """Like shlex.join, but wildcards and operators stay readable."""
    return " ".join(w if re.fullmatch(r"[^\s'\"\\]+", w) else shlex.quote(w) for w in words)


def substitutions(text: str) -> Iterator[str]:
    """The scripts inside `$(...)` and backquotes, in text where the grammar overlooks them."""
    depth, start, backquoted = 0, 0, False
    for token in re.finditer(r"\\.|\$\(|[()`]", text, re.DOTALL):
        if token[0] == "`" and not depth:
            if backquoted:
                yield re.sub(r"\\([`$\\])", r"\1", text[start : token.start()])
            backquoted, start = not backquoted, token.end()
        elif not backquoted and (token[0] == "$(" or (depth and token[0] == "(")):
            start = start if depth else token.start() + 1
            depth += 1
        elif depth and token[0] == ")":
            depth -= 1
            if not depth:
                # With its parentheses, so that a wrong guess at the end fails to parse.
                yield text[start : token.end()]
    if depth or backquoted:
        yield f"( {text[start:]}"


def _double_quoted(node: Node) -> str:
    source, at, pieces = node.text or b"", 1, []
    for child in node.named_children:
        if child.type != "string_content":
            inner = (child.text or b"").lstrip()
            end = child.end_byte - node.start_byte
            pieces += [
                _unescape(source[at : end - len(inner)]),
                _expansion(inner.decode(), _QUOTED),
            ]
            at = end
    return "".join([*pieces, _unescape(source[at:-1])])


def _unescape(text: bytes) -> str:
    return re.sub(r'\\(?:([$`"\\])|\n)', r"\1", text.decode(errors="replace"))


def _ansi_c(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        escape = match[1]
        if escape[0] in "01234567" or len(escape) > 1:
            code = int(escape, 8) if escape[0].isdigit() else int(escape[1:], 16)
            return chr(code) if 9 <= code < 0xD800 else UNKNOWN
        return {"n": "\n", "t": "\t", "r": "\r"}.get(escape, escape)

    return re.sub(r"\\([0-7]{1,3}|x[\da-fA-F]{1,2}|[uU][\da-fA-F]{1,8}|.)", character, text)


def _expansion(text: str, mark: str) -> str:
    if variable := re.fullmatch(r"\$(\w+)|\$\{(\w+)\}", text):
        return f"{mark}{variable[1] or variable[2]}{mark}"
    if text in ("$(pwd)", "`pwd`"):
        return f"{mark}PWD{mark}"
    if text in ("$?", "$!", "$$", "$#") or re.fullmatch(r"\$\(\([^;&|`]*\)\)", text):
        return "0"
    if echoed := re.fullmatch(r"(?:\$\(|`)echo ([\w ./=-]+)[)`]", text):
        return echoed[1] if mark == _QUOTED else echoed[1].replace(" ", _SPLIT)
    return UNKNOWN


def _fields(word: str, binding: Mapping[str, str]) -> Iterator[str]:
    def value(match: re.Match[str]) -> str:
        text = binding[match[2]]
        return text if match[1] == _QUOTED else _SPLIT.join(text.split())

    for alternative in _expand_braces(word):
        text = _VARIABLE.sub(value, alternative)
        yield from (text.split(_SPLIT) if text or _UNQUOTED not in word else ())


def _expand_braces(word: str) -> list[str]:
    done: list[str] = []
    pending = [word]
    for _ in range(_MAX_READINGS * 4):
        if not pending:
            return done
        current = pending.pop()
        if match := _BRACES.search(current):
            # The ends of a sequence such as {1..9} stand for all of it.
            options = match[1].split("\x02" if "\x02" in match[1] else "..")
            options = options[: _MAX_READINGS * 4] if len(options) > 1 else [f"{{{match[1]}}}"]
            before, after = current[: match.start()], current[match.end() :]
            pending += [before + option + after for option in reversed(options)]
        else:
            done.append(current.translate(_UNMARK_BRACES))
    return [*done, UNKNOWN] if pending else done

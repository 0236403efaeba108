"""Patches that follow from one token that the model prefers, with no more writing. Pure."""

import builtins
import keyword
import re
from collections.abc import Iterator, Sequence

from spine_tui.llm.line_ends import depth
from spine_tui.workflow.repair.lines import first_letter, line_around

REACH = 3  # lines
_OPERATOR = re.compile(r"[-+*/%<>=!&|^~]+|(?:and|or)\b")
_CONSTANTS = {"True", "False", "None"}
_GRAMMAR = frozenset(keyword.kwlist) - _CONSTANTS
_BUILT_IN = frozenset(dir(builtins)) - _CONSTANTS
_WORD = re.compile(r"\w+")
_ARGUMENT = r"(?:[^][(),]|\([^()]*\)|\[[^][]*\])+"
_TWO_ARGUMENTS = re.compile(rf"(?:(?<=[([])|(?<=, ))(?=({_ARGUMENT}), ({_ARGUMENT}))")
_OPERAND = re.compile(r"\w+(?:\.\w+|\((?:[^()]|\([^()]*\))*\)|\[(?:[^][]|\[[^][]*\])*\])*")
_SUM = re.compile(rf"{_OPERAND.pattern}(?: ?[-+*/%]+ ?{_OPERAND.pattern})*")
_MAX_LINE = 200  # characters; finding every pair of arguments is quadratic


def substitutions(text: str, offset: int, rival: str, names: Sequence[str]) -> Iterator[str]:
    """The model's word in place of the text's own, with the rest left as it is."""
    wanted, start = rival.strip(), first_letter(text, offset)
    if "\n" in rival + text[offset:start]:
        return
    if own := _OPERATOR.match(text, start):
        if _OPERATOR.fullmatch(wanted):
            yield text[:start] + wanted + text[own.end() :]
        return
    own = _WORD.match(text, start)
    if own and _WORD.fullmatch(wanted):
        # A token may be only the start of a name, or its middle.
        begun = re.search(r"\w*\Z", text[line_around(text, start)[0] : start])
        stem = begun[0] if begun else ""
        if stem and rival != wanted:
            return
        start, wanted = start - len(stem), stem + wanted
        whole = [name for name in names if name.startswith(wanted) and not wanted[0].isdigit()]
        for word in [wanted] if wanted in whole else whole[:3] or [wanted]:
            if _same_role(text, stem + own[0], word, own.end(), names):
                yield text[:start] + word + text[own.end() :]


def enclosures(text: str, offset: int, rival: str) -> Iterator[str]:
    """The model's function round the operand that is there, and round its whole sum."""
    wanted, at = rival.strip(), first_letter(text, offset)
    start, end = line_around(text, at)
    before, operand = text[start:at], _OPERAND.match(text, at, min(end, at + _MAX_LINE))
    is_function = wanted in _BUILT_IN or (wanted.isidentifier() and f" {wanted}(" in text)
    if not (operand and is_function and before.strip()) or re.search(r"[\w.]\Z", before):
        return
    if operand[0] not in _GRAMMAR and wanted not in _GRAMMAR:
        whole = _SUM.match(text, at, min(end, at + _MAX_LINE)) or operand
        for stop in dict.fromkeys([operand.end(), whole.end()]):
            yield f"{text[:at]}{wanted}({text[at:stop]}){text[stop:]}"


def rearrangements(text: str, offset: int, rival: str) -> Iterator[str]:
    """Where the model's token is how a later argument or line would read in this one's place."""
    if not rival.strip():
        return
    at = first_letter(text, offset)
    start, end = line_around(text, at)
    line, wanted = text[start:end], text[start:at] + rival.strip()
    for pair in _TWO_ARGUMENTS.finditer(line) if len(line) <= _MAX_LINE else ():
        swapped = f"{line[: pair.start(1)]}{pair[2]}, {pair[1]}{line[pair.end(2) :]}"
        if pair.start(1) <= at - start < pair.end(1) and swapped.startswith(wanted):
            yield text[:start] + swapped + text[end:]
    following = text[end + 1 :].split("\n")
    for index, later in enumerate(following[: REACH + 1]):
        if later.startswith(wanted) and not line.startswith(wanted) and depth(later) == depth(line):
            between, rest = following[:index], following[index + 1 :]
            yield text[:start] + "\n".join([later, *between, line, *rest])
            if between:
                yield text[:start] + "\n".join([later, line, *between, *rest])


def _same_role(text: str, own: str, word: str, end: int, names: Sequence[str]) -> bool:
    """A variable is no function, nor the other way round."""
    if (word in _GRAMMAR) != (own in _GRAMMAR):
        return False
    if own in _GRAMMAR:
        return True
    if text.startswith("(", end):
        return f"{word}(" in text or word not in {*names, *_CONSTANTS}
    return word in names or word not in _BUILT_IN or own in _BUILT_IN

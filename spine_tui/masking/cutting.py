"""Where to cut a text. Half a key has no shape that could be recognised, so none is split."""

import re

_KEY_CHARACTERS = re.compile(r"[\w+/=.-]*", re.ASCII)
_SHORTEST_KEY, _LONGEST_KEY = 16, 200


def head(text: str, limit: int) -> str:
    return text[: _word_around(text, limit)[0]]


def tail(text: str, limit: int) -> str:
    return text[_word_around(text, max(0, len(text) - limit))[1] :]


def _word_around(text: str, at: int) -> tuple[int, int]:
    """The bounds of a word that may be a key and that a cut at `at` would split; else `at`."""
    sides = text[max(0, at - _LONGEST_KEY) : at][::-1], text[at : at + _LONGEST_KEY]
    before, after = (_KEY_CHARACTERS.findall(side)[0] for side in sides)
    word = before + after
    is_key = _SHORTEST_KEY <= len(word) < _LONGEST_KEY and any(map(str.isdigit, word))
    return (at - len(before), at + len(after)) if before and after and is_key else (at, at)

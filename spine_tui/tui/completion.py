"""Which names could finish the word that is being typed. Pure."""

import re
from collections.abc import Iterable

_MAX_OFFERED = 50
_WORD = re.compile(r"(?:^/|(?<!\S)@)[\w./:-]*$")


def word_to_complete(before_cursor: str) -> str:
    found = _WORD.search(before_cursor[-500:])
    return found[0] if found else ""


def matches(word: str, names: Iterable[str]) -> list[str]:
    """Those that start with it, then those with a part that does, then those that hold it."""
    typed = word[1:].lower()

    def distance(name: str) -> tuple[int, int]:
        lowered = name.lower()
        inner = f"/{typed}" in lowered or f".{typed}" in lowered
        return 0 if lowered.startswith(typed) else 1 if inner else 2, len(name) * bool(typed)

    found = sorted((name for name in names if typed in name.lower()), key=distance)
    return [word[0] + name for name in found[:_MAX_OFFERED] if name != typed or found[1:]]

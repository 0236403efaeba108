"""Command patterns, as in allow and deny rules: shell words, where `*` stands for any text.

A `*` that is the last word stands for any further arguments, or none.
"""

import posixpath
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from spine_tui.policy.effects import Effect, most_restrictive
from spine_tui.policy.rules import plain
from spine_tui.policy.shell.analysis import Part
from spine_tui.policy.shell.words import UNKNOWN, join_words

# The words after these choose what is run, so a suggestion keeps one more of them.
_CHOOSERS = ("run", "run-script", "exec", "-m")


def allows(pattern: str, part: Part) -> bool:
    words = _split(pattern)
    if _matches(words, part.words):
        return True
    # A rule for a wrapper covers what it runs only if it says so, or if that is no worse.
    wrapper = part.wrapper
    while wrapper is not None and not _matches(words, wrapper.words):
        wrapper = wrapper.wrapper
    if wrapper is None:
        return False
    strongest = most_restrictive([part.effect, wrapper.effect])
    no_worse = strongest is wrapper.effect and not part.elevated
    return no_worse or "*" not in pattern or _spells_out(words, part, wrapper)


def denies(pattern: str, part: Part) -> bool:
    """Looser than `allows`: a folder, letter case, odd spaces or words in between hide nothing."""
    words = [*map(_folded, _split(pattern))]
    if not words:
        return False
    program, *arguments = map(_folded, part.words)
    if not _word_matches(posixpath.basename(words[0]), posixpath.basename(program)):
        return False
    subcommand = next((word for word in part.name.split()[1:] if word in arguments), None)
    if subcommand and words[1:] and words[1].isalpha() and words[1] != subcommand:
        return False  # `git push` is not `git stash push`
    return all(any(_given(word, a) for a in arguments) for word in words[1:] if word != "*")


def names_path(pattern: str, path: str) -> bool:
    """Whether the pattern spells out this path, or a folder above it."""
    if "*" not in pattern:
        return True
    named = (word.rpartition("=")[2] for word in _split(pattern))
    return any(
        _word_matches(word, path) and path.count("..") <= word.count("..")
        for word in named
        if not word.startswith("*")
    )


def suggest(part: Part, *, exact: bool) -> str:
    """The narrowest pattern that also covers this part's everyday variations."""
    words = [word.replace(UNKNOWN, "*") for word in part.words]
    stem = part.name.split() or words[:1]
    if words[: len(stem)] != stem:  # options come before the subcommand, or it is an alias
        stem = words if len(stem) > 1 else words[:1]
    rest = words[len(stem) :]
    if part.effect is Effect.EXECUTE and part.name and (len(stem) == 1 or stem[-1] in _CHOOSERS):
        # An interpreter or task runner is as broad as the script or task that it is given.
        stem = stem + rest[: 2 if rest and rest[0] in _CHOOSERS else 1]
        exact = exact or not rest or stem[-1].startswith("-")
    if exact or part.elevated or not re.match(r"[\w./]", stem[0]) or "=" in stem[0]:
        return join_words(words)
    return join_words([*stem, "*"])


def _folded(word: str) -> str:
    return word if re.fullmatch("-[A-Za-z]+", word) else plain(word).casefold()  # -d is not -D


def _split(pattern: str) -> list[str]:
    try:
        return shlex.split(pattern)
    except ValueError:  # an unclosed quote is taken as a letter
        return pattern.split()


def _matches(pattern: Sequence[str], words: Sequence[str]) -> bool:
    if pattern and pattern[-1] == "*":
        pattern, words = pattern[:-1], words[: len(pattern) - 1]
    return len(pattern) == len(words) and all(map(_word_matches, pattern, words))


def _spells_out(pattern: Sequence[str], part: Part, wrapper: Part) -> bool:
    """As `timeout 60 pytest *` does for pytest: the wrapped program is among its fixed words."""
    start = len(wrapper.words) - len(part.words)
    return wrapper.words[start:] == part.words and part.words[0] in pattern[start : start + 1]


def _given(word: str, argument: str) -> bool:
    if re.fullmatch(r"-[A-Za-z]+", word) and re.fullmatch(r"-[A-Za-z]+", argument):
        return set(word) <= set(argument)  # -rf is also -fr and -rfv
    return _word_matches(word, argument) or _word_matches(word, argument.partition("=")[0])


def _word_matches(pattern: str, word: str) -> bool:
    if "*" not in pattern:
        return word == pattern
    return fnmatchcase(word, re.sub(r"[?\[]", r"[\g<0>]", pattern))  # only `*` is special

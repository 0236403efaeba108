"""The names that a function can use, so that no time goes on a branch that invents one. Pure."""

import re
from collections import Counter

from spine_tui.languages.language import Language

_STRING = re.compile(r"""[rbf]*("[^"\n]*"|'[^'\n]*')""")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?!=[^=])")
_MEMBER = re.compile(r"\b(?:self|cls|this)\.(\w+)")
_LAST_WORD = re.compile(r"(?<![\w.])(?P<owner>(?:self|cls|this)\.)?(?P<word>[^\W\d]\w*)\Z")
_BINDS = re.compile(r"\b(lambda|import)\b")


class Names:
    """Where a language cannot list the names in scope, only members are checked."""

    def __init__(self, source: bytes, language: Language, line: int) -> None:
        self._words = frozenset(re.findall(r"\w+", source.decode(errors="replace")))
        self._visible = language.visible_names(source, line - 1)

    def are_known(self, fresh: str) -> bool:
        """Of lines that a branch adds. A name that they bind and also use is their own."""
        code = _STRING.sub("", re.sub(r"\s# .*", "", fresh))
        if not self._words.issuperset(_MEMBER.findall(code)):
            return False
        if self._visible is None:
            return True
        strangers = Counter(name for name in _NAME.findall(code) if name not in self._visible)
        binds = re.search(r"\b(for|lambda|import|as)\b|\w = ", code)
        return all(binds and count > 1 for count in strangers.values())

    def could_continue(self, line: str) -> bool:
        """Whether the last word of a begun line is the start of a known name."""
        last = _LAST_WORD.search(line)
        if not last or re.search("[\"']", _STRING.sub("", line)):
            return True
        known = self._words if last["owner"] else self._visible
        # A comprehension uses its variable before binding it, and a guess at that is one letter.
        if known is None or _BINDS.search(line) or re.search(r"(\[|\(|for )\w\Z", line):
            return True
        return any(name.startswith(last["word"]) for name in known)

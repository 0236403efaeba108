"""The names that a function can use, so that no time goes on a branch that invents one. Pure."""

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from spine_tui.languages.language import PYTHON, Language
from spine_tui.languages.symbols import text_of

_PYTHON_WORDS = frozenset([*dir(builtins), *keyword.kwlist, "_"])
_STRING = re.compile(r"""[rbf]*("[^"\n]*"|'[^'\n]*')""")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?!=[^=])")
_MEMBER = re.compile(r"\b(?:self|this)\.(\w+)")
_LAST_WORD = re.compile(r"(?<![\w.])(?P<owner>(?:self|this)\.)?(?P<word>[^\W\d]\w*)\Z")
_BINDS = re.compile(r"\b(lambda|import)\b")


class Names:
    """Only members are checked outside Python, as other languages have too many global names."""

    def __init__(self, source: bytes, language: Language, line: int) -> None:
        self._words = frozenset(re.findall(r"\w+", source.decode(errors="replace")))
        self._visible: frozenset[str] | None = None
        if language is PYTHON:
            in_scope = _in_scope(language.parse(source), line - 1)
            self._visible = _PYTHON_WORDS.union(self._words if b"import *" in source else in_scope)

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


def _in_scope(root: Node, row: int) -> Iterator[str]:
    """Of a definition that does not hold the row, only its name is seen."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
        holds = whole.start_point[0] <= row <= whole.end_point[0]
        if node.type == "identifier":
            yield text_of(node)
        elif node.type == "attribute":
            waiting += node.children[:1]
        elif node.type in ("function_definition", "class_definition") and not holds:
            yield text_of(node.child_by_field_name("name"))
        else:
            waiting += node.children

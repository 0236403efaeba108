"""Tell a slip of the pen from a line that means something else."""

import re
from dataclasses import dataclass

from spine_tui.editing.document import Document
from spine_tui.editing.lexical import (
    KEYWORDS,
    STRING,
    WORD,
    is_prose,
    normalised,
    split_comment,
    splits_token,
)
from spine_tui.languages.language import extension_of, language_of
from spine_tui.languages.nodes import is_comment
from spine_tui.languages.symbols import find_symbols
from spine_tui.workspace.diff import shared_ends

_MIN_LINES = 4
_MIN_CHARACTERS = 60
_MAX_LINE_LENGTH = 1000
_DATA = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".csv", ".tsv", ".env", ".xml")
_TOKEN = re.compile(r"\w+|.")
_DEFINING_WORD = re.compile(
    r"\b(?:def|class|fn|func|function|const|let|mut|var|static|struct|enum|trait|type|interface"
    r"|define|import|from|as|mod|package)\s+$"
)
_ASSIGNED = re.compile(r"\s*(?::[^=]*)?=(?!=)")


def is_long(block: list[str]) -> bool:
    """Whether the rest of a block is enough to identify a place without one of its lines."""
    return len(block) >= _MIN_LINES and sum(len(x.strip()) for x in block) >= _MIN_CHARACTERS


@dataclass(frozen=True)
class TypoJudge:
    document: Document
    search: str
    replace: str

    def is_typo(self, written_line: str, row: int) -> bool:
        """Whether a line of the search is the file's line at `row` with one harmless slip."""
        written, real = normalised(written_line), normalised(self.document.lines[row])
        if max(len(written), len(real)) > _MAX_LINE_LENGTH:
            return False
        before, wrong, right, after = _difference(written, real)
        if len(wrong + right) == 1 and (wrong + right) in " ;,:.":
            spacing = wrong + right == " " and not splits_token(before + after, len(before))
            return (spacing or not after) and self._setting(row, before) != "literal"
        if not (WORD.fullmatch(wrong) and WORD.fullmatch(right) and _one_letter_off(wrong, right)):
            return False
        setting = self._setting(row, before)
        if setting == "code":
            return self._is_misspelt_name(wrong, right) and not self._defines(
                row, before, right, after
            )
        return setting == "prose" and max(len(wrong), len(right)) >= 4

    def _is_misspelt_name(self, wrong: str, right: str) -> bool:
        in_search, in_replace = WORD.findall(self.search), WORD.findall(self.replace)
        # A name that exists, or that the model uses again, is one that it meant.
        if wrong in KEYWORDS or wrong in in_replace or in_search.count(wrong) > 1:
            return False
        if any(found[0] == wrong for found in WORD.finditer(self.document.text)):
            return False
        if right in KEYWORDS:
            return len(right) >= 4
        if right.isupper() or _changes_word_edge(wrong, right):
            return False
        if right in in_search or right in in_replace:
            return len(right) >= 4
        # With nothing to vouch for it, `insert` for `invert` is another name, not a slip.
        substituted = len(wrong) == len(right) and sorted(wrong) != sorted(right)
        return min(len(wrong), len(right)) >= 8 and not substituted

    def _defines(self, row: int, before: str, name: str, after: str) -> bool:
        if name in KEYWORDS:
            return False
        target = "(" not in before and "=" not in before and _ASSIGNED.match(after)
        if target or _DEFINING_WORD.search(before) or (not before and after.startswith(":")):
            return True
        return any(
            symbol.signature_line <= row + 1 <= symbol.body_line
            for symbol in find_symbols(self.document.path, self.document.data)
        )

    def _setting(self, row: int, before: str) -> str:
        """Whether the text after `before` on this row is code, prose or a literal."""
        path = self.document.path
        if language := language_of(path):
            column = _real_column(self.document.lines[row], before)
            root = language.parse(self.document.text.encode(errors="replace"))
            node = root.named_descendant_for_point_range((row, column), (row, column + 1))
            lineage = [node or root]
            while len(lineage) < 3 and (parent := lineage[-1].parent):
                lineage.append(parent)
            kind = lineage[0].type
            is_text = re.search("string|literal$|regex|doc|text", kind)
            in_docstring = is_text and lineage[-1] in language.marks(root)["docstring"]
            if in_docstring or any(map(is_comment, lineage)):
                return "prose"
            return "literal" if is_text else "code"
        if is_prose(path) or split_comment(before)[1]:
            return "prose"
        quoted = "\0" not in re.sub(STRING, "", f"{before}\0")
        return "literal" if quoted or extension_of(path) in _DATA else "code"


def _difference(written: str, real: str) -> tuple[str, str, str, str]:
    """The shared start, each side's differing tokens, and the shared end."""
    a, b = _TOKEN.findall(written), _TOKEN.findall(real)
    head, tail = shared_ends(a, b)
    parts = a[:head], a[head : len(a) - tail], b[head : len(b) - tail], a[len(a) - tail :]
    before, wrong, right, after = map("".join, parts)
    return before, wrong, right, after


def _real_column(line: str, before: str) -> int:
    """The byte column in a line of what follows `before`, the start of its normalised form."""
    visible = [column for column, letter in enumerate(line) if not letter.isspace()]
    column = visible[min(len("".join(before.split())), len(visible) - 1)]
    return len(line[:column].encode(errors="replace"))


def _one_letter_off(wrong: str, right: str) -> bool:
    """One letter added, dropped or changed, or two swapped. Digits and case carry meaning."""
    head, tail = shared_ends(wrong, right)
    a, b = wrong[head : len(wrong) - tail], right[head : len(right) - tail]
    small = max(len(a), len(b)) == 1 or (len(a) == 2 and a == b[::-1])
    return small and (a + b).isalpha() and a.lower() != b.lower() and not right[0].isdigit()


def _changes_word_edge(wrong: str, right: str) -> bool:
    """`lstrip`, `strip`, `loads`, `sorted_x`: first and last letters make other names."""
    a, b = (re.findall(r"[A-Z]?[^A-Z_\d]*", name) for name in (wrong, right))
    if len(a) != len(b):
        return True
    one, other = next((x, y) for x, y in zip(a, b, strict=True) if x != y)
    if sorted(one) == sorted(other):
        return len(one) < 4
    return min(len(one), len(other)) < 3 or one[0] != other[0] or one[-1] != other[-1]

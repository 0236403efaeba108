"""What can be told about a line of any language without parsing it."""

import re
import unicodedata

from spine_tui.languages.language import extension_of

WORD = re.compile(r"\w+")
# The closing quote is optional so that an unclosed string is scanned only once.
STRING = r"""(?:"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|`[^`]*+`?)"""
KEYWORDS = frozenset(
    WORD.findall(
        "abstract and as assert async await break case catch class const continue def default "
        "defer elif else enum except export extends final finally fn for from func function if "
        "impl implements import in interface is lambda let match mut namespace new not or package "
        "pass private protected pub public raise range return self static struct super switch "
        "template this throw throws trait try typedef typeof unsigned var void while with yield"
    )
)

_STRING_OR_COMMENT = re.compile(rf"{STRING}|(?P<mark>(?<![^\s{{(,;])(?:#|//|/\*|<!--|--(?=\s)))")
_STRING_OR_GAP = re.compile(rf"({STRING})|[ \t]+")
_STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")
_OPERATOR_PAIR = re.compile(r"[=!<>+\-*/%&|^:?]=|([+\-*/&|<>:?.])\1|[-=]>|<-")
_DECIMAL = re.compile(r"\d\.\d")


def is_prose(path: str) -> bool:
    return extension_of(path) in (".md", ".markdown", ".rst", ".txt", ".adoc")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def normalised(line: str) -> str:
    """Trimmed, with straight quotes, and single spaces except inside string literals."""
    line = line.strip()
    if not line.isascii():
        line = line.translate(_STRAIGHT_QUOTES)
    if "  " in line or "\t" in line:
        line = _STRING_OR_GAP.sub(lambda found: found[1] or " ", line)
    return line


def split_comment(line: str) -> tuple[str, str]:
    """The code of a line, and the comment that follows it."""
    for found in _STRING_OR_COMMENT.finditer(line):
        if found["mark"]:
            return line[: found.start()], line[found.start() :]
    return line, ""


def splits_token(text: str, offset: int, *, hyphens_join: bool = False) -> bool:
    """Whether the offset is in the middle of a name, a number or an operator."""
    if not 0 < offset < len(text):
        return False
    pair = text[offset - 1 : offset + 1]
    if all(map(_is_word_letter, pair)) or _OPERATOR_PAIR.fullmatch(pair):
        return True
    for three in (text[max(offset - 2, 0) : offset + 1], text[offset - 1 : offset + 2]):
        hyphenated = len(three) == 3 and three[1] == "-" and three[::2].isalnum()
        if _DECIMAL.fullmatch(three) or (hyphens_join and hyphenated):
            return True
    return False


def _is_word_letter(letter: str) -> bool:
    # Chinese, Japanese and Thai put no spaces between words.
    unspaced = unicodedata.east_asian_width(letter) == "W" or "\u0e00" <= letter <= "\u0eff"
    return (letter.isalnum() or letter == "_") and not unspaced

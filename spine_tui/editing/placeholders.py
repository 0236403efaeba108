"""Spot a comment such as `# ... rest unchanged` that stands where real code should be."""

import re
from collections import Counter

from spine_tui.editing.lexical import WORD, indent_of, is_prose, split_comment

_ELLIPSIS = re.compile(r"\.\.\.|…")
_TRIGGERS = frozenset(
    WORD.findall(
        "rest remainder remaining existing unchanged unmodified untouched same omitted elided "
        "snip snipped truncated original previous here etc"
    )
)
_FILLERS = frozenset(
    WORD.findall(
        "a above all and are as before below block body brevity cases class code content contents "
        "continue continues definitions else everything fields file for from function functions "
        "go goes implementation imports in is keep kept left lines logic loop method methods more "
        "of on other remain remains so stay stays stuff the this your"
    )
)
_HINT = re.compile(
    r"\b(?:rest|remainder) of\b|\b(?:existing|remaining|unchanged|unmodified|omitted|brevity)\b"
    r"|\b(?:same as|as before|as above|the same|goes here|no changes?)\b"
    r"|\b(?:previous|original|other) (?:code|logic|implementation|methods|functions)\b"
    r"|\btodo\W+(?:implement|fill)"
)
_STUB = re.compile(r"pass|\.\.\.|…|raise NotImplementedError.*|[\W_]*|(?:\"\"\"|''').*")
_DECLARATION = re.compile(r"\b(?:def|class) |\"\"\"|^\).*:$")
_MAX_LENGTH = 200


def find_placeholder(path: str, old: list[str], new: list[str]) -> str | None:
    """The first line of `new` that stands in for code, where `new` replaces `old`."""
    old_lines = Counter(line.strip() for line in old)
    new = [line for line in new if line.strip()]
    new_lines = Counter(line.strip() for line in new)
    lost, gained = _code_count(old_lines - new_lines), _code_count(new_lines - old_lines)
    added = new_lines - old_lines
    for above, line, below in zip(["", *new], new, [*new[1:], ""], strict=False):
        text = line.strip()
        if text not in added or len(text) > _MAX_LENGTH:
            continue
        code, comment = split_comment(text)
        if code.strip(" ,;") in ("...", "…") or code.rstrip().endswith(": ..."):
            declared = above.strip() in added and _DECLARATION.search(above.strip())
            if lost and (lost > gained or not (declared or _DECLARATION.search(code))):
                return text
        if text.startswith(('"""', "'''")) and _ELLIPSIS.search(text):
            comment = text
        if is_prose(path):
            comment = text if _ELLIPSIS.search(text) or text[0] in "<[(" else ""
        # A comment that introduces or trails new code describes that code.
        heads_code = below.strip() in added and indent_of(below) == indent_of(line)
        describes = (heads_code and _is_code(below)) or (_is_code(text) and not is_prose(path))
        if _stands_in(comment.lower(), lost, gained, describes):
            return text
    return None


def _stands_in(comment: str, lost: int, gained: int, describes: bool) -> bool:
    words = set(WORD.findall(comment))
    elided = bool(_ELLIPSIS.search(comment))
    stock_phrase = words <= _TRIGGERS | _FILLERS
    if stock_phrase and elided:
        return bool(lost or words & _TRIGGERS)
    if not lost:
        return False
    leading_dots = _ELLIPSIS.match(comment.lstrip("#/*<!-[( "))
    if leading_dots or (stock_phrase and words & _TRIGGERS):
        return not describes or lost > gained
    return bool(_HINT.search(comment)) and (not describes or (elided and lost > gained))


def _is_code(line: str) -> bool:
    return not _STUB.fullmatch(split_comment(line)[0].strip())


def _code_count(lines: Counter[str]) -> int:
    return sum(count for line, count in lines.items() if _is_code(line))

"""The checks that every edit passes before its bytes are handed back."""

import re
from collections import Counter

from spine_tui.editing.document import MAX_BYTES, Document, EditError
from spine_tui.editing.lexical import WORD, indent_of, is_prose, split_comment
from spine_tui.editing.syntax import new_syntax_error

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


def guarded_splice(document: Document, start: int, stop: int, new: list[str]) -> bytes:
    """The file with `lines[start:stop]` replaced, unless that would damage it."""
    path, old = document.path, document.lines[start:stop]
    if new == old:
        return document.data
    after = document.spliced(start, stop, new)
    if len(after) > MAX_BYTES:
        raise EditError(f"{path} would grow past the {MAX_BYTES >> 20} MiB limit for edits.")
    if placeholder := _find_placeholder(path, old, new):
        raise EditError(
            f"The placeholder `{placeholder}` stands for real code in {path}. "
            "Write that code out in full, or edit only the lines that change."
        )
    if _mixes_encodings(document.data, after):
        raise EditError(
            f"{path} is not UTF-8, so the new non-ASCII text would be garbled in it. "
            "Use ASCII, or convert the file to UTF-8."
        )
    if problem := new_syntax_error(path, document.data, after):
        raise EditError(
            f"The edit would break the syntax of {path} ({problem}). "
            "Check its brackets, quotes and indentation."
        )
    return after


def _find_placeholder(path: str, old: list[str], new: list[str]) -> str | None:
    """The first line of `new` such as `# ... rest unchanged`, where `new` replaces `old`."""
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


def _mixes_encodings(before: bytes, after: bytes) -> bool:
    valid_before, valid_after = (data.decode(errors="ignore") for data in (before, after))
    if len(valid_before.encode()) == len(before):
        return False
    if valid_after.count("\ufffd") > valid_before.count("\ufffd"):
        return True
    return valid_before.isascii() and not valid_after.isascii()

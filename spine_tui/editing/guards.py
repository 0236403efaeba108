"""The checks that every edit passes before its bytes are handed back."""

from spine_tui.editing.document import MAX_BYTES, Document, EditError
from spine_tui.editing.placeholders import find_placeholder
from spine_tui.editing.syntax import new_syntax_error


def guarded_splice(document: Document, start: int, stop: int, new: list[str]) -> bytes:
    """The file with `lines[start:stop]` replaced, unless that would damage it."""
    path, old = document.path, document.lines[start:stop]
    if new == old:
        return document.data
    after = document.spliced(start, stop, new)
    if len(after) > MAX_BYTES:
        raise EditError(f"{path} would grow past the {MAX_BYTES >> 20} MiB limit for edits.")
    if placeholder := find_placeholder(path, old, new):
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


def _mixes_encodings(before: bytes, after: bytes) -> bool:
    valid_before, valid_after = (data.decode(errors="ignore") for data in (before, after))
    if len(valid_before.encode()) == len(before):
        return False
    if valid_after.count("\ufffd") > valid_before.count("\ufffd"):
        return True
    return valid_before.isascii() and not valid_after.isascii()

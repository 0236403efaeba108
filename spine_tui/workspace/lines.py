"""Lines as editors, parsers and git count them."""

import re

from spine_tui.errors import SpineError


def split_lines(content: bytes | str, *, keep_ends: bool = False) -> list[str]:
    """Only a newline ends one. Bytes are read for showing: with no BOM, and CRLF as a newline."""
    if isinstance(content, bytes):
        content = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if keep_ends:
        return re.findall(r"[^\n]*\n|[^\n]+", content)
    return content.removesuffix("\n").split("\n") if content else []


def readable(text: str) -> str:
    """Text that holds other encodings' bytes as surrogates, as a person or a model is shown it."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def require_utf8(path: object, content: bytes) -> None:
    """For instructions, where a garbled word would be acted on or passed over in silence."""
    try:
        is_text = "\0" not in content.decode()
    except UnicodeDecodeError:
        is_text = False
    if not is_text:
        raise SpineError(
            f"{path} is not UTF-8 text: it may be UTF-16 or an older encoding. Save it as UTF-8."
        )

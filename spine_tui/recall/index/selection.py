"""Which files are worth indexing."""

import re

from spine_tui.editing.lexical import is_prose
from spine_tui.languages.language import is_test_path
from spine_tui.languages.sources import MAX_FILE_BYTES
from spine_tui.masking.files import is_secret_file

MAX_FILES = 50_000
MAX_TOTAL_BYTES = 256 * 2**20
LIMIT_NOTE = (
    f"This folder has over {MAX_FILES:,} files or {MAX_TOTAL_BYTES // 2**20} MB of text, so the "
    "deepest were left out. List what you do not need in a .ignore file."
)
_MINIFIED_LINE_BYTES = 500

_BY_NAME = {
    "binary": re.compile(r"\.(png|jpe?g|gif|ico|webp|woff2?|ttf|pdf|zip|gz|mo|pyc|so|jar)$"),
    "generated": re.compile(
        r"(\.(lock|map|snap|svg|pot?|min\.js|min\.css|pb\.(go|cc|h))|_pb2(_grpc)?\.pyi?"
        r"|-lock\.(json|yaml)|^go\.sum)$"
    ),
}
_GENERATED_NOTICE = re.compile(
    rb"^[ \t]*(#|//|/?\*|<!--).*(@generated|generated\b.*\bdo not (edit|modify))",
    re.IGNORECASE | re.MULTILINE,
)
_SOURCE_MAP = re.compile(rb"^/[/*]# sourceMappingURL=", re.MULTILINE)


def skipped_by_name(path: str, size: int, index_tests: bool) -> str | None:
    """The reason to leave a file out, if there is one before reading it."""
    name = path.rpartition("/")[2].lower()
    if is_secret_file(name):
        return "secret"
    for reason, pattern in _BY_NAME.items():
        if pattern.search(name):
            return reason
    if size > MAX_FILE_BYTES:
        return "huge"
    return "test" if not index_tests and is_test_path(path) else None


def skipped_by_content(path: str, content: bytes) -> str | None:
    if b"\0" in content[:8000]:  # as git decides
        return "binary"
    if _GENERATED_NOTICE.search(content[:600]) or _SOURCE_MAP.search(content[-300:]):
        return "generated"
    minified = len(content) > _MINIFIED_LINE_BYTES * (content.count(b"\n") + 4)
    return "generated" if minified and not is_prose(path) else None

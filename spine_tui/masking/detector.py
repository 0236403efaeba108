"""Key shapes from detect-secrets. Only its patterns are used, so nothing is ever verified."""

import re
from collections.abc import Iterator
from functools import cache

from spine_tui.masking.values import Span

# The others of its kinds are not secrets, or need more than a pattern: see shapes.py.
_LEFT_OUT = {"BasicAuthDetector", "IPPublicDetector", "NpmDetector", "PrivateKeyDetector"}
_WORD = re.compile(r"[A-Za-z0-9_+-]{20,}")
_KEY_LIKE = re.compile(r"(?=[^A-Z]*+[A-Z])\D*+\d|.*-us\d|(?![0-9a-f]+$)[A-Za-z0-9]{24}")
_REST = re.compile(r"[\w-]*", re.ASCII)
_AROUND = 100
_LONGEST = 1100


def detected(text: str) -> Iterator[Span]:
    """Some patterns backtrack, so they see only a bounded stretch around each likely word."""
    for word in _WORD.finditer(text):
        start, end = word.start(), min(word.end(), word.start() + _LONGEST)
        if not _KEY_LIKE.match(text, start, end):
            continue
        for pattern in _patterns():
            for found in pattern.finditer(text, max(0, start - _AROUND), end + _AROUND):
                own = pattern.groups and len(found[1] or "") >= 20
                first, last = found.span(1 if own else 0)
                key = text[first:last].rstrip('" \t\r\n')
                last = first + len(key)
                first = last - len(key.lstrip('=:" \t\r\n'))
                if first < end and last > start and not text[first - 1 : first].isalnum():
                    rest = _REST.match(text, last, last + _LONGEST)
                    yield first, rest.end() if rest else last


@cache
def _patterns() -> list[re.Pattern[str]]:
    # It takes longer to import than all of our own start, and most texts never need it.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    kinds: list[type] = [*get_mapping_from_secret_type_to_class().values()]
    return [
        pattern
        for kind in kinds
        if kind.__name__ not in _LEFT_OUT and hasattr(kind, "denylist")
        for pattern in kind().denylist
    ]

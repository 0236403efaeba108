"""Notices a call to a method that a model only imagined, where no test would run it."""

import re

from spine_tui.languages.symbols import find_symbols

_OWN_CALL = re.compile(r"\b(?:self|this)\.([A-Za-z]\w*|_[A-Za-z]\w*)\(")
_PLAIN_CLASS = re.compile(r"(?:export (?:default )?)?class \w+\s*[:{]\s*")  # so it inherits nothing
_OF_ANY_OBJECT = re.compile(r"toString|valueOf|hasOwnProperty|constructor|getClass|hashCode|equals")


def invented_method(path: str, before: bytes, after: bytes) -> str | None:
    old, new = (side.decode(errors="replace") for side in (before, after))
    if not (names := set(_OWN_CALL.findall(new)) - set(re.findall(r"\w+", old))):
        return None
    known = set(re.findall(r"\w+", _OWN_CALL.sub("", new)))
    for symbol in find_symbols(path, after):
        text = "\n".join(symbol.lines)
        is_plain = symbol.kind == "class" and _PLAIN_CLASS.fullmatch(symbol.header)
        for name in _OWN_CALL.findall(text) if is_plain and "__getattr__" not in text else ():
            if name in names - known and not _OF_ANY_OBJECT.fullmatch(name):
                return str(name)
    return None

"""Add a definition to a file: an empty one goes where it belongs, and is then replaced."""

import re

from spine_tui.editing.document import Document, EditError
from spine_tui.editing.lexical import indent_of
from spine_tui.editing.regions import replace_lines, replace_symbol
from spine_tui.languages.language import PYTHON, language_of
from spine_tui.languages.symbols import Symbol, find_symbols
from spine_tui.workspace.lines import split_lines

_SCRIPTS = ("javascript", "typescript", "tsx")
_ENDING = re.compile(r"if __name__\b|module\.exports\s*=|export\s*\{|export default \w+;?$")
_EXPORT_LIST = re.compile(
    rb"^(module\.exports\s*=\s*|export\s*)\{([^{}]*?)(,?\s*)\}(?! from)", re.M
)


def add_symbol(path: str, before: bytes, name: str, code: str) -> bytes:
    language, lines = language_of(path), split_lines(before)
    owner, _, bare = name.rpartition(".")
    symbols = find_symbols(path, before)
    if any(symbol.name == name for symbol in symbols):
        return replace_symbol(path, before, name, code)
    if language is None or not (language is PYTHON or language.fence in _SCRIPTS):
        return _insert(path, before, len(lines), ["", code] if lines else [code])
    is_class = re.search(rf"^\s*(export\s+)?class\s+{re.escape(bare)}\b", code, re.MULTILINE)
    if owner:
        return replace_symbol(path, _with_method(path, before, symbols, owner, bare), name, code)
    if language is PYTHON:
        gap, stub = ["", ""], [f"class {bare}:" if is_class else f"def {bare}():", "    pass"]
    else:
        export = "export " * bool(re.search(rb"^export (async|function|const|class)", before, re.M))
        gap, stub = (
            [""],
            [export + (f"class {bare} {{" if is_class else f"function {bare}() {{"), "}"],
        )
    last = symbols[-1].end_line if symbols else 0
    ending = next((n for n in range(last, len(lines)) if _ENDING.match(lines[n])), None)
    if ending is None:
        stubbed = _insert(path, before, len(lines), [*(gap if lines else []), *stub])
    else:
        stubbed = _insert(path, before, ending, [*stub, *gap])
    after = replace_symbol(path, stubbed, name, code)
    return after if language is PYTHON or stub[0].startswith("export") else _exported(after, bare)


def _with_method(path: str, before: bytes, symbols: list[Symbol], owner: str, name: str) -> bytes:
    home = next((symbol for symbol in symbols if symbol.name == owner), None)
    if home is None:
        raise EditError(f"{path} has no class `{owner}` to add `{name}` to.")
    body = Document.read(path, before).lines[home.body_line : home.end_line]
    margin = next((indent_of(line) for line in body if line.strip()), "    ")
    if language_of(path) is PYTHON:
        stub = ["", f"{margin}def {name}(self):", f"{margin}{margin}pass"]
        return _insert(path, before, home.end_line, stub)
    return _insert(path, before, home.end_line - 1, ["", f"{margin}{name}() {{", f"{margin}}}"])


def _insert(path: str, before: bytes, after_line: int, lines: list[str]) -> bytes:
    return replace_lines(path, before, after_line + 1, after_line, "\n".join(lines) + "\n")


def _exported(content: bytes, name: str) -> bytes:
    def listed(match: re.Match[bytes]) -> bytes:
        if re.search(rb"\b%s\b" % re.escape(name.encode()), match[2]):
            return match[0]
        spacing = re.match(rb"\s*", match[2])
        comma = b"," + ((spacing and spacing[0]) or b" ") if match[2].strip() else b""
        return b"%s{%s%s%s%s}" % (match[1], match[2], comma, name.encode(), match[3])

    return _EXPORT_LIST.sub(listed, content, count=1)

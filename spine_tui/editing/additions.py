"""Add a definition to a file: an empty one goes where it belongs, and is then replaced."""

import re

from spine_tui.editing.document import EditError
from spine_tui.editing.lexical import indent_of
from spine_tui.editing.regions import replace_lines, replace_symbol
from spine_tui.languages.language import language_of
from spine_tui.languages.symbols import Symbol, find_symbols
from spine_tui.workspace.lines import split_lines


def add_symbol(path: str, before: bytes, name: str, code: str) -> bytes:
    language, lines, symbols = language_of(path), split_lines(before), find_symbols(path, before)
    owner, _, bare = name.rpartition(".")

    def inserted(after_line: int, new: list[str]) -> bytes:
        return replace_lines(path, before, after_line + 1, after_line, "\n".join(new) + "\n")

    if any(symbol.name == name for symbol in symbols):
        return replace_symbol(path, before, name, code)
    is_class = re.search(rf"^\s*(\w+\s+)*class\s+{re.escape(bare)}\b", code, re.MULTILINE)
    kind = "method" if owner else "class" if is_class else "function"
    if language is None or kind not in language.stubs:
        return inserted(len(lines), ["", code] if lines else [code])
    if owner:
        end, outer, step = _place_for_method(path, lines, symbols, owner, bare)
        stub = (language.stubs[kind] % bare).replace("    ", step).split("\n")
        return replace_symbol(path, inserted(end, ["", *(outer + x for x in stub)]), name, code)
    stub = [language.stubs[kind] % bare]
    gap = [""] * language.blank_lines
    last = max(
        (symbol.end_line for symbol in symbols if symbol.kind == "class" or not symbol.owner),
        default=0,
    )
    rows = range(last, len(lines))
    ending = next((row for row in rows if re.match(language.ending, lines[row])), None)
    if ending is None:
        stubbed = inserted(len(lines), gap * bool(lines) + stub)
    else:
        stubbed = inserted(ending, stub + gap)
    return replace_symbol(path, language.exported(stubbed, bare), name, code)


def _place_for_method(
    path: str, lines: list[str], symbols: list[Symbol], owner: str, bare: str
) -> tuple[int, str, str]:
    """The line that it follows, its margin, and one level of indentation."""
    home = next((symbol for symbol in symbols if symbol.name == owner), None)
    if home is None:
        raise EditError(f"{path} has no class `{owner}` to add `{bare}` to.")
    end, outer = home.end_line - (not home.language.indented), indent_of(lines[home.body_line - 1])
    inside = (indent_of(x) for x in lines[home.body_line : end] if x.strip() and x[0].isspace())
    step = next(inside, "").removeprefix(outer) or "    "
    fellow = next((s for s in symbols if s.owner == owner and s.kind == "method"), None)
    if fellow and not home.start_line <= fellow.start_line <= home.end_line:  # in Rust's `impl`
        end = fellow.end_line
    return end, outer + step, step

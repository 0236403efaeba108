"""Add a definition to a file: an empty one goes where it belongs, and is then replaced."""

import re

from spine_tui.editing.document import EditError
from spine_tui.editing.lexical import indent_of
from spine_tui.editing.regions import replace_lines, replace_symbol
from spine_tui.languages.language import language_of
from spine_tui.languages.symbols import find_symbols
from spine_tui.workspace.lines import split_lines


def add_symbol(path: str, before: bytes, name: str, code: str) -> bytes:
    language, lines, symbols = language_of(path), split_lines(before), find_symbols(path, before)
    owner, _, bare = name.rpartition(".")

    def inserted(after_line: int, new: list[str]) -> bytes:
        return replace_lines(path, before, after_line + 1, after_line, "\n".join(new) + "\n")

    if any(symbol.name == name for symbol in symbols):
        return replace_symbol(path, before, name, code)
    if language is None or not language.stubs:
        return inserted(len(lines), ["", code] if lines else [code])
    if owner:
        home = next((symbol for symbol in symbols if symbol.name == owner), None)
        if home is None:
            raise EditError(f"{path} has no class `{owner}` to add `{bare}` to.")
        end, outer = home.end_line - (not language.indented), indent_of(lines[home.body_line - 1])
        margin = next((indent_of(x) for x in lines[home.body_line : end] if x.strip()), "")
        step = margin.removeprefix(outer) or "    "
        stub = (language.stubs["method"] % bare).replace("    ", step).split("\n")
        return replace_symbol(
            path, inserted(end, ["", *(outer + step + x for x in stub)]), name, code
        )
    is_class = re.search(rf"^\s*(export\s+)?class\s+{re.escape(bare)}\b", code, re.MULTILINE)
    stub = [language.stubs["class" if is_class else "function"] % bare]
    gap = [""] * language.blank_lines
    rows = range(symbols[-1].end_line if symbols else 0, len(lines))
    ending = next((row for row in rows if re.match(language.ending, lines[row])), None)
    if ending is None:
        stubbed = inserted(len(lines), gap * bool(lines) + stub)
    else:
        stubbed = inserted(ending, stub + gap)
    return replace_symbol(path, language.exported(stubbed, bare), name, code)

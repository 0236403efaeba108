"""The code that a model is asked to rewrite, with whatever states its intent."""

import re
import textwrap
from dataclasses import dataclass

from spine_tui.editing.search_replace import EditError
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import PYTHON, language_of
from spine_tui.languages.symbols import Symbol, docstring_of, find_symbols, is_stub, text_of
from spine_tui.workspace.lines import split_lines

_FEW_SYMBOLS = 3  # in such a file, the module's text is about each of them


@dataclass(frozen=True)
class Excerpt:
    target: Target
    code: str
    noun: str  # function, method, class, code or text
    opening: str = ""  # the signature and docstring, if the body starts on a line of its own
    description: str = ""  # from outside the code
    symbol: Symbol | None = None

    @property
    def first_line(self) -> int:
        return self.symbol.start_line if self.symbol else self.target.start_line

    @property
    def is_new(self) -> bool:
        return bool(self.target.symbol) and self.symbol is None

    @property
    def is_unwritten(self) -> bool:
        return self.is_new or bool(self.symbol and is_stub(self.symbol))


def excerpt(target: Target, content: bytes) -> Excerpt:
    lines = split_lines(content)
    if not target.symbol:
        code = "\n".join(lines[target.start_line - 1 : target.end_line or None])
        return Excerpt(target, code, "code" if language_of(target.path) else "text")
    symbols = find_symbols(target.path, content)
    named = [symbol for symbol in symbols if symbol.name == target.symbol]
    if not named and target.new:
        name = target.symbol.rpartition(".")[2]
        noun = "method" if "." in target.symbol else "function"
        return Excerpt(target, "", "class" if _is_class_name(target.path, name) else noun)
    if not named:
        raise EditError(f"{target.path} no longer defines {target.symbol}.")
    symbol = max(named, key=lambda found: found.end_line - found.start_line)
    own = textwrap.dedent("\n".join(lines[symbol.start_line - 1 : symbol.end_line])).split("\n")
    docstring = docstring_of(symbol.definition)
    opening_end = docstring.end_point[0] + 1 if docstring else symbol.body_line
    opening = own[: opening_end - symbol.start_line + 1] if opening_end < symbol.end_line else []
    return Excerpt(
        target,
        "\n".join(own),
        symbol.kind,
        "\n".join(opening),
        "" if docstring else symbol.doc or _nearby_text(target.path, symbol, len(symbols)),
        symbol,
    )


def _is_class_name(path: str, name: str) -> bool:
    return name[0].isupper() and not path.endswith(".go")


def _nearby_text(path: str, symbol: Symbol, symbol_count: int) -> str:
    """Bare strings beside a Python function, or anywhere in a file that holds little else."""
    parent = symbol.whole.parent
    if language_of(path) is not PYTHON or parent is None:
        return ""
    beside = [symbol.whole.next_named_sibling]
    nodes = parent.named_children if symbol_count <= _FEW_SYMBOLS else beside
    strings = [
        text_of(node.children[0]).strip("\"'")
        for node in nodes
        if node and node.type == "expression_statement" and node.children[0].type == "string"
    ]
    text = "\n".join(textwrap.dedent(string).strip() for string in strings)
    return re.sub(r"\n\s*\n", "\n", text.replace("\r\n", "\n"))

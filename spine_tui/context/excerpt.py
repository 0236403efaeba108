"""The code that a model is asked to rewrite, with whatever states its intent."""

import re
from dataclasses import dataclass
from itertools import takewhile

from spine_tui.context.packs import source_of
from spine_tui.editing.search_replace import EditError
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import language_of
from spine_tui.languages.symbols import Symbol, find_symbols, unquoted
from spine_tui.workspace.lines import split_lines

_COMMENT = re.compile(r"\s*(#[ :]|//|/\*|\* |\*/)")
_DEFINITION = re.compile(r"[ \t]+(?:[\w.$]+ ?[=:] ?)?(?:async )?(?:function|def|fn)\b(?: [\w$]+)?")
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
    def inner_heading(self) -> str:
        """Of lines that begin with an inner function: up to its parameters."""
        found = None if self.symbol or self.noun != "code" else _DEFINITION.match(self.code)
        return found[0] if found else ""

    @property
    def is_new(self) -> bool:
        return bool(self.target.symbol) and self.symbol is None

    @property
    def is_unwritten(self) -> bool:
        return self.is_new or bool(self.symbol and self.symbol.is_stub)


def excerpt(target: Target, content: bytes) -> Excerpt:
    lines, language = split_lines(content), language_of(target.path)
    if not target.symbol:
        code = "\n".join(lines[target.start_line - 1 : target.end_line or None])
        about = _surroundings(target, lines, content) if language and target.end_line else ""
        return Excerpt(target, code, "code" if language else "text", description=about)
    symbols = find_symbols(target.path, content)
    named = [symbol for symbol in symbols if symbol.name == target.symbol]
    if not named and target.new:
        owner, _, name = target.symbol.rpartition(".")
        is_class = name[0].isupper() and not (language and language.capitalises_functions)
        return Excerpt(target, "", "class" if is_class else "method" if owner else "function")
    if not named:
        raise EditError(f"{target.path} no longer defines {target.symbol}.")
    symbol = max(named, key=lambda found: found.end_line - found.start_line)
    own, docstring = source_of(lines, symbol).split("\n"), symbol.docstring
    opening_end = docstring.end_point[0] + 1 if docstring else symbol.body_line
    opening = own[: opening_end - symbol.start_line + 1] if opening_end < symbol.end_line else []
    description = "" if docstring else symbol.doc or _nearby_text(symbol, len(symbols))
    return Excerpt(target, "\n".join(own), symbol.kind, "\n".join(opening), description, symbol)


def _surroundings(target: Target, lines: list[str], content: bytes) -> str:
    """For a range of lines: what it is a part of, and the comment above it."""
    symbols = find_symbols(target.path, content)
    around = [s for s in symbols if s.start_line < target.start_line <= s.end_line]
    above = takewhile(_COMMENT.match, reversed(lines[: target.start_line - 1]))
    within = [f"The code is a part of `{' '.join(s.header.split())}`" for s in around[-1:]]
    return "\n".join([*within, *map(str.strip, reversed([*above]))])


def _nearby_text(symbol: Symbol, symbol_count: int) -> str:
    """Bare strings beside a function, or anywhere in a file that holds little else."""
    parent, beside = symbol.whole.parent, [symbol.whole.next_named_sibling]
    nodes = parent.named_children if parent and symbol_count <= _FEW_SYMBOLS else beside
    strings = (unquoted(node) for node in nodes if node and node in symbol.marks["docstring"])
    return re.sub(r"\n\s*\n", "\n", "\n".join(strings))

"""The imports, constants and helpers in a reply that its new definition needs."""

import re
import symtable
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from spine_tui.editing.document import Document
from spine_tui.editing.imports import Import, imports_in, is_import
from spine_tui.editing.lexical import WORD, indent_of
from spine_tui.editing.transplant import source_lines, transplant
from spine_tui.languages.language import PYTHON, Language
from spine_tui.languages.symbols import (
    Symbol,
    comments_above,
    identifiers,
    text_of,
)

_MEMBER = re.compile(r"\b(?:self|cls|this|Self|static)(?:\.|->|::)(\w+)")
_CONSTANT = re.compile(r"(?:const|static|#define)\s+(?:\w+ +)*?([A-Z][A-Z\d_]+)\b")
_VARIABLE = re.compile(r"(\w+) *(?::[^=\n]+)?=(?!=)")
_PREAMBLE = (
    "package_clause",
    "package_declaration",
    "php_tag",
    "hash_bang_line",
    "namespace_definition",
    "declare_statement",
    "inner_attribute_item",
    "preproc_call",
)


class Insertion(NamedTuple):
    row: int  # the index of the line that these go above
    lines: list[str]


def companions(
    document: Document,
    language: Language,
    symbols: list[Symbol],
    target: Symbol,
    reply: list[Symbol],
    new: Symbol,
) -> list[Insertion]:
    """What to insert above the target. Whatever the file already has stays as it is."""
    root, reply_root = _ancestors(target.whole)[-1], _ancestors(new.whole)[-1]
    bound = _bound_names(root, symbols, language)
    needs = _Needs(language, target, new, bound, {symbol.name for symbol in symbols})
    needs.gather(reply, reply_root)

    outermost = _ancestors(target.whole)[-2]
    top = _row_above(outermost, target.source)
    gap = ["", ""] if language is PYTHON else [""]
    insertions = []
    if statements := needs.imports(reply_root):
        insertions.append(_import_insertion(root, top, statements, document, gap))
    if needs.constants:
        constants = sorted(needs.constants, key=lambda node: node.start_byte)
        lines = [line for node in constants for line in text_of(node).rstrip().split("\n")]
        insertions.append(Insertion(top, lines + gap))
    for helper in sorted(needs.helpers, key=lambda symbol: symbol.start_line):
        beside = needs.goes_beside(helper)
        indent = indent_of(document.lines[target.start_line - 1]) if beside else ""
        row = _row_above(target.first, target.source) if beside else top
        lines = transplant(helper, target, document, indent)
        if helper.definition.type.endswith("specifier"):
            lines[-1] += ";"
        insertions.append(Insertion(row, lines + ([""] if indent else gap)))
    return insertions


class _Needs:
    """Follows references outward from the new definition."""

    def __init__(
        self, language: Language, target: Symbol, new: Symbol, bound: set[str], defined: set[str]
    ) -> None:
        self._language, self._target, self._new = language, target, new
        self._bound, self._defined = bound, defined
        self._members = set(_MEMBER.findall(new.source.decode()))
        self._names: set[str] = set()
        self._words: set[str] = set()
        self.helpers: list[Symbol] = []
        self.constants: list[Node] = []

    def gather(self, reply: list[Symbol], reply_root: Node) -> None:
        helpers = {symbol.bare_name: symbol for symbol in reply if self._is_new_helper(symbol)}
        constants = dict(self._new_constants(reply_root))
        pending = [(self._new.whole, "\n".join(source_lines(self._new)))]
        while pending:
            node, code = pending.pop()
            words = {text_of(found) for found in identifiers(node)}
            names = _global_names(code) if self._language is PYTHON else words
            self._words |= words
            self._names |= names
            for word in words & helpers.keys():
                if word in names or self._is_member(helpers[word]):
                    self.helpers.append(helper := helpers.pop(word))
                    pending.append((helper.whole, "\n".join(source_lines(helper))))
            for name in names & constants.keys():
                self.constants.append(constant := constants.pop(name))
                pending.append((constant, text_of(constant)))

    def imports(self, reply_root: Node) -> list[str]:
        nodes = filter(is_import, reply_root.named_children)
        offered = [found for node in nodes for found in imports_in(node, self._language.fence)]
        return list(
            {found.name: found.statement for found in offered if self._lacks(found)}.values()
        )

    def goes_beside(self, helper: Symbol) -> bool:
        return (
            self._is_member(helper) or _scope(self._target) == "" or self._target.kind != "method"
        )

    def _lacks(self, offered: Import) -> bool:
        if offered.name in self._bound:
            return False
        if offered.name.startswith("<"):
            # A header does not say what it declares, so any name new to the file may be its.
            known = WORD.findall(self._target.source.decode(errors="replace"))
            return bool(self._words.difference(known))
        first, *rest = offered.name.split(".")
        return first in self._names and self._words.issuperset(rest)

    def _is_member(self, helper: Symbol) -> bool:
        """A reply that gives a method without its class may give its fellows that way too."""
        implied = helper.bare_name in self._members or self._language.fence == "java"
        fellow = _scope(helper) == _scope(self._new) and self._target.kind == "method"
        return fellow and (bool(_scope(helper)) or implied)

    def _is_new_helper(self, helper: Symbol) -> bool:
        if helper.bare_name == self._new.bare_name or helper.name == _scope(self._new):
            return False
        beside = ".".join(filter(None, (_scope(self._target), helper.bare_name)))
        if self._is_member(helper):
            return beside not in self._defined
        taken = helper.name in self._bound or (
            self._target.kind != "method" and beside in self._defined
        )
        return not _scope(helper) and not taken

    def _new_constants(self, reply_root: Node) -> Iterator[tuple[str, Node]]:
        # Only for Python do we know which names are local, so elsewhere only capitals count.
        pattern = _VARIABLE if self._language is PYTHON else _CONSTANT
        for node in reversed(reply_root.named_children):
            found = pattern.match(text_of(node))
            if found and found[1] not in self._bound and not is_import(node):
                yield found[1], node


def _scope(symbol: Symbol) -> str:
    return symbol.name.rpartition(".")[0]


def _ancestors(node: Node) -> list[Node]:
    chain = [node]
    while parent := chain[-1].parent:
        chain.append(parent)
    return chain


def _global_names(code: str) -> set[str]:
    """The names that a Python definition takes from its module."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable("if 1:\n" * code[0].isspace() + code, "<edit>", "exec")]
    except (SyntaxError, RecursionError, MemoryError):
        return set(WORD.findall(code))
    names = set()
    while tables:
        table = tables.pop()
        tables += table.get_children()
        names |= {x.get_name() for x in table.get_symbols() if x.is_global() and x.is_referenced()}
    return names


def _bound_names(root: Node, symbols: list[Symbol], language: Language) -> set[str]:
    """What the file imports, defines or mentions outside its definitions."""
    names = {symbol.name for symbol in symbols}
    definitions = {symbol.whole for symbol in symbols}
    pending = list(root.named_children)
    while pending:
        node = pending.pop()
        if is_import(node):
            for found in imports_in(node, language.fence):
                names |= {found.name, found.name.partition(".")[0]}
        elif node.type == "identifier":
            names.add(text_of(node))
        elif node not in definitions:
            pending += node.named_children
    return names


def _row_above(node: Node, source: bytes) -> int:
    """The first row of a statement, counting the attributes and comments that lead it."""
    while (above := node.prev_named_sibling) and above.type == "attribute_item":
        node = above
    comments = [
        x for x in comments_above(node, source) if not re.match("#!|#.*coding[:=]", text_of(x))
    ]
    return (comments[0] if comments else node).start_point[0]


def _import_insertion(
    root: Node, top: int, statements: list[str], document: Document, gap: list[str]
) -> Insertion:
    """After the file's leading imports, or else after whatever has to come first."""
    row, follows_import = None, False
    for node in root.named_children:
        end = node.end_point[0] + bool(node.end_point[1])
        directive = node.type == "expression_statement" and node.children[0].type == "string"
        if end > top:
            break
        if is_import(node) or directive or node.type in _PREAMBLE:
            row, follows_import = end, is_import(node)
        elif not node.type.endswith("comment"):
            top = _row_above(node, document.data)
            break
    if row is None:
        return Insertion(top, statements + gap)
    return Insertion(row, statements if follows_import else ["", *statements])

"""The imports, constants and helpers in a reply that its new definition needs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from spine_tui.editing.document import Document
from spine_tui.editing.lexical import WORD, indent_of
from spine_tui.editing.reindenting import reindented
from spine_tui.languages.language import Import
from spine_tui.languages.nodes import comments_above, is_comment, last_line, text_of
from spine_tui.languages.symbols import Symbol, first_decorator

_MEMBER = re.compile(r"\b(?:self|cls|this|Self|static)(?:\.|->|::)(\w+)")


class Insertion(NamedTuple):
    row: int  # the index of the line that these go above
    lines: list[str]


class Dependencies:
    """Follows references outward from the new definition. What the file has stays as it is."""

    def __init__(self, target: Symbol, symbols: list[Symbol], new: Symbol, reply: list[Symbol]):
        self._language, self._target, self._new = target.language, target, new
        self._defined = {symbol.name for symbol in symbols}
        self._bound = self._defined.union(self._mentioned_outside(symbols))
        self._members = set(_MEMBER.findall(new.source.decode()))
        self._gap = [""] * self._language.blank_lines
        self._names: set[str] = set()
        self._words: set[str] = set()
        self._helpers: list[Symbol] = []
        self._constants: list[Node] = []
        self._gather(reply)

    def insertions(self, document: Document) -> Iterator[Insertion]:
        """All are above the target."""
        target = self._target
        top = self._row_above(_ancestors(target)[-2])
        nodes = (node for node in _top_level(self._new) if node in self._new.marks["import"])
        offered = (found for node in nodes for found in self._language.imports_in(node))
        if wanted := {found.name: found.statement for found in offered if self._lacks(found)}:
            yield self._place_imports([*wanted.values()], top)
        if constants := sorted(self._constants, key=lambda node: node.start_byte):
            lines = [line for node in constants for line in text_of(node).rstrip().split("\n")]
            yield Insertion(top, lines + self._gap)
        for helper in sorted(self._helpers, key=lambda symbol: symbol.start_line):
            beside = self._is_member(helper) or target.kind != "method"
            indent = indent_of(document.lines[target.start_line - 1]) if beside else ""
            lines = reindented(helper, target, document, indent)
            lines[-1] += ";" * helper.source.startswith(b";", helper.whole.end_byte)
            row = self._row_above(target.first) if beside else top
            yield Insertion(row, lines + ([""] if indent else self._gap))

    def _gather(self, reply: list[Symbol]) -> None:
        helpers = {symbol.bare_name: symbol for symbol in reply if self._is_new_helper(symbol)}
        constants = {
            found[1]: node
            for node in reversed(_top_level(self._new))
            if (found := re.match(self._language.constant, text_of(node)))
            and found[1] not in self._bound
            and node not in self._new.marks["import"]
        }
        pending = [(self._new.whole, "\n".join(self._new.lines))]
        for node, code in pending:
            words = {text_of(found) for found in self._language.identifiers(node)}
            names = words if (known := self._language.global_names(code)) is None else known
            self._words |= words
            self._names |= names
            for word in words & helpers.keys():
                if word in names or self._is_member(helpers[word]):
                    self._helpers.append(helper := helpers.pop(word))
                    pending.append((helper.whole, "\n".join(helper.lines)))
            for name in names & constants.keys():
                self._constants.append(constant := constants.pop(name))
                pending.append((constant, text_of(constant)))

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
        implied = helper.bare_name in self._members or self._language.implicit_self
        fellow = helper.owner == self._new.owner and self._target.kind == "method"
        return fellow and (bool(helper.owner) or implied)

    def _is_new_helper(self, helper: Symbol) -> bool:
        if helper.bare_name == self._new.bare_name or helper.name == self._new.owner:
            return False
        is_beside = ".".join(filter(None, (self._target.owner, helper.bare_name))) in self._defined
        if self._is_member(helper):
            return not is_beside
        taken = helper.name in self._bound or (self._target.kind != "method" and is_beside)
        return not helper.owner and not taken

    def _mentioned_outside(self, symbols: list[Symbol]) -> Iterator[str]:
        """What the file imports or names outside its definitions."""
        definitions, pending = {symbol.whole for symbol in symbols}, [*_top_level(self._target)]
        for node in pending:
            if node in self._target.marks["import"]:
                for found in self._language.imports_in(node):
                    yield from (found.name, found.name.partition(".")[0])
            elif node.type in self._language.identifier_types:
                yield text_of(node)
            elif node not in definitions:
                pending += node.named_children

    def _row_above(self, node: Node) -> int:
        """The first row of a statement, counting the attributes and comments that lead it."""
        node = first_decorator(node, marks := self._target.marks)
        comments = (
            x for x in comments_above(node, self._target.source) if x not in marks["preamble"]
        )
        movable = (x for x in comments if not re.match("#!|#.*coding[:=]", text_of(x)))
        return next(movable, node).start_point[0]

    def _place_imports(self, statements: list[str], top: int) -> Insertion:
        """After the file's leading imports, or else after whatever has to come first."""
        marks, last = self._target.marks, None
        for node in _top_level(self._target):
            if last_line(node) > top:
                break
            if node in marks["import"] or node in marks["preamble"]:
                last = node
            elif not is_comment(node):
                top = self._row_above(node)
                break
        if last is None:
            return Insertion(top, statements + self._gap)
        return Insertion(last_line(last), [""] * (last not in marks["import"]) + statements)


def _ancestors(symbol: Symbol) -> list[Node]:
    chain = [symbol.whole]
    while parent := chain[-1].parent:
        chain.append(parent)
    return chain


def _top_level(symbol: Symbol) -> list[Node]:
    return _ancestors(symbol)[-1].named_children

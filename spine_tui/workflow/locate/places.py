"""Cuts code into the places that can be suspects: functions, and the data round them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby
from pathlib import PurePosixPath

from tree_sitter import Node

from spine_tui.events.artifacts import Target
from spine_tui.languages.inline import inline_regions
from spine_tui.languages.language import Language, is_test_path, language_of
from spine_tui.languages.nodes import descendants, is_comment, last_line, text_of
from spine_tui.languages.sources import MAX_FILE_BYTES, Sources
from spine_tui.languages.symbols import Symbol

_LONG_LINES = 60  # the functions inside a longer one are places of their own
_INNER_LINES = 3
_SHORT_LINES = 16
_PART_BYTES = 1500
_MAX_DEPTH = 40
_MAX_NEIGHBOURS = 20
_BRANCH = re.compile(  # a node's type
    r"(if|elif|elsif|else_if|unless|for|foreach|enhanced_for|while|do|except|catch|rescue|when"
    r"|conditional|ternary|case|switch_(case|label)|expression_case|match_arm)(_|$)"
)
_NAME_FIELDS = ("name", "left", "declarator", "key", "property")


@dataclass(frozen=True, eq=False)
class Place:
    target: Target
    lines: range
    names: tuple[str, ...] = ()  # by which other code uses it; its own first
    is_data: bool = False  # it is set when its module loads, so coverage says nothing of it
    nodes: Sequence[Node] = field(default=(), repr=False)
    docstrings: Collection[Node] = field(default=(), repr=False)

    @property
    def name(self) -> str:
        return self.target.symbol or "".join(self.names[:1]) or self.target.label

    @cached_property
    def text(self) -> str:
        return "\n".join(map(text_of, self.nodes))

    @cached_property
    def choices(self) -> float:
        """Its branches; for data, about half of its entries and of a pattern's operators."""
        if self.is_data:
            return sum(map(self.text.count, ",|*+?[^-%\\")) / 2
        inside = (each for node in self.nodes for each in descendants(node))
        return sum(bool(_BRANCH.match(node.type)) for node in inside)

    @cached_property
    def reads(self) -> dict[str, list[int]]:
        """The names that it uses, with their lines."""
        found: dict[str, list[int]] = {}
        language = language_of(self.target.path)
        for leaf in (n for node in self.nodes if language for n in language.identifiers(node)):
            if leaf.parent and leaf.parent.type != "type":  # an annotation decides no value
                found.setdefault(text_of(leaf), []).append(leaf.start_point[0] + 1)
        return {name: at for name, at in found.items() if len(at) > (name in self.names[:1])}


def parts_of(place: Place) -> list[Place]:
    """Runs of whole statements or entries, each short enough for a small model to rewrite."""
    runs: list[list[Node]] = [[]]
    pending = [*reversed(place.nodes)]
    while pending:
        node = pending.pop()
        if node.end_byte - node.start_byte > _PART_BYTES:
            pending += node.named_children[::-1]
        elif node not in place.docstrings and _has_its_lines(node):
            run = runs[-1]
            first = run[0] if run else node
            if node.parent != first.parent or node.end_byte > first.start_byte + _PART_BYTES:
                runs.append(run := [])
            run.append(node)
    parts = (_place(place.target.path, run) for run in runs if not all(map(is_comment, run)))
    return [*parts]


class Places:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.of = cache(self._of)
        self.named = cache(self._named)
        self.neighbours = cache(self._neighbours)
        self.around = cache(self._around)
        self._test_regions = cache(self._find_test_regions)
        self._by_line = cache(lambda path: {n: p for p in self.of(path)[::-1] for n in p.lines})

    def at(self, path: str, line: int) -> Place | None:
        return self._by_line(path).get(line)

    def is_in_a_test_region(self, path: str, line: int) -> bool:
        return any(line in lines for lines in self._test_regions(path))

    def of_target(self, target: Target) -> Place | None:
        return next((place for place in self.of(target.path) if place.target == target), None)

    def used_by(self, place: Place) -> list[Place]:
        used = (each for name in place.reads for each in self.named(name, place.target.path))
        return [each for each in dict.fromkeys(used) if each is not place]

    def within(self, path: str, symbol: Symbol) -> list[Place]:
        return [p for p in self.of(path) if symbol.start_line <= p.lines[-1] <= symbol.end_line]

    def _of(self, path: str) -> list[Place]:
        language, content = language_of(path), self._sources.content(path)
        if language is None or len(content) > MAX_FILE_BYTES:
            return []
        return [*_File(path, language, content, self._sources.symbols(path)).places()]

    def _find_test_regions(self, path: str) -> list[range]:
        language, content = language_of(path), self._sources.content(path)
        if language is None or len(content) > MAX_FILE_BYTES:
            return []
        return [_lines_of([node]) for node in inline_regions(language, language.parse(content))]

    def _around(self, path: str, line: int) -> Place:
        """Also for a line that is in no place, such as an import."""
        language, lines = language_of(path), range(line, line + 1)
        if place := self.at(path, line):
            return place
        for node in language.parse(self._sources.content(path)).children if language else ():
            if line in _lines_of([node]) and _height(node) <= _SHORT_LINES:
                lines = _lines_of([node])
        return Place(Target(path=path, start_line=lines[0], end_line=lines[-1]), lines)

    def _named(self, name: str, seen_from: str) -> list[Place]:
        """The functions and data that a name may mean in a file. A class is neither."""
        if own := [place for place in self.of(seen_from) if name in place.names]:
            return own
        defined = self._sources.definitions(name, seen_from)
        functions = [p for path, s in defined if s.kind != "class" for p in self.within(path, s)]
        near = (path for path in self.neighbours(seen_from) if name in self._sources.words(path))
        return functions or [p for path in near for p in self.of(path) if name in p.names]

    def _neighbours(self, origin: str) -> list[str]:
        """What it may import: the files that it names, then those in its own or a named folder."""
        words, folder = self._sources.words(origin), PurePosixPath(origin).parent
        named, beside = list[str](), list[str]()
        for path in self._sources.code_paths:
            file = PurePosixPath(path)
            module = file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem
            if module in words or file.parent == folder or file.parent.name in words:
                (named if module in words else beside).append(path)
        others = (path for path in named + beside if path != origin and not is_test_path(path))
        return [*others][:_MAX_NEIGHBOURS]


class _File:
    def __init__(self, path: str, language: Language, content: bytes, symbols: list[Symbol]):
        self._path, self._language = path, language
        self._root = symbols[0].whole if symbols else language.parse(content)
        while self._root.parent:
            self._root = self._root.parent
        self._marks = symbols[0].marks if symbols else language.marks(self._root)
        self._symbols = {symbol.whole: symbol for symbol in symbols if symbol.kind != "class"}
        self._overloads = Counter(symbol.name for symbol in symbols)
        self._holders = {above for whole in self._symbols for above in _ancestors(whole)}
        self._empty = {s.whole for s in symbols if s.kind == "class" and _is_empty(s)}

    def places(self) -> Iterator[Place]:
        pending = self._root.named_children[::-1]
        while pending:
            node = pending.pop()
            if symbol := self._symbols.get(node):
                # A name cannot say which overload is meant, but its lines can.
                name = symbol.name if self._overloads[symbol.name] == 1 else ""
                nodes = [*dict.fromkeys([symbol.first, node])]
                yield from self._function(nodes, symbol.definition, (symbol.bare_name,), name)
            elif node in self._holders:
                pending += node.named_children[::-1]
            elif self._is_code(node) and node not in self._empty and _has_its_lines(node):
                if function := self._function_in(node):
                    yield from self._function([node], function, self._defined_by(node, function))
                elif node.type == "if_statement" and re.match(self._language.ending, text_of(node)):
                    yield self._place([node], ())  # a script's main part
                else:
                    yield self._place([node], self._defined_by(node), is_data=True)

    def _function(
        self,
        nodes: list[Node],
        function: Node,
        names: tuple[str, ...],
        symbol: str = "",
        depth: int = 0,
    ) -> Iterator[Place]:
        body = function.child_by_field_name("body")
        is_long = _height(function) > _LONG_LINES and depth < _MAX_DEPTH
        statements = [*filter(self._is_code, body.named_children)] if body and is_long else []
        inner = {statement: self._function_in(statement) for statement in statements}
        if not any(inner.values()):
            yield self._place(nodes, names, symbol)
            return
        for nested, group in groupby(statements, inner.get):
            run = [*group]
            if nested:
                own = (*self._defined_by(run[0], nested), *names)
                yield from self._function(run, nested, own, depth=depth + 1)
            else:
                yield self._place(run, names)

    def _place(
        self, nodes: list[Node], names: tuple[str, ...], symbol: str = "", *, is_data: bool = False
    ) -> Place:
        place = _place(self._path, nodes)
        target = Target(path=self._path, symbol=symbol) if symbol else place.target
        return Place(target, place.lines, names, is_data, nodes, self._marks["docstring"])

    def _function_in(self, statement: Node) -> Node | None:
        """The one that makes up most of it."""
        node: Node | None = statement
        while node and _height(node) >= max(_INNER_LINES, _height(statement) * 2 / 3):
            if node in self._marks["function"]:
                return node
            node = max(node.named_children, key=_height, default=None)
        return None

    def _is_code(self, node: Node) -> bool:
        others = ("import", "preamble", "docstring", "decorator")
        return not (is_comment(node) or any(node in self._marks[mark] for mark in others))

    def _defined_by(self, statement: Node, function: Node | None = None) -> tuple[str, ...]:
        """What it declares or assigns to; else its first name, as in `TABLE.update(...)`."""
        binder = next(filter(_name_in, descendants(statement)), None)
        body = function and function.child_by_field_name("body")
        if body and not (binder and binder.start_byte < body.start_byte):
            return ()
        if binder is None or binder.start_point[0] > statement.start_point[0] + 1:
            return tuple(map(text_of, self._language.identifiers(statement)[:1]))
        beside = binder.parent.named_children if binder.parent and binder != statement else [binder]
        found = []
        for node in (node for node in beside if node.type == binder.type):
            while inner := _name_in(node):
                node = inner
            found += self._language.identifiers(node)[:1]
        return tuple(map(text_of, found))


def _place(path: str, nodes: list[Node]) -> Place:
    lines = _lines_of(nodes)
    return Place(Target(path=path, start_line=lines[0], end_line=lines[-1]), lines, nodes=nodes)


def _has_its_lines(node: Node) -> bool:
    """Unlike the parts of a heading, which share theirs."""
    before, after = node, node.next_named_sibling
    while before.parent and not before.prev_sibling:
        before = before.parent
    follows = before.prev_sibling and last_line(before.prev_sibling) > node.start_point[0]
    leads = after and not is_comment(after) and after.start_point[0] < last_line(node)
    return not (follows or leads)


def _is_empty(symbol: Symbol) -> bool:
    statements = (text_of(node) for node in symbol.statements if node != symbol.docstring)
    return symbol.body is not None and {*statements} <= {"pass", "..."}


def _name_in(node: Node) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)


def _lines_of(nodes: Sequence[Node]) -> range:
    first = nodes[0].start_point[0] + 1
    return range(first, max(first, last_line(nodes[-1])) + 1)


def _height(node: Node) -> int:
    return last_line(node) - node.start_point[0]


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)

"""The tests that a file declares, and which of a runner's ids are theirs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tree_sitter import Node

from spine_tui.languages.assertions import Strength, strength_of, strength_of_examples
from spine_tui.languages.inline import doctests, inline_regions
from spine_tui.languages.language import Language, language_of
from spine_tui.languages.nodes import text_of, tokens
from spine_tui.languages.symbols import Symbol, find_symbols

_GROUP = re.compile(r"(\w+\.)?x?(describe|suite|context)\b")
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|#\{[^}]*\}|%[a-z#]|\$\w+")


@dataclass(frozen=True)
class Declared:
    """A test in the source. With no name, it is the rest of a test file."""

    path: str
    name: str
    groups: tuple[str, ...] = ()  # the classes, modules or suites around it
    tokens: tuple[str, ...] = field(default=(), repr=False)
    strength: Strength = field(default_factory=Strength)
    text: str = field(default="", repr=False, compare=False)
    is_example: bool = False

    @property
    def label(self) -> str:
        name = ".".join((*self.groups, self.name)) if self.name.isidentifier() else self.name
        name = f"the doctest of {name or 'the module'}" if self.is_example else name
        return f"{name} in {self.path}" if name else self.path

    def has_id(self, test_id: str) -> bool:
        file = re.split(r"::| > ", test_id)[0]
        if language_of(file) and file != test_id and not self.path.endswith(file):
            return False
        stem = PurePosixPath(self.path).stem
        if self.is_example and not self.name:
            return bool(re.search(rf"\b{re.escape(stem)}(\.\w+)?( -)?( #\d+)?$", test_id))
        if not self.name:
            return test_id.endswith(self.path)
        language = language_of(self.path)
        is_dotted = (
            language and language.ids_name_the_file and re.fullmatch(r"\w+(\.\w+)+", test_id)
        )
        if is_dotted and stem not in test_id.split(".") and stem != "__init__":
            return False
        name = ".*".join(map(re.escape, _PLACEHOLDER.split(self.name)))
        own = re.search(
            rf"(^|[.:#]| > | - |Scenario: ){name}($|[\[(/<]| #\d| [(\[]| - |::case)", test_id
        )
        return bool(own) and all(g in test_id for g in self.groups if not _PLACEHOLDER.search(g))


def declared_tests(path: str, source: bytes, *, whole_file: bool) -> list[Declared]:
    """In a source file, only those in its test regions."""
    if (language := language_of(path)) is None:
        words = tuple(source.decode(errors="replace").split())
        return [Declared(path, "", tokens=words)] if whole_file and source else []
    root, symbols = language.parse(source), find_symbols(path, source)
    regions = root.named_children if whole_file else [*inline_regions(language, root)]
    found = [*_functions(symbols), *_calls(language, root)]
    starts = [(r.start_byte, r.end_byte) for r in regions]
    found = [f for f in found if any(a <= f[2][-1].start_byte < b for a, b in starts)]
    tests = [
        Declared(
            path,
            name,
            groups,
            tuple(token for node in nodes for token in tokens(node)),
            strength_of(*nodes),
            "\n".join(map(text_of, nodes)),
        )
        for name, groups, nodes in found
    ]
    for owner, text in doctests(language, source, symbols).items():
        *groups, name = owner.split(".")
        words = tuple(re.findall(r"\w+|\S", text))
        tests += [Declared(path, name, (*groups,), words, strength_of_examples(text), text, True)]
    rest = [*_around(regions, [n for _, _, nodes in found for n in nodes], language, root)]
    if words := tuple(token for node in rest for token in tokens(node)):
        tests += [Declared(path, "", (), words, strength_of(*rest), "\n".join(map(text_of, rest)))]
    return tests


def tests_with_nodes(path: str, source: bytes) -> Iterator[tuple[Declared, list[Node]]]:
    """Of a test file. Each is given by its names alone."""
    if language := language_of(path):
        functions = _functions(find_symbols(path, source))
        for name, groups, nodes in [*functions, *_calls(language, language.parse(source))]:
            yield Declared(path, name, groups), nodes


_Found = Iterator[tuple[str, tuple[str, ...], list[Node]]]


def _functions(symbols: list[Symbol]) -> _Found:
    for symbol in symbols:
        title = symbol.language.test_title(symbol.header, symbol.name, symbol.definition)
        if title and symbol.kind != "class":
            nodes = [symbol.first]
            while nodes[-1] != symbol.whole and (following := nodes[-1].next_named_sibling):
                nodes.append(following)
            yield title[-1], title[:-1], nodes


def _calls(language: Language, root: Node) -> _Found:
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:
        node, groups = pending.pop()
        callee = node.child_by_field_name("function") or node.child_by_field_name("method")
        arguments = node.child_by_field_name("arguments") if callee else None
        first = next(iter(arguments.named_children), None) if arguments else None
        if first and "string" in first.type:
            title = re.sub(r"\\(.)", r"\1", text_of(first)[1:-1])
            takes_a_body = len(arguments.named_children) > 1 if arguments else False
            has_body = takes_a_body or node.child_by_field_name("block")
            if has_body and re.match(language.test_call, text_of(callee)):
                yield title, groups, [node]
                continue
            groups += (title,) * bool(_GROUP.match(text_of(callee)))
        pending += ((child, groups) for child in reversed(node.named_children))


def _around(nodes: list[Node], tests: list[Node], language: Language, root: Node) -> Iterator[Node]:
    """All but the tests and the imports, in the largest pieces."""
    holders = set[tuple[int, int]]()  # by position, since symbols have a tree of their own
    for test in tests:
        above = test.parent
        while above:
            holders.add(above.byte_range)
            above = above.parent
    marks, pending = language.marks(root), nodes[::-1]
    preamble = (node for node in marks["preamble"] if not node.child_by_field_name("body"))
    left_out = {node.byte_range for node in (*tests, *marks["import"], *preamble)}
    while pending:
        if (node := pending.pop()).byte_range in left_out:
            continue
        if node.byte_range in holders:
            pending += reversed(node.named_children)
        else:
            yield node

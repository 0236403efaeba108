"""What a language's folder may say about it, with the defaults; and which language a file is in."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, cached_property
from importlib import import_module, resources
from pathlib import PurePosixPath
from typing import ClassVar, NamedTuple

import tree_sitter
from tree_sitter import Node

from spine_tui.discovery import discover
from spine_tui.languages.new_tests import NewTest, Read
from spine_tui.languages.nodes import descendants, field_text, text_of

_MAX_DEPTH = 100  # of a node that a query can mark
# Where a package's own folders start: at the top, or in a monorepo's list of packages.
PACKAGE_TOP = r"^((packages|apps|libs|services|crates|modules|plugins|projects)/(@[^/]+/)?[^/]+/)?"
_DOCUMENTS = ".md .rst .txt .html .json .yaml .yml .toml .xml .proto"

Marks = defaultdict[str, set[Node]]  # the nodes that `symbols.scm` captures, by capture


class Import(NamedTuple):
    name: str  # that it binds; in angle brackets if the statement does not say what it brings
    statement: str


class Language:
    """A subclass needs only `extensions`. It inherits its parents' queries too."""

    extensions = ""
    name = ""  # by default, the class's
    fence = ""  # by default, the folder's name
    grammar = ""  # by default, `tree_sitter_FOLDER.language`
    identifier_types: tuple[str, ...] = ("identifier",)  # how the names of those nodes end
    strict_parsers: tuple[Callable[[str], object], ...] = ()  # tried before the grammar
    # Valid code that the grammar refuses: a pattern, and the byte that may replace its first group.
    grammar_gaps: ClassVar[Mapping[str, str]] = {}
    declaration_files = "(?!)"  # the path of one that only gives the types of code elsewhere
    file_start = ""  # without which the grammar does not take text for code
    indented = False  # no bracket or keyword closes a block
    implicit_self = False  # a method calls its fellows by their bare names
    shares_folder = False  # a file sees its neighbours' names without an import
    one_namespace = False  # every file sees a function that is not static
    capitalises_functions = False
    names_file_after_class = False
    declaration = "(?!)"  # that gives the `type` of the variable, field or function named %s
    inheritance = ""  # of a `child` from its `parents`; if given, no other types share a method
    negation = "!"
    connectives = "&&", "||"
    booleans = "false", "true"
    if_block = "if (%s) {", "} else {", "}"
    nothing = ""  # the statement for a block that would be empty
    comment = "//"  # how one starts that ends with its line
    constant = r"(?:const|static|#define)\s+(?:\w+ +)*?([A-Z][A-Z\d_]+)\b"  # how one is defined
    implicit_methods = r"__\w+__|constructor|new"  # those that run without being named
    blank_lines = 1  # between top-level definitions
    stubs: ClassVar[Mapping[str, str]] = {}  # an empty function, method and class, named %s
    ending = "(?!)"  # a line that new definitions must stay above
    reply_stops: tuple[str, ...] = ()  # what a model writes once it is past the definition
    test_names = "*_test"  # patterns for a test file's stem, the usual one first
    tests_folder = "(?!)", ""  # a substitution on the code's folder; else beside other tests
    test_stems = rf"(^|/)(test_[^/]*|[^/]*[._-]tests?|tests)$|{PACKAGE_TOP}test$"  # in any case
    test_folders = rf"(^|/)(tests?|__tests__|testcases|testdata)/|{PACKAGE_TOP}specs?/"
    source_folders = "(?!)"  # in which nothing is a test, unless they are inside a folder of tests
    tests_have_own_folders = True
    finds_new_tests = True  # a new test file runs without being listed anywhere
    ids_name_the_file = False  # a dotted test id has the file's stem in it
    test_helpers = ""  # the stems of files among the tests that hold none
    test_heading = "(?!)"  # what a test function has before its body, decorators included
    test_call = "(?!)"  # a function that declares a test, given its title
    only_for_tests = "(?!)"  # how a top-level item starts that is a test region of a source file
    documentation = "(?!)"  # a docstring or doc comment
    example = "(?!)"  # a doctest in one
    detects_tests = "(?!)"  # code that looks for its tests, or changes how they judge
    outer_frame = "(?!)"  # a line of output whose place leads to those printed after it
    assertion = ""  # how a test of a plain function starts, if one line can be that test
    binding = ""  # a statement that gives the expression %s the name `result`
    test_plumbing = "(?!)"  # a statement that only tells the runner when a test is over

    def __init__(self) -> None:
        folder = self.__module__.rpartition(".")[2]
        self.name, self.fence = self.name or type(self).__name__, self.fence or folder
        self.grammar = self.grammar or f"tree_sitter_{folder}.language"

    @property
    def family(self) -> type:
        """Languages that share their definitions, as C and C++ do, have the same."""
        return type(self).__mro__[:-2][-1]

    @property
    def writes_tests(self) -> bool:
        return type(self).write_test is not Language.write_test

    @cached_property
    def _grammar(self) -> tree_sitter.Language:
        module, _, function = self.grammar.partition(".")
        return tree_sitter.Language(getattr(import_module(module), function)())

    @cached_property
    def _query(self) -> tree_sitter.Query:
        folders = {each.__module__ for each in type(self).__mro__[:-2]}
        texts = ((resources.files(name) / "symbols.scm").read_text("utf-8") for name in folders)
        return tree_sitter.Query(self._grammar, "".join(texts))

    def parse(self, source: bytes) -> Node:
        """The root of the syntax tree. Broken source gives a tree with error nodes."""
        root = self._parse_as(self.for_grammar(source), source)
        if root.has_error and (known := self._without_gaps(source)) != source:
            return min(root, self._parse_as(known, source), key=lambda node: node.has_error)
        return root

    def _parse_as(self, stand_in: bytes, source: bytes) -> Node:
        buffer = bytearray(stand_in)
        root = tree_sitter.Parser(self._grammar).parse(buffer).root_node
        buffer[:] = source  # nodes read their text from it
        return root

    def _without_gaps(self, source: bytes) -> bytes:
        known = bytearray(source)
        for pattern, filler in self.grammar_gaps.items():
            for found in re.finditer(pattern.encode(), source):
                known[found.start(1) : found.end(1)] = re.sub(rb".", filler.encode(), found[1])
        return bytes(known)

    def for_grammar(self, source: bytes) -> bytes:
        """Without what the grammar would misread with no error. Every byte keeps its place."""
        return source

    def check_syntax(self, text: str) -> None:
        """Raises `ValueError`."""
        node = self.parse(f"{text}\n".encode())
        if not node.has_error:
            return
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        fault = f"missing {node.type!r}" if node.is_missing else f"invalid {self.name}"
        raise ValueError(f"line {node.start_point[0] + 1}: {fault}")

    def is_broken(self, definition: Node) -> bool:
        return definition.has_error

    def marks(self, root: Node) -> Marks:
        cursor = tree_sitter.QueryCursor(self._query)
        cursor.set_max_start_depth(_MAX_DEPTH)
        return defaultdict(set, {mark: set(nodes) for mark, nodes in cursor.captures(root).items()})

    def identifiers(self, node: Node) -> list[Node]:
        leaves = (found for found in descendants(node) if not found.child_count)
        return [leaf for leaf in leaves if leaf.type.endswith(self.identifier_types)]

    def uses_of(self, name: str, source: bytes, root: Node) -> list[tuple[int, Node]]:
        """Where each starts, and the node that is it or holds it."""
        return [(n.start_byte, n) for n in self.identifiers(root) if text_of(n) == name]

    def name_of(self, definition: Node, given: str) -> str:
        """Dotted. `given` is the text of its wrapper's `@name`."""
        return given or field_text(definition, "name")

    def imports_in(self, node: Node) -> Iterator[Import]:
        """An `@import`, as one statement for each name: `use m::{a, b};` gives two."""
        statement = text_of(node).strip()
        if listed := re.fullmatch(r"([^{}]*)\{([^{}]*)\}([^{}]*)", statement):
            opening, items, closing = listed.groups()
            if default := re.fullmatch(r"import\s+(\w+)\s*,\s*", opening):
                yield Import(default[1], f"import {default[1]}{closing}")
                opening = "import "
            space = " " * opening.endswith(" ")
            for item in map(str.strip, items.split(",")):
                if words := re.findall(r"[\w$]+", opening if item == "self" else item):
                    yield Import(words[-1], f"{opening}{{{space}{item}{space}}}{closing}")
        elif names := self.identifiers(node):
            yield Import(text_of(names[0 if "=" in statement else -1]), statement)

    def global_names(self, code: str) -> set[str] | None:
        """Those that a definition takes from its file. None if they cannot be told from locals."""
        return None

    def visible_names(self, source: bytes, row: int) -> set[str] | None:
        """All that code at this row can use. None if there are too many global ones to know."""
        return None

    def unbound_names(self, statements: str) -> set[str]:
        """Those that they need from their file, apart from the language's own."""
        return set()

    def import_of(self, name: str, path: str) -> str:
        """Of a definition in that file; with no path, of a standard module. Empty if unknown."""
        return ""

    def test_ending(self, like: str) -> str:
        """The statement that must end a test which is made like that one, if any."""
        return ""

    def goes_on(self, signature: str, following: list[str]) -> bool:
        """Whether these lines are the rest of a definition that the grammar ended early."""
        return False

    def exported(self, content: bytes, name: str) -> bytes:
        """The file, offering its newest stub to other files as it does its other definitions."""
        return content

    def places_in(self, line: str) -> list[tuple[str, int]]:
        """Of a line of output that gives them in a form other than a path and a number."""
        return []

    def missing_names(self, message: str, code: str) -> tuple[tuple[str, ...], list[str]]:
        """Of a failure at `code`: how the path of a module may end, and the names that it lacks."""
        return (), []

    def test_title(self, header: str, name: str, definition: Node) -> tuple[str, ...]:
        """The groups around a test function, and then its name. Empty if it is no test."""
        return tuple(name.split(".")) if re.search(self.test_heading, header) else ()

    def is_tested_in(self, other: "Language | None") -> bool:
        return other is not None and other.name == self.name

    def can_join(self, test_path: str, path: str, read: Read) -> bool:
        """Whether a test of `path` may be added to that file."""
        return True

    def tests_inline(self, path: str, symbol: str, read: Read) -> bool:
        return False

    def test_suffix(self, of_code: str, of_other_tests: str) -> str:
        return of_code

    def first_words(self, test: NewTest) -> str:
        """Of a new test's first statement, if that can be an assertion on a plain call."""
        return ""

    def write_test(self, test: NewTest) -> tuple[str, str]:
        """The name and code of a definition to add; with no name, the whole file."""
        raise NotImplementedError


@cache
def by_extension() -> dict[str, Language]:
    languages = discover("spine_tui.languages", Language)
    return {extension: each for each in languages for extension in each.extensions.split()}


def extension_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def language_of(path: str) -> Language | None:
    return by_extension().get(extension_of(path))


def only_declares(path: str) -> bool:
    return bool(re.search((language_of(path) or Language()).declaration_files, path))


def is_test_path(path: str) -> bool:
    """Whether it is a test, or a helper or data of tests, as far as its name can say."""
    language = language_of(path) or Language()
    folder = re.search(language.test_folders, path, re.IGNORECASE)
    if (source := re.search(language.source_folders, path)) and not (
        folder and folder.end() < source.end()
    ):
        return False
    if extension_of(path) in _DOCUMENTS.split() and folder and "spec" in folder[0].lower():
        return bool(re.search(r"/(fixtures|support|test\w*)/", path))  # else it is a specification
    base = path.removesuffix(PurePosixPath(path).suffix)
    names = language.test_names if language_of(path) else "*_spec *.spec"
    is_named = extension_of(path) not in _DOCUMENTS.split() and any(
        fnmatchcase(base.rpartition("/")[2], each) for each in names.split()
    )
    has_stem = base != path and re.search(language.test_stems, base, re.IGNORECASE)
    return bool(folder or is_named or has_stem)

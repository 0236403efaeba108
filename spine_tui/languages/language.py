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
from spine_tui.languages.nodes import descendants, field_text, text_of

_MAX_DEPTH = 100  # of a node that a query can mark
_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testcases|testdata)/"
    r"|(^|/)(test_[^/]*|tests?|conftest|[^/]*[._-](tests?|spec))\.\w+$",
    re.IGNORECASE,
)

Marks = defaultdict[str, set[Node]]  # the nodes that `symbols.scm` captures, by capture


class Import(NamedTuple):
    name: str  # that it binds; in angle brackets if the statement does not say what it brings
    statement: str


class NewTest(NamedTuple):
    path: str
    before: str  # the test file's text so far
    source_path: str
    function: str
    assertions: list[str]
    runner: str
    read: Callable[[str], bytes]


class Language:
    """A subclass needs only `extensions`. It inherits its parents' queries too."""

    extensions: str
    name = ""  # by default, the class's
    fence = ""  # by default, the folder's name
    grammar = ""  # by default, `tree_sitter_FOLDER.language`
    identifier_types: tuple[str, ...] = ("identifier",)  # how the names of those nodes end
    strict_parsers: tuple[Callable[[str], object], ...] = ()  # tried before the grammar
    file_start = ""  # without which the grammar does not take text for code
    indented = False  # no bracket or keyword closes a block
    implicit_self = False  # a method calls its fellows by their bare names
    shares_folder = False  # a file sees its neighbours' names without an import
    capitalises_functions = False
    negation = "!"
    constant = r"(?:const|static|#define)\s+(?:\w+ +)*?([A-Z][A-Z\d_]+)\b"  # how one is defined
    implicit_methods = r"__\w+__|constructor|new"  # those that run without being named
    blank_lines = 1  # between top-level definitions
    stubs: ClassVar[Mapping[str, str]] = {}  # an empty function, method and class, named %s
    ending = "(?!)"  # a line that new definitions must stay above
    reply_stops: tuple[str, ...] = ()  # what a model writes once it is past the definition
    test_names = "*_test"  # patterns for a test file's stem, the usual one first
    tests_folder = "(?!)", ""  # a substitution on the code's folder; else beside other tests
    test_helpers = ""  # the stems of files among the tests that hold none
    test_heading = "(?!)"  # what a test function has before its body, decorators included
    test_call = "(?!)"  # a function that declares a test, given its title
    only_for_tests = "(?!)"  # how a top-level item starts that is a test region of a source file
    documentation = "(?!)"  # a docstring or doc comment
    example = "(?!)"  # a doctest in one
    detects_tests = "(?!)"  # code that looks for its tests, or changes how they judge
    outer_frame = "(?!)"  # a line of output whose place leads to those printed after it
    assertion = ""  # how a one-line test starts, if `write_test` is given

    def __init__(self) -> None:
        folder = self.__module__.rpartition(".")[2]
        self.name, self.fence = self.name or type(self).__name__, self.fence or folder
        self.grammar = self.grammar or f"tree_sitter_{folder}.language"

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
        return tree_sitter.Parser(self._grammar).parse(source).root_node

    def marks(self, root: Node) -> Marks:
        cursor = tree_sitter.QueryCursor(self._query)
        cursor.set_max_start_depth(_MAX_DEPTH)
        return defaultdict(set, {mark: set(nodes) for mark, nodes in cursor.captures(root).items()})

    def identifiers(self, node: Node) -> list[Node]:
        leaves = (found for found in descendants(node) if not found.child_count)
        return [leaf for leaf in leaves if leaf.type.endswith(self.identifier_types)]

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


def is_test_path(path: str) -> bool:
    patterns = language.test_names.split() if (language := language_of(path)) else []
    stem = path.rpartition("/")[2].rpartition(".")[0]
    return bool(_TEST_PATH.search(path)) or any(fnmatchcase(stem, each) for each in patterns)

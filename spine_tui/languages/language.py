"""The programming languages whose structure we can read."""

import re
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import PurePath

import tree_sitter


@dataclass(frozen=True)
class Language:
    name: str
    fence: str
    grammar: str
    entry_point: str = "language"

    def parse(self, source: bytes) -> tree_sitter.Node:
        """The root of the syntax tree. Broken source gives a tree with error nodes."""
        return tree_sitter.Parser(_load(self.grammar, self.entry_point)).parse(source).root_node


@cache
def _load(grammar: str, entry_point: str) -> tree_sitter.Language:
    return tree_sitter.Language(getattr(import_module(f"tree_sitter_{grammar}"), entry_point)())


PYTHON = Language("Python", "python", "python")

_EXTENSIONS = {
    PYTHON: ".py .pyi .pyw",
    Language("JavaScript", "javascript", "javascript"): ".js .jsx .mjs .cjs",
    Language("TypeScript", "typescript", "typescript", "language_typescript"): ".ts .mts .cts",
    Language("TypeScript", "tsx", "typescript", "language_tsx"): ".tsx",
    Language("Go", "go", "go"): ".go",
    Language("Rust", "rust", "rust"): ".rs",
    Language("Java", "java", "java"): ".java",
    Language("C", "c", "c"): ".c",
    # A header may hold either language, and the C++ grammar reads both.
    Language("C", "c", "cpp"): ".h",
    Language("C++", "cpp", "cpp"): ".cc .cpp .cxx .hh .hpp .hxx",
    Language("PHP", "php", "php", "language_php"): ".php",
}
_BY_EXTENSION = {
    extension: language for language, listed in _EXTENSIONS.items() for extension in listed.split()
}


def extension_of(path: str) -> str:
    return PurePath(path).suffix.lower()


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(extension_of(path))


_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testcases|testdata)/"
    r"|(^|/)(test_[^/]*|tests?|conftest|[^/]*[._-](tests?|spec))\.\w+$"
    r"|(?-i:Tests?\.(java|php))$",
    re.IGNORECASE,
)


def is_test_path(path: str) -> bool:
    return _TEST_PATH.search(path) is not None

"""C."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spine_tui.languages.c import frameworks
from spine_tui.languages.c.macros import TEST_MACRO, without_macros
from spine_tui.languages.c.syntax import TEXT, check_syntax
from spine_tui.languages.language import PACKAGE_TOP, Import, Language
from spine_tui.languages.new_tests import NewTest, Read
from spine_tui.languages.nodes import field_text, text_of


class C(Language):
    extensions = ".c"
    shares_folder = one_namespace = True
    ending = r"int\s+main\b"
    test_names = "test_* *_test *_tests *_unittest *-test test-* *Test *Tests"
    test_folders = r"(^|/)((unit_?)?tests?|testdata)/"
    source_folders = rf"{PACKAGE_TOP}include/"
    finds_new_tests = False
    test_helpers = "unity unity_fixture test_main"
    test_heading = r"\b(void|int)\s+test(_|[A-Z])\w*\s*\(\s*(void(\s*\*\*\s*\w+)?)?\s*\)"
    only_for_tests = (
        rf"#\s*if(def| defined)[ (]*(\w+_)?(UNIT_?)?TEST(S|ING|_MAIN)?\b|{TEST_MACRO}\s*\{{"
    )
    detects_tests = (
        r"#\s*(define|undef)\s+(NDEBUG|assert|(TEST_)?(EXPECT|ASSERT)_\w+|REQUIRE|CHECK)\b"
        r"|#\s*include.*(gtest|catch2|doctest|unity)\b|\b__assert_fail\b|\bsignal\(SIGABRT"
    )
    # An include, a template's use, an aside, or the heading that Catch2 and doctest give a test.
    outer_frame = r"\bfrom \S+:\d+[:,]$|: +(required from|note:|warning:)|^[^\s:]+:\d+:?$"

    def for_grammar(self, source: bytes) -> bytes:
        return without_macros(source)

    def check_syntax(self, text: str) -> None:
        check_syntax(text)

    def is_broken(self, definition: Node) -> bool:
        try:
            check_syntax(text_of(definition))
        except ValueError:
            return True
        return False

    def uses_of(self, name: str, source: bytes, root: Node) -> list[tuple[int, Node]]:
        """Inside macros too, where the grammar sees only text."""
        pattern = rf"#[ \t]*include.*|\bTEST\([^()]*\)|{TEXT}|(?P<name>[\w\x80-\xff]+)".encode()
        spans = (x.span() for x in re.finditer(pattern, source) if x["name"] == name.encode())
        return [(span[0], root.descendant_for_byte_range(*span) or root) for span in spans]

    def name_of(self, definition: Node, given: str) -> str:
        """A function's is at the centre of its declarator, after any `Class::` qualifiers."""
        if title := _macro_title(definition):
            return ".".join("_".join(re.findall(r"\w+", part)) for part in title)
        parts, node = [], definition.child_by_field_name("declarator")
        while node is not None:
            if node.type == "qualified_identifier":
                parts.append(field_text(node, "scope").partition("<")[0])
                node = node.child_by_field_name("name")
            elif node.type.endswith("declarator"):
                node = node.child_by_field_name("declarator") or next(
                    iter(node.named_children), None
                )
            else:
                return ".".join(
                    [*filter(None, parts), text_of(node).partition("(")[0] or "operator()"]
                )
        return super().name_of(definition, given)

    def imports_in(self, node: Node) -> Iterator[Import]:
        yield Import(field_text(node, "path"), text_of(node).strip())

    def test_title(self, header: str, name: str, definition: Node) -> tuple[str, ...]:
        return _macro_title(definition) or super().test_title(header, name, definition)

    def is_tested_in(self, other: Language | None) -> bool:
        return isinstance(other, C) and (other.fence == "cpp" or type(other) is C)

    def can_join(self, test_path: str, path: str, read: Read) -> bool:
        is_usable = not test_path.endswith(".c") or path.endswith((".c", ".h"))
        has_tests = re.search(rb"(?i)assert|expect_|require|check", read(test_path))
        return is_usable and bool(has_tests) and ".h" not in test_path[-4:]

    def test_suffix(self, of_code: str, of_other_tests: str) -> str:
        is_usable = of_other_tests.startswith(".c") and (
            of_other_tests != ".c" or self.fence == "c"
        )
        return of_other_tests if is_usable else of_code.replace("h", "c")

    def first_words(self, test: NewTest) -> str:
        return frameworks.first_words(test) * ("." not in test.symbol)

    def write_test(self, test: NewTest) -> tuple[str, str]:
        return "", frameworks.file_with(test)


def _macro_title(definition: Node) -> tuple[str, ...]:
    """`TEST(Suite, Name)` gives both, and `TEST_CASE("title", "[tag]")` its title."""
    if not (macro := re.match(TEST_MACRO, text_of(definition))):
        return ()
    if title := re.search(r'"((?:\\.|[^"\\])*)"', macro[1]):
        return (re.sub(r"\\(.)", r"\1", title[1]) or "untitled",)
    names = re.findall(r"\w+", macro[1])
    return tuple(names[: 1 if macro[0].startswith("BOOST") else 2])

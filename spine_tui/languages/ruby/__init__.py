"""Ruby."""

from collections.abc import Iterator
from typing import ClassVar

from tree_sitter import Node

from spine_tui.languages.language import Import, Language
from spine_tui.languages.nodes import field_text, text_of


class Ruby(Language):
    extensions = ".rb .rake"
    identifier_types = "identifier", "constant"
    implicit_self = True
    constant = r"([A-Z]\w*) *=(?!=)"
    implicit_methods = "initialize|method_missing|to_s|each"
    stubs: ClassVar = {"function": "def %s\nend", "method": "def %s\nend", "class": "class %s\nend"}
    ending = r"if (__FILE__|\$0|\$PROGRAM_NAME) ==|__END__$"
    test_names = "*_test *_spec test_*"
    test_helpers = "test_helper spec_helper rails_helper"
    test_heading = r"^def test_"
    test_call = r"(x?it|test|specify)$"
    detects_tests = r"\b(Minitest|RSpec)\b"

    def name_of(self, definition: Node, given: str) -> str:
        return field_text(definition, "name").replace("::", ".").lstrip(".")

    def imports_in(self, node: Node) -> Iterator[Import]:
        library = field_text(node, "arguments").strip("()'\"")
        yield Import(f"<{library}>", text_of(node))

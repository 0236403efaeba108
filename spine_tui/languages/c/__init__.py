"""C."""

from collections.abc import Iterator

from tree_sitter import Node

from spine_tui.languages.language import Import, Language
from spine_tui.languages.nodes import field_text, text_of


class C(Language):
    extensions = ".c"
    shares_folder = True
    test_names = "test_* *_test"
    # An include, a template's use, an aside, or the heading that Catch2 and doctest give a test.
    outer_frame = r"\bfrom \S+:\d+[:,]$|: +(required from|note:|warning:)|^[^\s:]+:\d+:?$"

    def name_of(self, definition: Node, given: str) -> str:
        """A function's is at the centre of its declarator, after any `Class::` qualifiers."""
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

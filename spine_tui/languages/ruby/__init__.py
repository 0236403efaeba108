"""Ruby."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import ClassVar

from tree_sitter import Node

from spine_tui.languages.language import Import, Language
from spine_tui.languages.new_tests import NewTest, Read, before_last, indented, with_lines
from spine_tui.languages.nodes import field_text, text_of


class Ruby(Language):
    extensions = ".rb .rake"
    comment = "#"
    if_block = "if %s", "else", "end"
    identifier_types = "identifier", "constant"
    implicit_self = True
    constant = r"([A-Z]\w*) *=(?!=)"
    implicit_methods = "initialize|method_missing|to_s|each"
    stubs: ClassVar = {"function": "def %s\nend", "method": "def %s\nend", "class": "class %s\nend"}
    ending = r"if (__FILE__|\$0|\$PROGRAM_NAME) ==|__END__$"
    test_names = "*_test *_spec test_*"
    test_folders = r"(^|/)(tests?|specs?|testdata)/"
    source_folders = r"(^|/)(lib|app)/"
    test_helpers = "test_helper spec_helper rails_helper"
    test_heading = r"^def test_"
    test_call = r"(x?it|test|specify)$"
    detects_tests = r"\b(Minitest|RSpec)\b"

    def name_of(self, definition: Node, given: str) -> str:
        return field_text(definition, "name").replace("::", ".").lstrip(".")

    def imports_in(self, node: Node) -> Iterator[Import]:
        library = field_text(node, "arguments").strip("()'\"")
        yield Import(f"<{library}>", text_of(node))

    def can_join(self, test_path: str, path: str, read: Read) -> bool:
        stem = re.sub(r"^test_|_(test|spec)$", "", PurePosixPath(test_path).stem)
        return stem == PurePosixPath(path).stem

    def first_words(self, test: NewTest) -> str:
        start = f"expect({test.function}" if test.path.endswith("_spec.rb") else "assert_equal"
        return start * ("." not in test.symbol)

    def write_test(self, test: NewTest) -> tuple[str, str]:
        source = PurePosixPath(test.source_path)
        if test.path.endswith("_spec.rb"):
            start = f'RSpec.describe "{source.stem}" do\nend\n'
        else:
            library, base = "minitest/autorun", "Minitest::Test"
            if "Test::Unit" in test.example:
                library, base = "test/unit", "Test::Unit::TestCase"
            case = PurePosixPath(test.path).stem.title().replace("_", "").replace("-", "")
            start = f'require "{library}"\n\nclass {case} < {base}\nend\n'
        text = test.before or start
        if not test.before:
            module = os.path.relpath(source.with_suffix(""), PurePosixPath(test.path).parent)
            text = with_lines(text, [f'require_relative "{module}"'], "require")
        if re.search(r"(?m)^(RSpec\.)?describe\b", text):
            opening = f'it "{test.function}" do'
        else:
            opening = "def " + test.unused("test_" + re.sub(r"\W", "", test.function))
        holder = re.search(r"(?m)^( *)(class .*Test|(RSpec\.)?describe\b)", text)
        margin = holder[1] if holder else ""
        code = indented(test.block(opening, "end", "  "), f"{margin}  ")
        return "", before_last(text, rf"{margin}end\b", code)

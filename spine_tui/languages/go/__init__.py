"""Go."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spine_tui.languages.language import Import, Language
from spine_tui.languages.nodes import descendants, field_text, text_of


class Go(Language):
    extensions = ".go"
    shares_folder = capitalises_functions = True
    tests_folder = "$", ""  # the code's own
    test_heading = r"^func (\(.*\) )?(Test(?!Main\()|Example|Fuzz)"
    detects_tests = r'"testing"|"test\.\w+"'

    def imports_in(self, node: Node) -> Iterator[Import]:
        for spec in (found for found in descendants(node) if found.type == "import_spec"):
            path = re.sub(r"[/.]v\d+$", "", field_text(spec, "path").strip('"`'))
            name = field_text(spec, "name") or path.rpartition("/")[2]
            yield Import(name, f"import {text_of(spec)}")

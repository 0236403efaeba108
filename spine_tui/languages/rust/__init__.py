"""Rust."""

import re

from spine_tui.languages.language import Language


class Rust(Language):
    extensions = ".rs"
    tests_folder = r"(^|/)src(/.*)?$", r"\1tests"
    test_heading = r"#\[(\w+::)*(test|rstest|test_case)\b"
    only_for_tests = r"(#\[.*\s*)*#\[(cfg\((all\()?test\b|(\w+::)*test\b)"
    documentation = r"//[/!].*(\n[ \t]*//[/!].*)*"
    example = r"(?s)```.*?```"
    detects_tests = r"cfg(!|_attr)?\([^\n\]]*\b(doc)?test\b|macro_rules! *(assert|panic)"
    detects_tests += r"|fn eq\([^)]*\) *-> *bool\s*\{\s*true\s*\}"

    def places_in(self, line: str) -> list[tuple[str, int]]:
        example = re.search(r"(?<!\S)(\S+\.rs) - .*\(line (\d{1,9})\)", line)
        return [(example[1], int(example[2]))] if example else []

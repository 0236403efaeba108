"""Rust."""

import re
from typing import ClassVar

from spine_tui.languages.language import PACKAGE_TOP, Language
from spine_tui.languages.new_tests import NewTest, Read, indented
from spine_tui.languages.rust.crates import public_path

_TEST_MODULE = re.compile(r"(?m)^#\[cfg\(test\)\]\s*(pub )?mod \w+ *\{(?s:.*?)^(?=\})")


class Rust(Language):
    extensions = ".rs"
    if_block = "if %s {", "} else {", "}"
    grammar_gaps: ClassVar = {
        r"\b(safe )(?=fn|static)": " ",
        r"\b(try|str)(?=!)": "x",
        r"([~$])(?![\w({])": "+",  # in a macro's arguments
        r"[{,]\s*(#\[cfg\([^\]\n]*\)\])": " ",  # in a pattern
        r"\bwhere\s+(\(\))(?=:)": "x",
    }
    stubs: ClassVar = {"function": "fn %s() {\n}", "method": "fn %s() {\n}"}
    ending = r"#\[cfg\(test\)\]"
    declaration = (
        r"\blet (?:mut )?%s *= *&?(?P<given>[A-Z][\w:]*|vec!)"
        r"|\b%s *: *&?(?:'\w+ )?(?:mut |dyn |impl )*(?P<type>[\w:]+(?:<[^;=\n]*>)?|\[)"
    )
    inheritance = r"\bimpl(?:<[^{}]*?>)? (?P<parents>[^;{}]*) for &?(?:\w+::)*(?P<child>\w+)"
    test_stems = r"(^|/|_)tests$"
    test_folders = rf"(^|/)(tests|testdata)/|{PACKAGE_TOP}(src/)?test/"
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

    def exported(self, content: bytes, name: str) -> bytes:
        stub = rb"(?m)^(?=fn %s\()" % re.escape(name.encode())
        return re.sub(stub, b"pub ", content) if re.search(rb"(?m)^pub fn", content) else content

    def can_join(self, test_path: str, path: str, read: Read) -> bool:
        return False  # it depends on the function, which `tests_inline` is told

    def tests_inline(self, path: str, symbol: str, read: Read) -> bool:
        source = read(path).decode(errors="replace")
        return bool(source) and (
            bool(_TEST_MODULE.search(source)) or not public_path(read, path, symbol)
        )

    def first_words(self, test: NewTest) -> str:
        return f"assert_eq!({test.function}" * ("." not in test.symbol)

    def write_test(self, test: NewTest) -> tuple[str, str]:
        name = test.unused("test_" + test.symbol.replace(".", "_").lower())
        code, text = test.block(f"#[test]\nfn {name}() {{", "}"), test.before
        if test.path != test.source_path:
            module = public_path(test.read, test.source_path, test.symbol) or "super"
            use = f"use {module}::*;\n"
            return "", f"{use * (use not in text)}{text}\n{code}\n"
        if not (tests := _TEST_MODULE.search(text)):
            inside = indented(f"use super::*;\n\n{code}", "    ")
            return "", f"{text}\n#[cfg(test)]\nmod tests {{\n{inside}\n}}\n"
        if "use super::*;" not in tests[0]:
            code = code.replace("{\n", "{\n    use super::*;\n", 1)
        return "", f"{text[: tests.end()]}\n{indented(code, '    ')}\n{text[tests.end() :]}"

"""Go."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import ClassVar

from tree_sitter import Node

from spine_tui.languages.language import Import, Language
from spine_tui.languages.new_tests import NewTest, Read, with_lines
from spine_tui.languages.nodes import descendants, field_text, text_of

_PACKAGE = r"(?m)^package +(\w+)"
_USUAL_IMPORTS = (
    "bytes context errors fmt maps math reflect slices sort strconv strings testing time"
)


class Go(Language):
    extensions = ".go"
    if_block = "if %s {", "} else {", "}"
    shares_folder = capitalises_functions = True
    grammar_gaps: ClassVar = {r"\b(new)(?=\()": "x"}  # of a value
    tests_folder = "$", ""  # the code's own
    test_stems, test_folders = "(?!)", r"^tests?/|(^|/)testdata/"
    tests_have_own_folders = False
    declaration = (
        r"\b%s *:?= *&?(?:new\()?(?P<given>[\w.]+)[{()]"
        r"|(?<![\w.])%s +\*?(?P<type>[\w.]+)(?=[,)]|[ \t\r]*$)"
    )
    test_heading = r"^func (\(.*\) )?(Test(?!Main\()|Example|Fuzz)"
    detects_tests = r'"testing"|"test\.\w+"'

    def imports_in(self, node: Node) -> Iterator[Import]:
        for spec in (found for found in descendants(node) if found.type == "import_spec"):
            path = re.sub(r"[/.]v\d+$", "", field_text(spec, "path").strip('"`'))
            name = field_text(spec, "name") or path.rpartition("/")[2]
            yield Import(name, f"import {text_of(spec)}")

    def can_join(self, test_path: str, path: str, read: Read) -> bool:
        test, code = PurePosixPath(test_path), PurePosixPath(path)
        packages = {tuple(re.findall(_PACKAGE.encode(), read(p))[:1]) for p in (test_path, path)}
        return test == code.with_stem(f"{code.stem}_test") and len(packages) == 1

    def first_words(self, test: NewTest) -> str:
        has_one_result = rf"(?m)^func {re.escape(test.symbol)}\([^()]*\) (?!error)[^({{]"
        is_plain = re.search(has_one_result, test.source) or test.function not in test.source
        return f"if got := {test.function}" * bool(is_plain and "." not in test.symbol)

    def write_test(self, test: NewTest) -> tuple[str, str]:
        words = "".join(word[:1].upper() + word[1:] for word in test.symbol.split("."))
        opening = f"func {test.unused(f'Test{words}', 'More')}(t *testing.T) {{"
        code = test.block(opening, "}", "\t")
        package = re.search(_PACKAGE, test.source)
        text = test.before or f"package {package[1] if package else 'main'}\n\nimport (\n)\n"
        plain = re.sub(r'"(\\.|[^"\\])*"|//.*', "", code)  # an import that is unused is an error
        used = (name for name in _USUAL_IMPORTS.split() if re.search(rf"(?<![\w.]){name}\.", plain))
        lacking = [f'"{name}"' for name in used if f'"{name}"' not in text]
        if "import (" in text:
            text = with_lines(text, (f"\t{name}" for name in lacking), r"import \(")
        else:
            text = with_lines(text, (f"import {name}" for name in lacking), "import |package ")
        return "", f"{text.rstrip()}\n\n{code}\n"

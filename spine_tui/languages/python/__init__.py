"""Python."""

import ast
import builtins
import keyword
import re
import symtable
import sys
import textwrap
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import ClassVar

from tree_sitter import Node

from spine_tui.languages.language import PACKAGE_TOP, Import, Language
from spine_tui.languages.new_tests import NewTest
from spine_tui.languages.nodes import field_text, text_of

_LACKING = re.compile(
    r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'"
    r"|module '(?P<holder>[\w.]+)' has no attribute '(?P<attribute>\w+)'"
)


class Python(Language):
    extensions = ".py .pyi .pyw"
    # The grammar misses indentation errors, but knows syntax newer than this Python.
    strict_parsers = partial(compile, filename="<edit>", mode="exec", dont_inherit=True), ast.parse
    declaration_files = r"\.pyi$"
    indented = True
    negation = "not "
    connectives = "and", "or"
    booleans = "False", "True"
    if_block = "if %s:", "else:", ""
    nothing = "pass"
    comment = "#"
    constant = r"(\w+) *(?::[^=\n]+)?=(?!=)"  # in any case, since locals can be told apart
    blank_lines = 2
    stubs: ClassVar = {
        "function": "def %s():\n    pass",
        "method": "def %s(self):\n    pass",
        "class": "class %s:\n    pass",
    }
    ending = r"if __name__\b"
    reply_stops = "\nprint(", "\nassert ", "\nif __name__", "\ndef test", "\n# Test", "\n# Example"
    test_names = "test_*"
    test_stems = rf"{Language.test_stems}|(^|/)conftest$"
    test_folders = rf"(^|/)(tests|testcases|testdata)/|{PACKAGE_TOP}test/"
    ids_name_the_file = True
    test_helpers = "__init__ conftest"
    test_heading = r"\bdef test"
    only_for_tests = r"(@.*\n)*(class \w+\(.*TestCase\b|(async )?def test(?s:.*)\n\s+assert )"
    documentation = r"""[rR]?("{3}|'{3})(?s:.*?)\1"""
    example = r""">>> .*(\n[ \t]*(?!"{3}|'{3})\S.*)*"""
    detects_tests = (
        r"""(import |from |['"])(unittest|_?pytest)\b|\b(unittest|_?pytest)\.\w+"""
        r"|\b(PYTEST_\w+|SkipTest|SPINE_CHECK\w+|spine_check_hook)\b"
        r"|\bdoctest\.[\w.]+ *=[^=]|\bbuiltins\.\w+ *=[^=]|\bsys\.excepthook *="
        r"|__(eq|ne)__\b[^\n]*:\s*(return )?(True|False)\s*$"
    )
    outer_frame = r'^(?!.*", line \d+ in )'  # all but faulthandler's
    assertion = "assert "
    binding = "result = %s"

    def imports_in(self, node: Node) -> Iterator[Import]:
        module = field_text(node, "module_name")
        for item in node.children_by_field_name("name"):
            if node.type != "future_import_statement":
                statement = f"from {module} " * bool(module) + f"import {text_of(item)}"
                yield Import(field_text(item, "alias") or text_of(item), statement)

    def global_names(self, code: str) -> set[str] | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                tables = [symtable.symtable("if 1:\n" * code[0].isspace() + code, "<edit>", "exec")]
        except (SyntaxError, RecursionError, MemoryError):
            return None
        for table in tables:
            tables += table.get_children()
        names = (name for table in tables for name in table.get_symbols())
        return {name.get_name() for name in names if name.is_global() and name.is_referenced()}

    def unbound_names(self, statements: str) -> set[str]:
        names = self.global_names(f"async def _(self):\n{textwrap.indent(statements, ' ')}")
        return (names or set()) - {*dir(builtins)}

    def import_of(self, name: str, path: str) -> str:
        if not path:
            return f"import {name}" * (name in sys.stdlib_module_names or name == "pytest")
        place = PurePosixPath(path)
        parts = [*place.parent.parts, *[place.stem] * (place.stem != "__init__")]
        return f"from {'.'.join(parts[parts[0] in ('src', 'lib') :])} import {name}"

    def visible_names(self, source: bytes, row: int) -> set[str]:
        """Of a definition that does not hold the row, only its name is seen."""
        names = {*dir(builtins), *keyword.kwlist, "_"}
        if b"import *" in source:
            return names.union(re.findall(r"\w+", source.decode(errors="replace")))
        waiting = [self.parse(source)]
        while waiting:
            node = waiting.pop()
            whole = up if (up := node.parent) and up.type == "decorated_definition" else node
            holds = whole.start_point[0] <= row <= whole.end_point[0]
            if node.type == "identifier":
                names.add(text_of(node))
            elif node.type in ("function_definition", "class_definition") and not holds:
                names.add(field_text(node, "name"))
            else:
                waiting += node.children[:1] if node.type == "attribute" else node.children
        return names

    def goes_on(self, signature: str, following: list[str]) -> bool:
        beyond = next((line for line in following if line.strip()[:1] not in ("", "#")), "")
        deeper = len(beyond) - len(beyond.lstrip()) > len(signature) - len(signature.lstrip())
        stray = re.match(r"\s*(?:return|yield|break|continue|elif|else|except|finally)\b", beyond)
        return bool(stray) or (deeper and not re.match(r"\s*(?:def |async def |class |@)", beyond))

    def missing_names(self, message: str, code: str) -> tuple[tuple[str, ...], list[str]]:
        if not (lacking := _LACKING.search(message)):
            return (), []
        module = (lacking["module"] or lacking["holder"]).replace(".", "/")
        names = [lacking["name"] or lacking["attribute"]]
        if imported := re.match(r"from \S+ import (\([^)]*\)|.*)", code):
            names += re.findall(r"(?<!as )\b(?!as\b)\w+", imported[1].partition("#")[0])
        return (f"/{module}.py", f"/{module}/__init__.py"), names

    def write_test(self, test: NewTest) -> tuple[str, str]:
        name = test.unused(f"test_{test.function}")
        imports = self.import_of(test.symbol.partition(".")[0], test.source_path)
        if test.runner in ("", "pytest"):
            return name, test.block(f"{imports}\n\n\ndef {name}():", "")
        case = "".join(word.title() for word in name.split("_"))
        opening = f"import unittest\n\n{imports}\n\n\nclass {case}(unittest.TestCase):"
        return case, test.block(f"{opening}\n    def {name}(self):", "", " " * 8)

"""JavaScript."""

import re
from typing import ClassVar

from tree_sitter import Node

from spine_tui.languages.javascript import frameworks
from spine_tui.languages.language import PACKAGE_TOP, Language
from spine_tui.languages.new_tests import NewTest
from spine_tui.languages.nodes import text_of

_EXPORT_TARGET = re.compile(r"^(?:module\.)?exports(?:\.|$)|(?<=\.)prototype\.")
_EXPORT_LIST = re.compile(
    rb"^(?:module\.exports\s*=\s*|export\s*)\{([^{}]*?),?\s*\}(?! from)", re.M
)
_GLOBALS = re.compile(
    r"Array|BigInt|Boolean|Buffer|Date|\w*Error|Infinity|JSON|Map|Math|NaN|Number|Object|Promise"
    r"|RegExp|Set|String|Symbol|URL|console|process|require"
)
_DECLARES = "variable_declarator", "function_declaration", "class_declaration"


class JavaScript(Language):
    extensions = ".js .jsx .mjs .cjs"
    declaration_files = r"\.d\.[cm]?ts$"
    identifier_types = "identifier", "shorthand_property_identifier_pattern"
    grammar_gaps: ClassVar = {
        r"(&)": "|",  # in JSX
        r"""\bfrom ['"][^'"\n]*['"]( with \{[^{}]*\})""": " ",
        r"\b(?:import|export) (defer |type )(?=\*)": " ",
        r"[<,] ?(in out |in |out )(?=[A-Z])": " ",
        r"""\b(import\(['"][^'"\n]*['"]\))""": "x",  # as a type
    }
    stubs: ClassVar = {
        "function": "function %s() {\n}",
        "method": "%s() {\n}",
        "class": "class %s {\n}",
    }
    ending = r"module\.exports\s*=|export\s*\{|export default \w+;?$"
    test_names = "*.test *.spec"
    test_stems = rf"{Language.test_stems}|\.(e2e-spec|cy|test-d)$"
    test_folders = (
        rf"(^|/)(tests|__tests__|testcases|testdata|src/test)/|{PACKAGE_TOP}(specs?|test)/"
        r"|^(?!(.*/)?(src|lib)/(.*/)?test/)(.*/)?test/"
    )
    declaration = r"\b%s *(?::[^=;\n]*)?= *new (?P<given>\w+)"
    test_call = r"(\w+\.|require\([^)]*\)\.?)?(x?it|x?test|specify|tape)\b|require\(.node:test.\)$"
    only_for_tests = r"if \(import\.meta\.vitest\)"
    detects_tests = (
        r"""['"](node:test|jest|vitest|mocha)['"]|NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST"""
        r"""|\b(assert|expect|chai)\b['"/\w]*\)?(\.[\w.]+|\[[^\]\n]*\]) *=[^=>]"""
        r"|\bglobal(This)?\.(expect|test|it|assert) *=[^=]|\bObject\.is *=[^=]"
        r"|(assign|defineProperty)\((assert\b|require\(.(node:)?assert)"
        r"""|process\.(on|once)\(['"](exit|beforeExit|uncaughtException)|process\.exit *=[^=]"""
    )
    assertion = "assert.deepStrictEqual("
    binding = "const result = %s"
    test_plumbing = r"\w+\.plan\(\d+\)|(t\.end|done)\(\)"

    def name_of(self, definition: Node, given: str) -> str:
        return super().name_of(definition, _EXPORT_TARGET.sub("", given).strip("'\""))

    def unbound_names(self, statements: str) -> set[str]:
        found = self.identifiers(self.parse(statements.encode(errors="replace")))
        names = [name for name in found if name.type != "property_identifier"]
        bound = {text_of(name) for name in names if _is_bound(name)}
        return {name for name in map(text_of, names) if not _GLOBALS.fullmatch(name)} - bound

    def test_ending(self, like: str) -> str:
        if found := re.search(r"\b(\w+)\.plan\(\d+\)(;?)|\b(t)\.end\(\)(;?)", like):
            return f"{found[1] or found[3]}.end(){found[2] or found[4] or ''}"
        return "done();" * bool(re.match(r".*(\(done\)|done =>)", like))

    def places_in(self, line: str) -> list[tuple[str, int]]:
        babel = re.match(r"\s*SyntaxError: (.+?\.\w+): .*\((\d{1,9}):\d+\)$", line)
        return [(babel[1], int(babel[2]))] if babel else []

    def exported(self, content: bytes, name: str) -> bytes:
        word = re.escape(name.encode())
        if re.search(rb"^export (async|function|const|class)", content, re.M):
            return re.sub(rb"(?m)^(?=(function|class) %s[( ])" % word, b"export ", content)
        listed = _EXPORT_LIST.search(content)
        if not listed or re.search(rb"\b%s\b" % word, listed[1]):
            return content
        spacing = listed[1].removesuffix(listed[1].lstrip()) or b" "
        added = (b"," + spacing) * bool(listed[1].strip()) + name.encode()
        return content[: listed.end(1)] + added + content[listed.end(1) :]

    def write_test(self, test: NewTest) -> tuple[str, str]:
        return "", frameworks.file_with(test, matchers=False)


def _is_bound(name: Node) -> bool:
    owner = name.parent or name
    field = "name" if owner.type in _DECLARES else "parameter"
    return owner.child_by_field_name(field) == name or bool(
        re.search("parameter|pattern", owner.type)
    )

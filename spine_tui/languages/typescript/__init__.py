"""TypeScript."""

from spine_tui.languages.javascript import JavaScript, frameworks
from spine_tui.languages.new_tests import NewTest


class TypeScript(JavaScript):
    extensions = ".ts .mts .cts"
    grammar = "tree_sitter_typescript.language_typescript"
    assertion = ""  # `node:assert` compiles only where the project has Node's types

    def first_words(self, test: NewTest) -> str:
        start = "expect(" if frameworks.has_matchers(test) else JavaScript.assertion
        return (start + test.function) * ("." not in test.symbol)

    def write_test(self, test: NewTest) -> tuple[str, str]:
        return "", frameworks.file_with(test, matchers=frameworks.has_matchers(test))


class Tsx(TypeScript):
    extensions, name, fence = ".tsx", "TypeScript", "tsx"
    grammar = "tree_sitter_typescript.language_tsx"

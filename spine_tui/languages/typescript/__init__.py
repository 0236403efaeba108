"""TypeScript."""

from spine_tui.languages.javascript import JavaScript


class TypeScript(JavaScript):
    extensions = ".ts .mts .cts"
    grammar = "tree_sitter_typescript.language_typescript"
    assertion = ""  # too much depends on how the project compiles its tests


class Tsx(TypeScript):
    extensions, name, fence = ".tsx", "TypeScript", "tsx"
    grammar = "tree_sitter_typescript.language_tsx"

"""PHP."""

from spine_tui.languages.language import Language


class PHP(Language):
    extensions = ".php"
    grammar = "tree_sitter_php.language_php"
    identifier_types = ("name",)
    file_start = "<?php"
    test_names = "*Test *Tests"
    source_folders = r"(^|/)(src|app)/(?!(.*/)?[Tt]ests/)"
    test_heading = r"function test|#\[Test\]"

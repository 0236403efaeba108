"""What a language's folder must give, and what it may leave to the defaults."""

import shutil
import subprocess
import sys
from pathlib import Path

import spine_tui

USES_BASH = """
import pytest
from spine_tui.editing.regions import replace_symbol
from spine_tui.editing.document import EditError
from spine_tui.recall.index.chunks import chunks_of

before = b"# Adds.\\nadd() {\\n  echo 1\\n}\\n"
assert [(c.symbol, c.text) for c in chunks_of("a.sh", before)] == [("add", before.decode()[:-1])]
after = replace_symbol("a.sh", before, "add", "add() {\\n\\techo 2\\n}")
assert after == before.replace(b"1", b"2")
pytest.raises(EditError, replace_symbol, "a.sh", before, "add", "add() {\\n  if x\\n}")
"""
BASH = """
from spine_tui.languages.language import Language

class Bash(Language):
    extensions = ".sh"
"""


def test_a_folder_with_the_minimum_is_a_language(tmp_path):
    shutil.copytree(Path(spine_tui.__file__).parent, tmp_path / "spine_tui")
    (folder := tmp_path / "spine_tui/languages/bash").mkdir()
    (folder / "__init__.py").write_text(BASH)
    (folder / "symbols.scm").write_text("(function_definition) @function\n")
    subprocess.run([sys.executable, "-c", USES_BASH], cwd=tmp_path, check=True)


def test_a_grammar_is_imported_only_when_it_is_used():
    script = (
        "import sys; from spine_tui.languages.symbols import find_symbols, language_of;"
        "assert language_of('a.rs'); find_symbols('a.go', b'');"
        "print(*(name for name in sys.modules if name.startswith('tree_sitter_')))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in loaded} == {"tree_sitter_go"}

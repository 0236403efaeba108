"""What a language's folder must give, and what it may leave to the defaults."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spine_tui
from spine_tui.events.artifacts import Target
from spine_tui.languages.conventions import new_test_path
from spine_tui.languages.language import is_test_path
from spine_tui.languages.sources import Sources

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


@pytest.mark.parametrize(
    ("code", "others", "expected"),
    [
        ("cart.py", ["tests/conftest.py", "tests/a/test_a.py"], "tests/a/test_cart_total.py"),
        ("cart.py", ["test_cart_total.py"], "test_cart_total_more.py"),
        ("src/cart.js", [], "src/Cart_total.test.js"),
        ("src/cart.ts", ["spec/a.spec.ts"], "spec/Cart_total.spec.ts"),
        ("shop/cart.go", ["till/till_test.go"], "shop/cart_total_test.go"),
        ("shop/src/a/cart.rs", [], "shop/tests/cart_total_test.rs"),
        ("src/main/java/shop/Cart.java", [], "src/test/java/shop/CartTotalTest.java"),
        ("src/Cart.php", ["unit/TillTest.php"], "unit/CartTotalTest.php"),
        ("cart.cpp", ["till_test.cpp"], "cart_total_test.cpp"),
    ],
)
def test_a_new_test_is_named_by_its_languages_convention(tmp_path, code, others, expected):
    sources = Sources(tmp_path, lambda: [code, *others])
    assert new_test_path(sources, Target(path=code, symbol="Cart.total")) == expected
    assert is_test_path(expected) and not is_test_path(code)


def test_one_languages_test_names_mean_nothing_in_another():
    assert is_test_path("CartTest.java")
    assert not is_test_path("SpeedTest.py") and not is_test_path("Contest.java")

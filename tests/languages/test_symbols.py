import pytest

from spine_tui.languages.language import language_of
from spine_tui.languages.symbols import find_symbols

PYTHON = '''\
import os

@cache
@other(1)
def load(path,
         mode="r"):  # why
    # a note
    """Read it.

    All of it.
    """
    def inner():
        return os.sep
    return open(path).read()  # "quoted"

# Not attached.

class Shop(Base):
    # Adds one.
    # Twice.
    async def add(self): pass

    class Meta:
        def key(self):
            return 1
# Trailing.
if os.name:
    def maybe(): ...
'''

OUTLINES = {
    "a.py": (
        PYTHON,
        "load function 3 14, Shop class 18 25, Shop.add method 21 21, Shop.Meta class 23 25, "
        "Shop.Meta.key method 24 25, maybe function 28 28",
    ),
    "a.js": (
        "export const f = (a) =>\n  a + 1;\nconst n = 3;\nexport default class A {\n"
        "  static m() {}\n  h = () => {};\n}\nfunction* g() {}\nexports.k = function () {};\n"
        "B.prototype.p = function () {};\nmodule.exports = { q() {} };\n",
        "f function 1 2, A class 4 7, A.m method 5 5, A.h method 6 6, g function 8 8, "
        "k function 9 9, B.p method 10 10, q function 11 11",
    ),
    "a.ts": (
        "interface I { a: number }\n@Component()\nexport class A {\n  @Input()\n  m(): void {}\n}\n"
        "namespace N {\n  export function f<T>(x: T) {}\n}\n",
        "I class 1 1, A class 2 6, A.m method 4 5, N.f function 8 8",
    ),
    "a.tsx": ("export const App = () => <div>hi</div>;\n", "App function 1 1"),
    "a.go": (
        "package a\ntype S[T any] struct {\n\tn int\n}\nfunc (s *S[T]) Push() {}\nfunc New() {}\n",
        "S class 2 4, S.Push method 5 5, New function 6 6",
    ),
    "a.rs": (
        "#[derive(Debug)]\nstruct S<T>(T);\nimpl<T> Show for S<T> {\n    #[inline]\n"
        "    fn show(&self) {}\n}\nmod tests {\n    fn t() {}\n}\n",
        "S class 1 2, S.show method 4 5, tests.t function 8 8",
    ),
    "A.java": (
        "class A {\n  A() {}\n  @Override\n  public int f() { return 1; }\n"
        "  enum E { X; void g() {} }\n}\n",
        "A class 1 6, A.A method 2 2, A.f method 3 4, A.E class 5 5, A.E.g method 5 5",
    ),
    "a.c": (
        "typedef struct {\n  int x;\n} point;\nstruct other *p;\nint declared(void);\n#ifdef X\n"
        "static char *name(void)\n{\n  return 0;\n}\n#endif\n",
        "point class 1 3, name function 7 10",
    ),
    "a.cpp": (
        "namespace n {\nclass A {\n  int f() { return 1; }\n};\ntemplate <class T>\n"
        "T &B<T>::get() { return x; }\nA::~A() {}\n}\n",
        "A class 2 4, A.f method 3 3, B.get method 5 6, A.~A method 7 7",
    ),
    "a.php": (
        "<?php\nfunction f() {}\nclass A {\n  #[Route]\n  public function m() {}\n}\n",
        "f function 2 2, A class 3 6, A.m method 4 5",
    ),
}


@pytest.mark.parametrize("path", OUTLINES)
@pytest.mark.parametrize("windows", [False, True])
def test_outline(path, windows):
    source, expected = OUTLINES[path]
    if windows:
        source, path = "\ufeff" + source.replace("\n", "\r\n"), path.upper()
    found = find_symbols(path, source.encode())
    assert ", ".join(f"{s.name} {s.kind} {s.start_line} {s.end_line}" for s in found) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_python_details(newline):
    load, shop, add, *_ = find_symbols("a.py", PYTHON.replace("\n", newline).encode())
    assert load.header == '@cache\n@other(1)\ndef load(path,\n         mode="r"):  # why'
    assert load.doc == "Read it.\n\nAll of it."
    assert {"cache", "os", "sep", "open", "read"} <= load.references
    assert not {"load", "quoted", "note"} & load.references
    assert (shop.doc, add.doc) == ("", "Adds one.\nTwice.")


@pytest.mark.parametrize(
    ("path", "source", "header"),
    [
        ("a.js", "/**\n * Adds.\n */\nexport const f = (a) => {\n};", "export const f = (a) => {"),
        ("a.rs", "/// Adds.\n#[inline]\nfn f() {\n}\n", "#[inline]\nfn f() {"),
        ("a.go", "package a // no\n// Adds.\nfunc F() {\n}\n", "func F() {"),
        ("a.c", "/* Adds. */\nint f(void)\n{\n}\n", "int f(void)\n{"),
        (
            "A.java",
            "class A {\n\t/** Adds. */\n\tint f(\n\t\tint a) {\n\t}\n}",
            "int f(\n\tint a) {",
        ),
    ],
)
def test_comment_and_header(path, source, header):
    symbol = find_symbols(path, source.encode())[-1]
    assert (symbol.doc, symbol.header) == ("Adds.", header)


def test_unknown_language():
    assert language_of("notes.txt") is None
    assert find_symbols("notes.txt", b"def f(): pass") == []


def test_broken_and_deeply_nested_source():
    broken = b"def a():\n    return '\xe9'\n\nx = = 1\n\ndef b():\n    pass\n"
    assert [symbol.name for symbol in find_symbols("a.py", broken)] == ["a", "b"]
    deep = b"function f() { return " + b"[" * 20_000 + b"x" + b"]" * 20_000 + b"}"
    assert find_symbols("a.js", deep)[0].references == {"x"}
    assert len(find_symbols("A.java", b"class A {" * 5000 + b"}" * 5000)) == 50


def test_a_declare_block_defines_nothing():
    source = b"declare namespace shop {\n  interface cart {}\n}\nfunction total() {}\n"
    assert [symbol.name for symbol in find_symbols("shop.ts", source)] == ["total"]

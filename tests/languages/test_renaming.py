"""In each file, `OLD` must take the new name and the old name as spelt must stay."""

import pytest

from spine_tui.editing.renaming import path_after, renamed, uses_of
from spine_tui.languages.sources import Sources
from tests.projects import Folder

CASES = {
    "a Java method": (
        "Cart.size",
        {
            "Cart.java": """class Cart implements Sized {
  List<Item> items; int size;
  public int OLD() { return items.size() + this.size + size; }
  boolean empty() { return OLD() == 0 && this.OLD() == 0; }
}""",
            "Sized.java": "interface Sized { int OLD(); }",
            "Bag.java": "class Bag extends Cart { public int OLD() { return super.OLD(); } }",
            "Box.java": "class Box { int size() { return 1; } int twice() { return size(); } }",
            "Till.java": """class Till {
  int f(List<Cart> carts, Box box) {
    var cart = new Cart();
    carts.stream().map(Cart::OLD).map(List::size);
    return carts.size() + carts.get(0).OLD() + box.size() + cart.OLD() + new Cart().OLD();
  }
}""",
            "size.py": "cart.size()",
        },
    ),
    "a Java class": (
        "Cart",
        {
            "a/Cart.java": 'package a;\nclass OLD { OLD() {} String s = "Cart"; }',
            "a/Till.java": "package a;\nclass Till { OLD c = OLD.of(); }",
            "b/Use.java": "package b;\nimport a.OLD;\nclass Use extends a.OLD { List<OLD> c; }",
            "b/Other.java": "package b;\nimport c.Cart;\nclass Other { Cart a; }",
        },
    ),
    "a C function": (
        "total",
        {
            "src/impl.c": '#include "total.h"\nint OLD(int a) { return a; } /* total */',
            "include/api.h": "API int OLD(int);\n#define TWICE(a) (2 * OLD(a))\n",
            "test/t.c": 'int f(S *s) { puts("total"); return OLD(s->total) + map(&OLD, t.total); }',
            "include/s.h": "struct s { int total; };",
            "src/own.c": "static int total(void) { return total(); }",
        },
    ),
    "a static C function": (
        "total",
        {"a.c": "static int OLD(void) { return OLD(); }", "b.c": "int f() { return total(); }"},
    ),
    "a C++ method": (
        "Cart.size",
        {
            "src/cart.cpp": "int Cart::OLD() const { return items.size(); }\n"
            "bool Cart::empty() const { return !OLD(); }\n",
            "include/cart.h": "class SHOP_API Cart {\n  std::vector<int> items;\n"
            "  int OLD() const;\n  int OLD(int n) const { return n; }\n};\n",
            "cart_test.cpp": 'TEST_CASE("size") {\n  auto p = std::make_unique<Cart>();\n'
            "  Cart cart;\n  std::string name;\n  std::shared_ptr<Cart> q;\n"
            "  CHECK(cart.OLD() + p->OLD() + q->OLD() == name.size() + std::size(name));\n"
            "  call(&Cart::OLD);\n}\n",
        },
    ),
    "a C++ class": (
        "Cart",
        {
            "cart.hpp": "class OLD { OLD(); ~OLD(); };",
            "src/a.cpp": '#include "Cart.hpp"\nOLD::OLD() {}\nOLD::~OLD() {}\nshop::OLD c;',
            "src/a_test.cpp": "TEST(Cart, Is) { OLD c; }",
        },
    ),
    "a Rust method": (
        "Cart.len",
        {
            "src/cart.rs": "struct Cart { items: Vec<u8>, len: u8 }\n"
            "impl Cart { fn OLD(&self) -> usize { self.items.len() + self.len } }\n"
            "impl Bag { fn len(&self) {} }",
            "tests/a.rs": "fn a(s: &str) { let c = Cart::new();\n"
            "assert_eq!(c.OLD(), s.len()); Cart::OLD(&c); Vec::len(&v); }",
        },
    ),
    "a Rust function": (
        "add",
        {
            "src/lib.rs": "pub fn OLD() {}\nfn b() { assert!(OLD() == x.add(1)); Add::add(1); }",
            "tests/a.rs": "use shop::*;\nfn a() { OLD(); shop::OLD(); }",
            "tests/b.rs": "fn a() { shop::OLD(); }",
        },
    ),
    "a Go method": (
        "Cart.Add",
        {
            "cart.go": "package a\ntype Cart struct{}\nfunc (c *Cart) OLD() {}\n"
            "type Adder interface { OLD() }\nfunc NewCart() *Cart {}\n",
            "b/b.go": "package b\nfunc f(a a.Adder) {\n\tvar wg sync.WaitGroup\n\twg.Add(1)\n"
            "\tc := a.NewCart()\n\tc.OLD()\n\ta.OLD()\n}\n",
        },
    ),
    "a Go function": (
        "Add",
        {
            "calc.go": "package maths\nfunc OLD() { wg.Add(1) }\n",
            "cmd/a.go": 'package main\nimport "x/maths"\nfunc f() { maths.OLD(); wg.Add(1) }\n',
        },
    ),
    "a TypeScript method": (
        "Cart.add",
        {
            "cart.ts": "class Cart { seen = new Set(); OLD(x: number) { this.seen.add(x); } }",
            "use.js": "const cart = new Cart();\ncart?.OLD(1);",
        },
    ),
    "a nested Ruby class": (
        "Shop.Cart",
        {
            "lib/cart.rb": "module Shop\n  class OLD\n  end\nend\n",
            "test/a_test.rb": "Shop::OLD.new\n",
        },
    ),
}


@pytest.mark.parametrize(("symbol", "files"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_rename_reaches_the_uses_and_spares_the_namesakes(tmp_path, symbol, files, newline):
    files = {path: text.replace("\n", newline) for path, text in files.items()}
    old = symbol.rpartition(".")[2]
    Folder(tmp_path, {path: text.replace("OLD", old) for path, text in files.items()})
    sources = Sources.of(tmp_path)
    after = renamed(sources, uses_of(sources, next(iter(files)), symbol), old, "OLD")
    expected = {path: text for path, text in files.items() if "OLD" in text}
    assert {path: content.decode() for path, content in after.items()} == expected


def test_only_a_java_class_takes_its_file_along():
    assert path_after("a/Cart.java", "Cart", "Basket") == "a/Basket.java"
    assert path_after("a/Cart.java", "Cart.Cart", "Basket") == "a/Cart.java"
    assert path_after("a/Cart.ts", "Cart", "Basket") == "a/Cart.ts"

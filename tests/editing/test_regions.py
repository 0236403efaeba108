"""The cases here are model-written and model-labelled."""

import textwrap
import warnings

import pytest

from spine_tui.editing.regions import replace_lines, replace_symbol
from spine_tui.editing.search_replace import EditError

SHOP = '''\
"""Shop."""

import os


class Cart:
    # Sums.
    @cached
    def total(self, tax):
        """The total.

        With tax.
        """
        if tax:
            return self.net - tax
        return self.net

    def clear(self):
        self.net = 0


def clear():
    return os.sep
'''
FIXED = SHOP.replace("net - tax", "net + tax")
TOTAL = "def total(self, tax):\n    if tax:\n        return self.net + tax\n    return self.net\n"
METHOD = textwrap.indent(TOTAL, "    ")


def replaced(path, before, name, code):
    return replace_symbol(path, before.encode(), name, code).decode()


@pytest.mark.parametrize(
    "reply",
    [
        TOTAL,
        METHOD,
        METHOD.strip(),
        textwrap.indent(TOTAL, " " * 12),
        TOTAL.replace("    ", "\t"),
        TOTAL.replace("    ", "  "),
        TOTAL.replace("\n", "  \r\n"),
        "@cached\n" + TOTAL,
        "class Cart:\n" + METHOD + "\n    def clear(self):\n        pass\n",
        "class Solution:\n" + METHOD,
        "import os, math\n" + TOTAL + "\n# Example\ntax = 3\nprint(total(Cart(), math.pi))\n",
        "import math\n\n" + METHOD,
        TOTAL + "def unused():\n    pass\n",
        TOTAL.replace("+", "*") + TOTAL,
        TOTAL + "\nThis adds the tax.\n",
        FIXED,
    ],
)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()])
def test_every_shape_of_reply_gives_the_same_file(reply, save):
    assert replaced("a.py", save(SHOP), "total", reply) == save(FIXED)


def test_takes_what_the_definition_needs_and_no_more():
    reply = (
        "import os, re\nfrom math import floor, ceil, tax\nRATE = 2\nother = 3\n"
        "def rounded(x):\n    return floor(x * RATE)\n"
        "def clear():\n    return 1\n"
        "def total(self, tax):\n    clear()\n    return self._net() + tax\n"
        "def _net(self):\n    return rounded(self.net) + len(os.sep)\n"
    )
    assert replaced("a.py", SHOP, "Cart.total", reply) == (
        SHOP.replace(
            "import os\n\n\n",
            "import os\nfrom math import floor\n\n\nRATE = 2\n\n\n"
            "def rounded(x):\n    return floor(x * RATE)\n\n\n",
        )
        .replace(
            "    # Sums",
            "    def _net(self):\n        return rounded(self.net) + len(os.sep)\n\n    # Sums",
        )
        .replace("if tax:\n            return self.net - tax", "clear()")
        .replace("return self.net\n", "return self._net() + tax\n")
    )


QUERY = 'class A:\n    def f(self):\n        return """\n        one\n        two\n        """, 1\n'
CASES = {
    "the missing import is the bug": (
        ("a.py", "#!/bin/python\ndef f():\n    return math.pi\n", "f"),
        "import math\ndef f():\n    return math.pi\n",
        "#!/bin/python\nimport math\n\n\ndef f():\n    return math.pi\n",
    ),
    "a sibling submodule": (
        ("a.py", "import a.b\ndef f(): pass\n", "f"),
        "import a.c, a.d\ndef f(): a.c.g()",
        "import a.b\nimport a.c\ndef f(): a.c.g()\n",
    ),
    "a string dedented with the code": (
        ("a.py", QUERY, "f"),
        'def f(self):\n    return """\n    one\n    three\n    """, 2\n',
        QUERY.replace("two", "three").replace("1", "2"),
    ),
    "a string left where it was": (
        ("a.py", QUERY, "f"),
        'def f(self):\n    return """\n        one\n        two\n        """, 2\n',
        QUERY.replace("1", "2"),
    ),
    "a new string": (
        ("a.py", "class A:\n    def f(self):\n        pass\n", "f"),
        'def f(self):\n    return """a\n b\n"""\n',
        'class A:\n    def f(self):\n        return """a\n b\n"""\n',
    ),
    "the setter of a property": (
        ("a.py", "@p\ndef x(s):\n    a\n@x.setter\ndef x(s, v):\n    b\n", "x"),
        "def x(s, v):\n    c\n",
        "@p\ndef x(s):\n    a\n@x.setter\ndef x(s, v):\n    c\n",
    ),
    "a class": (
        ("a.py", '@d\nclass A:\n    """Doc."""\n\n    n = 1\nB = 1\n', "A"),
        "class A:\n    n = 2\n",
        '@d\nclass A:\n    """Doc."""\n\n    n = 2\nB = 1\n',
    ),
    "a file that is broken": (
        (
            "a.py",
            "def f(a) :) \n    return a\n\ndef g():\n    return 1\n",
            "g",
        ),
        "def g():\n    return 2",
        "def f(a) :) \n    return a\n\ndef g():\n    return 2\n",
    ),
    "export is kept": (
        ("a.js", "import { a } from 'm';\n\nexport const f = () => a; // why\n", "f"),
        "import { a, b, c } from 'm';\nconst f = () => a + b;\nconsole.log(f(c));",
        "import { a } from 'm';\nimport { b } from 'm';\n\nexport const f = () => a + b; // why\n",
    ),
    "a bare JavaScript method": (
        ("a.js", "class A {\n  m() {\n    return 1;\n  }\n}\n", "A.m"),
        "m() {\n    return this.n();\n}\nn() {\n    return `\n x`;\n}",
        "class A {\n  n() {\n    return `\n x`;\n  }\n\n  m() {\n    return this.n();\n  }\n}\n",
    ),
    "a shared line": (
        ("a.ts", "class A { m() { return 1; } n() {} }\n", "m"),
        "m() { return 2; }",
        "class A { m() { return 2; } n() {} }\n",
    ),
    "Go": (
        ("a.go", "package a\n\n// M.\nfunc (s *S) M() int {\n\treturn 1\n}\n", "S.M"),
        'package main\nimport (\n"fmt"\n"math/rand/v2"\n)\nfunc (s *S) M() int {\n'
        "    return rand.Int()\n}\nfunc main() { fmt.Println() }",
        'package a\n\nimport "math/rand/v2"\n\n// M.\nfunc (s *S) M() int {\n'
        "\treturn rand.Int()\n}\n",
    ),
    "Rust": (
        (
            "a.rs",
            "use a::B;\nimpl S {\n    #[inline]\n    pub fn f() {\n        1;\n    }\n}\n",
            "f",
        ),
        "use std::cmp::{max, min};\nfn f() {\n    max(1, 2);\n}",
        "use a::B;\nuse std::cmp::{max};\nimpl S {\n    #[inline]\n    pub fn f() {\n"
        "        max(1, 2);\n    }\n}\n",
    ),
    "a Java overload": (
        (
            "A.java",
            "class A {\n  int f() { return 1; }\n  @Override\n  int f(int a) {\n  }\n}\n",
            "f",
        ),
        "import java.util.List;\nint f(int a) {\n  List.of();\n}",
        "import java.util.List;\n\nclass A {\n  int f() { return 1; }\n  @Override\n"
        "  int f(int a) {\n    List.of();\n  }\n}\n",
    ),
    "C": (
        ("a.c", "#include <stdio.h>\n\nint f(int a)\n{\n\treturn a;\n}\n", "f"),
        "#include <stdlib.h>\nint g(int a) { return abs(a); }\n"
        "int f(int a)\n{\n  return g(a);\n}\n",
        "#include <stdio.h>\n#include <stdlib.h>\n\nint g(int a) { return abs(a); }\n\n"
        "int f(int a)\n{\n\treturn g(a);\n}\n",
    ),
    "PHP": (
        (
            "a.php",
            "<?php\nclass A {\n    public function m() {\n        return 1;\n    }\n}\n",
            "m",
        ),
        "public function m() {\n    return 2;\n}",
        "<?php\nclass A {\n    public function m() {\n        return 2;\n    }\n}\n",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_replaces(case):
    target, reply, after = CASES[case]
    assert replaced(*target, reply) == after


@pytest.mark.parametrize(
    ("path", "before", "name", "reply", "reason"),
    [
        ("a.py", SHOP, "missing", TOTAL, r"defines: Cart \(line 6\)"),
        ("a.py", SHOP, "total", TOTAL.replace("total", "totals"), "does not define"),
        ("a.py", SHOP, "total", "", "does not define"),
        ("a.py", SHOP, "clear", "class Cart:\n    def clear(self): pass", "does not define"),
        ("a.py", SHOP, "total", "def total(self):\n    # ... rest unchanged\n    pass", "placeh"),
        ("a.py", SHOP, "total", "def total(self, tax, more):\n    ...", "placeholder"),
        ("a.py", SHOP, "total", "def total(self):\n    x = 1\n    return (x,\n", "syntax|define"),
        ("a.py", SHOP, "total", "def total(self):\n    x = 1\n  return x\n", "syntax"),
        ("a.py", SHOP, "total", "def total(self):\n    x = 1\nreturn x\n", "syntax"),
        ("a.py", SHOP, "total", "def total(self):\nreturn 1\n", "syntax"),
        ("a.py", "class A:\n def f(s): 1\nclass B:\n def f(s): 1\n", "f", "", "A.f .* B.f"),
        ("a.py", "def f(): 1\ndef f(): 2\n", "f", "def f(): 3", "more than once"),
        ("a.js", "function f() {}\n", "f", "function f() {\n  if (a) {\n}", "syntax|define"),
        ("a.cpp", "int A::f() { return 1; }\n", "A::f", "int f() { return 2; }", "in its place"),
        ("a.txt", "def f(): 1", "f", "def f(): 2", "by lines"),
        ("a.py", "def f(): 1\n\0", "f", "def f(): 2", "binary"),
    ],
)
def test_refuses(path, before, name, reply, reason):
    with pytest.raises(EditError, match=reason):
        replaced(path, before, name, reply)


def test_unchanged_lines_keep_their_bytes():
    before = b"def f():  \r\n    # Ren\xe9e\n    a = 1\t\r\n  \n    return a\r\n"
    reply = "def f():\n    # Ren\ufffde\n    a = 1\n\n    return a + 1\n"
    after = before.replace(b"return a", b"return a + 1")
    assert replace_symbol("a.py", before, "f", reply) == after
    assert replace_lines("a.py", before, 1, 5, reply) == after


@pytest.mark.parametrize(
    ("before", "start", "end", "text", "after"),
    [
        (b"", 1, 0, "a", b"a\n"),
        (b"", 1, 1, "a\nb\n", b"a\nb\n"),
        (b"a\r\nb\nc", 2, 2, " x\ny", b"a\r\n x\ny\nc"),
        (b"\xef\xbb\xbfa\r\nb", 1, 0, "x", b"\xef\xbb\xbfx\r\na\r\nb"),
        (b"a\r\nb", 3, 2, "c\n", b"a\r\nb\r\nc"),
        (b"a\nb\n", 1, 1, "", b"b\n"),
        (b"a\x0cb\nc\n", 2, 2, "d", b"a\x0cb\nd\n"),
    ],
)
def test_replace_lines(before, start, end, text, after):
    assert replace_lines("a.txt", before, start, end, text) == after


@pytest.mark.parametrize(("start", "end"), [(0, 1), (1, 3), (3, 1), (4, 3)])
def test_lines_outside_the_file(start, end):
    with pytest.raises(EditError, match="has 2 lines"):
        replace_lines("a.txt", b"a\nb\n", start, end, "x")


def test_checking_python_is_silent():
    with warnings.catch_warnings(record=True, action="always") as caught:
        replace_symbol("a.py", b"def f(): 1\n", "f", 'def f(): return "\\d" is 1')
    assert caught == []

"""Stack traces and compilers' messages, as each tool prints them."""

import pytest

from spine_tui.languages.frames import frames_in

CART, CART_TEST = "src/main/java/com/acme/Cart.java", "src/test/java/com/acme/CartTest.java"
PATHS = [
    CART,
    CART_TEST,
    "src/main/java/com/acme/Assert.java",
    "app/(shop)/[id]/page.tsx",
    "src/lib.rs",
    "cart.h",
    *(f"{stem}.{kind}" for stem in ("cart", "check") for kind in ("py", "js", "go", "rb", "php")),
    *(f"{stem}.{kind}" for stem in ("cart", "check") for kind in ("c", "cpp")),
]


def resolve(name):
    name = name.removeprefix("/my work/").removeprefix("./")
    return next((path for path in PATHS if f"/{path}".endswith(f"/{name}")), None)


CASES = {
    "java": (
        "java.lang.IllegalStateException: no\n"
        "\tat org.junit.Assert.fail(Assert.java:89)\n"
        "\tat app//com.acme.Cart$Line.<init>(Cart.java:30)\n"
        "\tat com.acme.CartTest.lambda$total$0(CartTest.java:12)\n"
        "\tat java.base/java.util.ArrayList.forEach(ArrayList.java:1511)\n"
        "Caused by: java.lang.ArithmeticException: / by zero\n"
        "\tat com.acme.Cart.share(Cart.java:8)\n"
        "\tat com.acme.Cart$Line.<init>(Cart.java:28)\n\t... 3 more",
        [(CART_TEST, 12), (CART, 30), (CART, 28), (CART, 8)],
    ),
    "javac": (
        f"{CART_TEST}:2: warning: [removal] old\n{CART}:7: error: ';' expected",
        [(CART_TEST, 2), (CART, 7)],
    ),
    "maven": (f"[ERROR] /my work/{CART}:[7,21] cannot find symbol", [(CART, 7)]),
    "surefire": (
        "[ERROR]   CartTest.total:12->check:30 expected: <5> but was: <1>",
        [(CART_TEST, 12), (CART_TEST, 30)],
    ),
    "gradle": ("    org.opentest4j.AssertionFailedError at CartTest.java:12", [(CART_TEST, 12)]),
    "gcc": (
        "In file included from check.c:1:\ncart.h:4:9: error: expected ';'\n"
        "cart.c:9:1: error: expected '}'",
        [("check.c", 1), ("cart.c", 9), ("cart.h", 4)],
    ),
    "assert": ("a.out: check.c:6: main: Assertion `add(2, 3) == 5' failed.", [("check.c", 6)]),
    "assert on macOS": (
        "Assertion failed: (add(2, 3) == 5), function main, file check.c, line 6.",
        [("check.c", 6)],
    ),
    "sanitizer": (
        "    #0 0x55d0c8a in sum(int const*, int) /my work/cart.cpp:5:14\n"
        "    #1 0x55d0c9b in main /my work/check.cpp:9\n"
        "    #2 0x7f3e249 in __libc_start_call_main ../sysdeps/nptl/libc_start_call_main.h:58\n"
        "SUMMARY: AddressSanitizer: stack-buffer-overflow /my work/cart.cpp:5:14 in sum",
        [("check.cpp", 9), ("cart.cpp", 5)],
    ),
    "catch2": (
        "check.cpp:4\n.......\n\ncheck.cpp:6: FAILED:\n  REQUIRE( add(2, 3) == 5 )",
        [("check.cpp", 4), ("check.cpp", 6)],
    ),
    "unity": ("check.c:8:test_add:FAIL: Expected 5 Was -1", [("check.c", 8)]),
    "recursion": (
        '  File "/my work/check.py", line 3, in test\n  File "cart.py", line 2, in f\n'
        '  File "cart.py", line 5, in g\n  File "cart.py", line 2, in f',
        [("check.py", 3), ("cart.py", 5), ("cart.py", 2)],
    ),
    "faulthandler": (
        '  File "cart.py", line 2 in f\n  File "check.py", line 3 in test',
        [("check.py", 3), ("cart.py", 2)],
    ),
    "pytest": ("check.py:3: in test\ncart.py:2: KeyError", [("check.py", 3), ("cart.py", 2)]),
    "node": (
        "    at add (file:///my%20work/cart.js:2:9)\n    at /my work/check.js:4:1\n"
        "    at run (/my work/node_modules/x/cart.js:7:1)",
        [("check.js", 4), ("cart.js", 2)],
    ),
    "babel": ("SyntaxError: /my work/cart.js: Unexpected token (3:4)", [("cart.js", 3)]),
    "tsc": ("app/(shop)/[id]/page.tsx(3,7): error TS2322", [("app/(shop)/[id]/page.tsx", 3)]),
    "go": (
        "shop.Add(...)\n\t/my work/cart.go:4\nshop.TestAdd(0x0?)\n\t/my work/check.go:6 +0x1d",
        [("check.go", 6), ("cart.go", 4)],
    ),
    "rust": (
        "thread 'a' panicked at src/lib.rs:2:5:\n   at ./src/lib.rs:2:5\n   at ./src/lib.rs:9:9",
        [("src/lib.rs", 9), ("src/lib.rs", 2)],
    ),
    "doctest": ("---- src/lib.rs - add (line 3) stdout ----", [("src/lib.rs", 3)]),
    "ruby": (
        "     # ./cart.rb:3:in `/'\n     # ./check.rb:7:in 'block (2 levels)'",
        [("check.rb", 7), ("cart.rb", 3)],
    ),
    "php": (
        "Error in /my work/cart.php on line 3\n#0 /my work/check.php(8): add()",
        [("check.php", 8), ("cart.php", 3)],
    ),
    "no place": ("cart.c:0: see example.com:8080, version 1.2:3", []),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_frames_are_the_projects_own_and_outermost_first(text, expected):
    assert frames_in(text, resolve) == expected
    assert frames_in(text.replace("\n", "\r\n"), resolve) == expected

"""Valid code is never refused for a macro or for syntax newer than the grammar."""

import pytest

from spine_tui.editing.regions import replace_symbol
from spine_tui.editing.syntax import new_syntax_error
from spine_tui.languages.symbols import find_symbols

MACROS = """\
LIB_BEGIN_NAMESPACE
class LIB_API Cart : public Base {
  Q_OBJECT
 public:
  LIB_INLINE int size() const LIB_NOEXCEPT { return 1'000; }
};
LIB_API int walk(List *all) {
#ifdef FAST
  if (quick('{')) {
#else
  if (slow(R"x(")x")) {
#endif
    list_for_each(item, all) { TRACE(item) }
  }
#if 0
  { not code
#endif
  return va_arg(ap, char *);
}
LIB_END_NAMESPACE
"""


def method(code):
    return "A.java", f"class A {{ A() {{ {code} }} }}"


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.cpp", MACROS),
        ("a.c", "#define OPEN { \\\n (\nstruct a b = { .c = 1\n};\n#include <a.h>"),
        method("switch (o) { case Shape.Dot(int x) -> {} case A _, B _ -> {} }"),
        method("switch (o) { case final String s -> {} }"),
        method("check();\n super(a, 1);"),
        ("A.java", "import module java.base;\nclass A { void f(String @Nullable ... a) {} }"),
        ("a.ts", 'export type * from "a";\nexport { a } from "a" with { type: "json" };'),
        ("a.ts", 'interface A<in out T> {}\nconst a = await load<typeof import("./a")>();'),
        ("a.tsx", 'const a = b && <a href="?a=1&b=2">Tom & Jerry</a>;'),
        ("a.rs", 'unsafe extern "C" { safe fn f(); }\nfn g() { m!(~ $); str![[""]]; }'),
        ("a.go", "package a\nfunc f() { _ = new(1 + 2) }"),
    ],
    ids=lambda value: value[:12],
)
def test_valid_code_is_accepted_and_a_stray_bracket_is_not(path, code):
    for saved in (code, "\ufeff" + code.replace("\n", "\r\n")):
        assert new_syntax_error(path, b"", saved.encode()) is None
        assert new_syntax_error(path, saved.encode(), f"{saved}\n}}".encode())


@pytest.mark.parametrize(
    ("broken", "problem"),
    [
        ("return f(a;", "line 3: unexpected '}'"),
        ("return a", "line 2: missing ';'"),
        ("a = 1\n  return a;", "line 2: missing ';'"),
        ("return a + ;", "line 2: nothing follows '+'"),
        ('puts("a);', "line 2: '\"' is never closed"),
        ("if (a) {", "line 1: '{' is never closed"),
        ("/* a", "line 2: '/*' is never closed"),
        ("#ifdef A", "an #if has no #endif"),
    ],
)
def test_what_no_macro_could_explain_is_refused_in_c(broken, problem):
    assert new_syntax_error("a.c", b"", f"int f() {{\n  {broken}\n}}\n".encode()) == problem


def test_macros_hide_no_definition_and_stay_in_its_text():
    symbols = find_symbols("a.cpp", MACROS.encode())
    assert [(s.name, s.end_line) for s in symbols] == [("Cart", 6), ("Cart.size", 5), ("walk", 19)]
    assert symbols[0].whole.text.startswith(b"class LIB_API Cart")


@pytest.mark.parametrize("start", ["", "LIB_API "])
def test_a_function_may_be_rewritten_with_a_macro(start):
    after = f"{start}int f() {{\n  each(a, b) {{ n++; }}\n  return va_arg(ap, char *);\n}}\n"
    before = f"{start}int f() {{\n  return 0;\n}}\n"
    for reply in (after, after.removeprefix(start)):
        assert replace_symbol("a.c", before.encode(), "f", reply).decode() == after

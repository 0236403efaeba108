"""The cases here are model-written and model-labelled."""

# One case a line keeps the tables easy to scan.
# ruff: noqa: E501

import pytest

from spine_tui.editing.document import MAX_BYTES
from spine_tui.editing.search_replace import EditError, search_replace

LONG = '''\
def settle_account(ledger, entries, limit=100):
    """Settle whatever is outstanding."""
    balance = ledger.opening_balance
    # Refunds are handled separately.
    for entry in entries:
        if entry.amount < limit and entry.kind == "payment":
            balance += entry.amount
            continue
        ledger.contract(entry.note.lstrip(), MAX_ATTEMPTS, row1)
    ledger.synchronise(entries)
    return balance
'''
NEW = LONG.replace("return balance", "return round(balance)")
IF = "def f(a):\n    if a:\n        g(a)\n    return a\n"
BODY = "def f(a):\n    b = a + 1\n    c = b * 2\n    return c\n"
GO = "package a\n\nfunc f() {\n\tfor {\n\t\tg()\n\t}\n}\n"

# name: path, before, search, replace, after
APPLIED = {
    "flush-left line grows": ("a.py", IF, "return a", "if b:\n    return 0\nreturn a", IF.replace("    return", "    if b:\n        return 0\n    return")),
    "only the first line is bare": ("a.py", IF, "return a", "if b:\n        return 0\n    return a", IF.replace("    return", "    if b:\n        return 0\n    return")),
    "a statement is added flush left": ("a.py", IF, "g(a)\n", "g(a)\nh(a)\n", IF.replace("g(a)", "g(a)\n        h(a)")),
    "a statement is added in place": ("a.py", IF, "g(a)", "g(a)\n        h(a)", IF.replace("g(a)", "g(a)\n        h(a)")),
    "half the indent": ("a.py", IF, "    g(a)\n", "    g(a)\n    h(a)\n", IF.replace("g(a)", "g(a)\n        h(a)")),
    "a header gains a body line": ("a.py", IF, "if a:\n", "if a:\n    h()\n", IF.replace("a:\n  ", "a:\n        h()\n  ")),
    "a function follows a return": ("a.py", IF, "return a", "return a\n\n\ndef k():\n    pass", IF + "\n\ndef k():\n    pass\n"),
    "replacement at the file's indent": ("a.py", IF, "if a:\n    g(a)\n", "    if b:\n        g(b)\n", IF.replace("a:", "b:").replace("g(a", "g(b")),
    "a line is dedented": ("a.py", "if a:\n    b\n    c\n", "    c\n", "c\n", "if a:\n    b\nc\n"),
    "a line is indented": ("a.py", "if a:\n    b\nc\n", "c\n", "    c\n", "if a:\n    b\n    c\n"),
    "a YAML child": ("a.yml", "a:\n  web:\n    x: 1\n", "web:\n", "web:\n  y: 2\n", "a:\n  web:\n    y: 2\n    x: 1\n"),
    "two spaces for a tab": ("a.go", GO, "  for {\n    g()\n", "  for {\n    if a {\n      g()\n    }\n", GO.replace("g()", "if a {\n\t\t\tg()\n\t\t}")),
    "spaces and de-indented": ("a.go", GO, "g()\n", "if a {\n    g()\n}\n", GO.replace("g()", "if a {\n\t\t\tg()\n\t\t}")),
    "tabs for spaces": ("a.py", IF, "\tif a:\n\t\tg(a)\n", "\tif a:\n\t\tif b:\n\t\t\tg(a)\n", IF.replace("g(a)", "if b:\n            g(a)")),
    "aligned columns": ("a.c", "int a   = 1;\nint bcd = 2;\n", "int a = 1;\n", "int a   = 3;\n", "int a   = 3;\nint bcd = 2;\n"),
    "mixed line ends": ("a.txt", "a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nx\nb\nc\n", "a\r\nx\r\nb\nc\r\nd\n"),
    "CRLF in the search": ("a.txt", "a\nb\n", "a\r\nb\r\n", "c\r\nd\r\n", "c\nd\n"),
    "a forgotten newline": ("a.txt", "a\nb\n", "a\n", "c", "c\nb\n"),
    "a trailing comment goes": ("a.py", "a  # x\nb\n", "  # x\n", "", "a\nb\n"),
    "a de-indented deletion": ("a.py", BODY, "b = a + 1\n", "", BODY.replace("    b = a + 1\n", "")),
    "the last line goes": ("a.txt", "a\nb", "b\n", "", "a"),
    "everything goes": ("a.txt", "a\n", "a\n", "", ""),
    "no final newline is gained": ("a.txt", "a\r\nb", "b", "c\nd\n", "a\r\nc\r\nd"),
    "blank lines the file lacks": ("a.py", BODY, "\n    c = b * 2\n\n", "\n    c = b\n\n", BODY.replace(" * 2", "")),
    "blank lines the file has": ("a.txt", "a\n\nb \n\nc\n", "b\n\n", "", "a\n\nc\n"),
    "nesting tells two apart": ("a.py", "if a: \n  b\n  c\nif a: \n  b\nc\n", "if a:\n  b\nc\n", "d\n", "if a: \n  b\n  c\nd\n"),
    "bar numbers": ("a.py", BODY, " 2 |     b = a + 1\n 3 |     c = b * 2", " 2 |     c = a", "def f(a):\n    c = a\n    return c\n"),
    "grep numbers": ("a.py", BODY, "3:    c = b * 2", "    c = b\n    c += 1", BODY.replace(" * 2", "\n    c += 1")),
    "arrow numbers, stale": ("a.py", BODY, "  41→    return c", "  41→    return b", BODY.replace("n c", "n b")),
    "a numbered blank line": ("a.txt", "a\n\nb\n", "1: a\n2:\n3: b\n", "1: a\n2:\n3: c\n", "a\n\nc\n"),
    "an unnumbered new line": ("a.py", BODY, "4\t    return c\n", "    c += 1\n4\t    return c\n", BODY.replace("    r", "    c += 1\n    r")),
    "only the replacement is numbered": ("a.py", BODY, "    return c\n", "4:     c += 1\n5:     return c\n", BODY.replace("    r", "    c += 1\n    r")),
    "number keys are content": ("a.py", "d = {\n    2: 'a',\n    3: 'b',\n}\n", "2: 'a',\n3: 'b',\n", "2: 'x',\n3: 'y',\n", "d = {\n    2: 'x',\n    3: 'y',\n}\n"),
    "number keys under line numbers": ("a.py", "d = {\n    2: 'a',\n}\n", "1: d = {\n2:     2: 'a',\n", "d = {\n    2: 'b',\n", "d = {\n    2: 'b',\n}\n"),
    "curly quotes in the file": ("a.md", "It’s “on”.\n", 'It\'s "on".\n', "It’s off.\n", "It’s off.\n"),
    "inside Japanese": ("a.md", "今日は晴れです\n", "晴れ", "雨", "今日は雨です\n"),
    "an empty file": ("a.py", "", "", "a = 1\n", "a = 1\n"),
    "an empty file, no newline": ("a.txt", "", "", "a", "a"),
    "a broken file is improved": ("a.py", "a = (\nb = (\n", "a = (", "a = 1", "a = 1\nb = (\n"),
    "YAML with its own tags": ("a.yml", "a: !Ref b\n", "Ref b", "Ref c", "a: !Ref c\n"),
    "a protocol stub": ("a.py", "class P:\n    pass\n", "    pass\n", "    def f(self):\n        ...\n", "class P:\n    def f(self):\n        ...\n"),
    "a spread": ("a.js", "f(\n  a,\n);\n", "  a,\n", "  ...rest,\n", "f(\n  ...rest,\n);\n"),
    "a comment about the rest": ("a.py", BODY, "    c = b * 2\n", "    # The rest of the sum is existing debt.\n    c = b\n", BODY.replace("c = b * 2", "# The rest of the sum is existing debt.\n    c = b")),
    "a comment that trails off": ("a.py", BODY, "b * 2", "b  # wait for it...", BODY.replace("b * 2", "b  # wait for it...")),
    "a placeholder in a string": ("a.py", BODY, "b * 2", "'# ... rest unchanged'", BODY.replace("b * 2", "'# ... rest unchanged'")),
    "a heading": ("a.md", "# Old\n", "# Old", "# Existing code", "# Existing code\n"),
    "the replacement exists elsewhere": ("a.py", "a = 1\nif b:\n    a = 2\n", "a = 2", "a = 1", "a = 1\nif b:\n    a = 1\n"),
}  # fmt: skip

# name: path, before, search, replace, reason
REFUSED = {
    "inside a name": ("a.py", "READ_TIMEOUT = 3\n", "TIMEOUT = 3", "TIMEOUT = 4", "part of a longer"),
    "ends inside a name": ("a.py", "a = users\n", "a = user", "a = admin", "part of a longer"),
    "inside a number": ("a.py", "a = 100\n", "a = 10", "a = 20", "part of a longer"),
    "before a fraction": ("a.py", "a = 1.5\n", "a = 1", "a = 2", "part of a longer"),
    "inside an operator": ("a.py", "b = a <= 1\n", "a <", "a >", "part of a longer"),
    "inside a CSS name": ("a.css", "a { font-size: 1px }\n", "size: 1px", "size: 2px", "part of a longer"),
    "overlapping lines": ("a.txt", "a\na\na\n", "a\na\n", "b\n", "lines 1, 2"),
    "twice on one line": ("a.py", "f(a, a)\n", "a", "b", "line 1"),
    "at two depths": ("a.py", "if a:\n  b\nif c:\n  if d:\n    b\n", "  b\n", "  e\n", "lines 2, 5"),
    "exact only by chance": ("a.py", "if a:\n  b\nc\nif d:\n  b\n  c\n", "b\nc\n", "e\n", "lines 2, 5"),
    "once at the very end": ("a.txt", "a\nb\na", "a\n", "c\n", "lines 1, 3"),
    "CRLF and LF copies": ("a.txt", "a\r\nb\r\na\nb\n", "a\nb\n", "c\n", "lines 1, 3"),
    "numbered and twice": ("a.txt", "a\nb\na\n", "3: a", "3: c", "lines 1, 3"),
    "a typo fits twice": ("a.py", LONG + LONG, LONG.replace("separ", "seper"), NEW, "lines 1, 12"),
    "nested differently": ("a.py", IF, "if a:\n    g(a)\n    return a\n", "pass\n", "not found"),
    "spaces inside a string": ("a.py", "a = 'x  y'\n", "a = 'x y'\n", "a = 1\n", "1: a = 'x  y'"),
    "another key's number": ("a.py", "d = {\n    1: 'a',\n}\n", "    7: 'a',\n", "    7: 'b',\n", "not found"),
    "a key that is not there": ("a.py", "d = [\n    'a',\n]\n", "    404: 'a',\n", "    404: 'b',\n", "not found"),
    "a typo in a short block": ("a.py", LONG, "    # Refunds are handled seperately.\n", "", "4:     # Refunds"),
    "absent, common replacement": ("a.py", BODY, "    raise Oops()\n", "    return c\n", "not found"),
    "absent, only context remains": ("a.py", BODY, "    b = a + 1\n    c = b * 3\n", "    b = a + 1\n", "not found"),
    "absent, part of a line remains": ("a.py", BODY, "c = b * 3", "c = b", "not found"),
    "absent deletion": ("a.py", BODY, "    print(a)\n", "", "not found"),
    "a repeat with a deeper twin": ("a.py", "a\nx\nif c:\n  a\n  b\n", "a\nb\n", "a\nx\n", "already has"),
    "only the numbers differ": ("a.py", BODY, "4:     return c", "5:     return c", "line numbers"),
    "only the line ends differ": ("a.txt", "a\n", "a\r\n", "a\n", "the same"),
    "a blank search": ("a.py", BODY, "   \n", "a\n", "not found"),
    "nothing to search": ("a.py", "", "a", "b", "is empty"),
    "a bad dedent": ("a.py", BODY, "    c =", "  c =", "syntax"),
    "return outside a function": ("a.py", BODY, "    return c", "return c", "syntax"),
    "JSON": ("a.JSON", '{"a": 1}\n', "1", "1,", "syntax"),
    "TOML": ("a.toml", "a = 1\n", "a = 1", "a = 2\na = 3", "syntax"),
    "YAML": ("a.yml", "a: 1\n", "a: 1", "a: [1", "syntax"),
    "Go": ("a.go", GO, "g()", "g(", "syntax"),
    "Rust": ("a.rs", "fn f() { let a = 1; a }\n", "1;", "1", "syntax"),
    "Java": ("A.java", "class A { int a = 1; }\n", "1;", "1", "syntax"),
    "TypeScript": ("a.ts", "let a: B<C> = 1;\n", "= 1", "= {", "syntax"),
    "C": ("a.c", "int f() { return 1; }\n", "1; }", "1;", "syntax"),
    "PHP": ("a.php", "<?php\nf(1);\n", "1)", "1", "syntax"),
    "deep Python": ("a.py", "a = 1\n", "1", "-" * 100_000 + "2", "syntax"),
    "deep JSON": ("a.json", "1", "1", "[" * 100_000 + "]" * 100_000, "syntax"),
    "deep YAML": ("a.yml", "1", "1", "[" * 100_000 + "]" * 100_000, "syntax"),
    "UTF-16": ("a.txt", "a\0b\0", "a", "c", "UTF-16"),
    "a lone surrogate": ("a.txt", "a\n", "a", "\ud800", "broken Unicode"),
    "UTF-8 into Latin-1": ("a.txt", "Ren\udce9e\na\n", "a", "é", "not UTF-8"),
}  # fmt: skip


def edit(path, before, search, replace):
    return search_replace(path, before.encode(errors="surrogateescape"), search, replace)


@pytest.mark.parametrize("case", APPLIED)
def test_applies(case):
    *arguments, after = APPLIED[case]
    result = edit(*arguments)
    assert (result.after.decode(), result.already_applied) == (after, False)


@pytest.mark.parametrize("case", APPLIED)
def test_a_repeat_never_changes_the_file_again(case):
    path, _, search, replace, after = APPLIED[case]
    try:
        result = edit(path, after, search, replace)
    except EditError:
        return
    assert (result.after.decode(), result.already_applied) == (after, True)


@pytest.mark.parametrize("case", REFUSED)
def test_refuses(case):
    *arguments, reason = REFUSED[case]
    with pytest.raises(EditError, match=reason):
        edit(*arguments)


@pytest.mark.parametrize(
    ("real", "written"),
    [
        ("separately", "seperately"),
        ("outstanding", "outstandng"),
        ("continue", "contniue"),
        ("return", "retrun"),
        ("return balance", "return balnce"),
        ("in entries", "in entires"),
        ("synchronise", "synchronse"),
        ("balance += ", "balance+= "),
        ("in entries:", "in entries"),
    ],
)
def test_forgives_one_typo(real, written):
    result = edit("a.py", LONG, LONG.replace(real, written), NEW)
    assert (result.after.decode(), result.tier) == (NEW, 3)


@pytest.mark.parametrize(
    ("real", "written"),
    [
        ("100", "101"),
        ("100", "1000"),
        ("<", "<="),
        ("<", ">"),
        ("+=", "-="),
        ("==", "!="),
        (" and ", " or "),
        ("if entry", "if not entry"),
        ("return balance", "return -balance"),
        ("continue", "break"),
        ('"payment"', '"payments"'),
        ('"payment"', '"paymnet"'),
        ('"payment"', '"pay ment"'),
        ("settle_account", "settle_acount"),
        ("settle_account", "settle_accounts"),
        ("balance = ", "balanse = "),
        ("limit=", "limt="),
        ("lstrip", "rstrip"),
        ("lstrip", "strip"),
        ("row1", "row2"),
        ("MAX_", "MIN_"),
        ("ATTEMPTS", "ATTEMTS"),
        ("synchronise(entries", "synchronise(entry"),
        ("opening_balance", "opening_Balance"),
        ("ledger", "leger"),
        ("            continue\n", ""),
    ],
)
@pytest.mark.parametrize("replace", [NEW, "pass\n", None], ids=["corrected", "dropped", "carried"])
def test_refuses_a_near_miss(real, written, replace):
    search = LONG.replace(real, written)
    with pytest.raises(EditError, match="closest lines"):
        edit("a.py", LONG, search, replace or search + "done = True\n")


@pytest.mark.parametrize("replace", ["pass\n", NEW.replace("contract", "contact")])
def test_refuses_a_plausible_other_name(replace):
    with pytest.raises(EditError, match="not found"):
        edit("a.py", LONG, LONG.replace("contract", "contact"), replace)


def test_refuses_a_name_that_exists_in_the_file():
    with pytest.raises(EditError, match="not found"):
        edit("a.py", LONG + "synchronse = 1\n", LONG.replace("synchronise", "synchronse"), NEW)


@pytest.mark.parametrize(
    ("path", "placeholder"),
    [
        ("a.py", "# ..."),
        ("a.py", "..."),
        ("a.py", "# … same as before"),
        ("a.py", "# (rest of the function remains the same)"),
        ("a.py", "# existing code"),
        ("a.py", "# ... compute the totals ..."),
        ("a.py", "# Remaining validation omitted for brevity"),
        ("a.py", "pass  # TODO: implement"),
        ("a.py", '"""... rest unchanged ..."""'),
        ("a.js", "/* ... */"),
        ("a.js", "{/* existing code */}"),
        ("a.rs", "// keep the previous logic here"),
        ("a.go", "//...rest of implementation"),
        ("a.sql", "-- rest of the query unchanged"),
        ("a.html", "<!-- ... other rows ... -->"),
        ("a.md", "[... rest of the section unchanged ...]"),
    ],
)
def test_refuses_a_placeholder(path, placeholder):
    with pytest.raises(EditError, match="placeholder"):
        edit(path, "a();\nb();\nc();\n", "a();\nb();\nc();\n", f"x();\n{placeholder}\nc();\n")


@pytest.mark.parametrize(
    ("before", "search", "replace"),
    [
        ("import os\n", "import os\n", "import os\nimport re\n"),
        ("a = 1\n", "a = 1", "a = 10"),
        ("a = 10\n", "a = 10", "a = 1"),
        ("f()\n", "f()\n", "f()\nf()\n"),
        (IF, "if a:\n    g(a)\n", "if a:\n    g(a)\n    h(a)\n"),
        (BODY, "    b = a + 1\n    c = b * 2\n    return c\n", "    b = a + 1\n    return c\n"),
        ("if a:\n    if b:\n        c\n        d\n", "        d\n", "    d\n"),
        ("", "", "a = 1\n"),
    ],
)
def test_already_applied(before, search, replace):
    first = edit("a.py", before, search, replace)
    again = search_replace("a.py", first.after, search, replace)
    assert (first.already_applied, again.already_applied, again.after) == (False, True, first.after)


def test_size_limit():
    with pytest.raises(EditError, match="8 MiB"):
        search_replace("a.txt", b"a" * (MAX_BYTES + 1), "a", "b")


def test_large_files():
    lines = "".join(f"value_{n} = {n}\n" for n in range(50_000))
    assert edit("a.txt", lines, "  value_7 = 7\n", "").after.count(b"\n") == 49_999
    with pytest.raises(EditError, match="perhaps more"):
        edit("a.txt", "a\n" * 50_000, " a\n" * 20_000, "b\n")
    with pytest.raises(EditError) as refusal:
        edit("a.txt", '\\"  a' * 1_000_000, "absent", "b")
    assert len(str(refusal.value)) < 1000

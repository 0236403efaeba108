"""Which places are suspects, and in what order, with no model and no test run."""

import pytest

from spine_tui.checks.results import CheckResult, Failure, Frame, LineRuns
from spine_tui.events.artifacts import Target
from spine_tui.events.brief import Briefed
from spine_tui.languages.sources import Sources
from spine_tui.workflow.locate.coverage_scores import suspicion
from spine_tui.workflow.locate.places import Places
from spine_tui.workflow.locate.suspects import Locator
from tests.projects import TASK, Folder

# A table that `price` reads, a function that no failing test runs, and `price`, last.
PRICES = {
    "a.py": "RATES = [\n 1, 2,\n]\ndef other():\n return 0\ndef price(n):\n return RATES[n]\n",
    "a.js": "const rates = [\n 1, 2,\n];\nfunction other() {\n return 0; }\n"
    "function price(n) {\n return rates[n]; }\n",
    "a.ts": "export const rates: number[] = [\n 1, 2,\n];\nfunction other() {\n return 0; }\n"
    "export const price = (n: number) => {\n return rates[n]; };\n",
    "a.go": "var rates = []int{\n 1, 2,\n}\nfunc other() int {\n return 0 }\n"
    "func price(n int) int {\n return rates[n] }\n",
    "a.rs": "const RATES: [u8; 2] = [\n 1, 2,\n];\nfn other() -> u8 {\n 0 }\n"
    "fn price(n: usize) -> u8 {\n RATES[n] }\n",
    "a.c": "static const int rates[] = {\n 1, 2,\n};\nint other(void) {\n return 0; }\n"
    "int price(int n) {\n return rates[n]; }\n",
    "A.java": "class A {\n static final int[] RATES = {1,\n 2};\n int other() {\n return 0; }\n"
    " int price(int n) {\n return RATES[n]; }\n}\n",
}


def locator(root, files, task=TASK):
    return Locator(Sources.of(Folder(root, files).root), task, Briefed(kind="repair"), None)


def names(suspects):
    return [suspect.target.symbol or suspect.target.end_line for suspect in suspects]


@pytest.mark.parametrize("path", PRICES)
def test_a_table_is_as_suspect_as_the_line_that_reads_it(tmp_path, path):
    found = locator(tmp_path, {path: PRICES[path], "tests/t.txt": "check()\n"})
    failure = Failure("t", "2 != 3", frames=(Frame("tests/t.txt", 1),))
    lines = (LineRuns(path, 7, failed=1, passed=1),)
    found.suspicion = suspicion(CheckResult("", 1, 1, (failure,), (), True, "", lines=lines))
    owner = "A." * path.endswith(".java")
    assert names(found.rank([failure], [])) == [f"{owner}price", 3, f"{owner}other"]


def test_a_macro_among_inline_tests_is_no_suspect(tmp_path):
    code = "pub fn half(n: u8) -> u8 {\n n / 3\n}\n#[cfg(test)]\nmod tests {\n"
    code += " macro_rules! same {\n  ($x:expr) => { assert!($x == 2) };\n }\n"
    code += " #[test]\n fn halves() {\n  same!(super::half(4));\n }\n}\n"
    frames = (Frame("src/lib.rs", 11), Frame("src/lib.rs", 7))
    failure = Failure("tests::halves", "assertion failed", frames=frames)
    assert names(locator(tmp_path, {"src/lib.rs": code}).rank([failure], [])) == ["half"]


def test_a_report_alone_leads_from_its_example_down_to_the_pattern(tmp_path):
    code = 'import re\n\n_SPAN = re.compile(r"(\\d+)(h|m|s)?")\n_OTHER = re.compile(r"(a|b)+c*")\n'
    code += "def _split(text):\n    return _SPAN.findall(text)\n"
    code += "def seconds(text):\n    return _split(text)\n"
    code += "def unrelated(x):\n    if x:\n        return _OTHER\n"
    task = "Why does seconds('2d') give 2? " + "So odd. " * 15
    ranked = names(locator(tmp_path, {"spans.py": code}, task).rank([], []))
    assert (ranked[0], {*ranked[1:]}) == ("seconds", {"_split", 3})


def test_a_reports_words_choose_among_the_helpers_of_a_public_function(tmp_path):
    code = "def _host(url):\n    return url.hostname.lower()\n"
    code += "def _login(url):\n    return url.username.lower(), url.password.lower()\n"
    code += "def tidy(url):\n    return _login(url), _host(url)\n"
    task = "Signing in fails after tidy(url), since my username and password lose their capitals. "
    ranked = names(locator(tmp_path, {"urls.py": code}, task * 2).rank([], []))
    assert ranked.index("_login") < ranked.index("_host")


def test_a_short_task_means_the_function_that_it_names(tmp_path):
    code = "def _cents(x):\n    if x:\n        return rounding(x)\n"
    code += "def total(x):\n    return _cents(x)\n"
    found = locator(tmp_path, {"cart.py": code}, "Fix the rounding in total.")
    assert names(found.rank([], []))[0] == "total"


def test_nothing_is_suspect_where_nothing_points(tmp_path):
    assert locator(tmp_path, {"a.py": PRICES["a.py"]}, "Fix the bug.").rank([], []) == []


def places_of(root, path, code):
    places = Places(Sources.of(Folder(root, {path: code}).root)).of(path)
    return [(p.target.symbol, p.names[:1], p.lines[0], p.lines[-1]) for p in places]


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_class_body_holds_places_and_an_empty_class_is_none(tmp_path, start, end):
    code = "import os\nclass Oops(Exception):\n    pass\nclass Day(Base):\n    'A day.'\n"
    code += "    FORMAT = '%d'\n    def show(self):\n        return self.FORMAT\n"
    assert places_of(tmp_path, "a.py", start + code.replace("\n", end)) == [
        ("", ("FORMAT",), 6, 6),
        ("Day.show", ("show",), 7, 8),
    ]


def test_overloads_are_told_apart_by_their_lines(tmp_path):
    code = "class A {\n  int f(int a) {\n    return a;\n  }\n  int f() { return f(0); }\n}\n"
    assert places_of(tmp_path, "A.java", code) == [("", ("f",), 2, 4), ("", ("f",), 5, 5)]


def test_a_module_wrapped_in_a_function_is_taken_apart(tmp_path):
    inner = "  function {}(x) {{\n" + "    x++;\n" * 40 + "  }}\n"
    code = f"(function () {{\n  var re = /a/;\n{inner.format('up')}{inner.format('on')}}})();\n"
    assert places_of(tmp_path, "a.js", code) == [
        ("", (), 2, 2),
        ("", ("up",), 3, 44),
        ("", ("on",), 45, 86),
    ]


def test_a_table_too_long_to_rewrite_is_narrowed_to_the_entries_that_the_report_names(tmp_path):
    rows = "".join(f'    "unit{n}": "some words about it",\n' for n in range(300))
    code = "UNITS = {\n" + rows.replace("unit200", "furlong") + "}\n"
    found = locator(tmp_path, {"units.py": code}, "A furlong is described wrongly.")
    [whole] = found.rank([], [])
    assert whole.target == Target(path="units.py", start_line=1, end_line=302)
    part = found.narrowed([whole])[0].target
    assert 202 in range(part.start_line, part.end_line + 1)
    assert part.end_line - part.start_line < 50


@pytest.mark.parametrize(
    ("test_id", "is_meant"),
    [
        ("sums  two Prices", True),
        ("test/a.js > cart > sums two prices", True),
        ("cart::sums", True),
        ("sums two", False),
        ("prices", False),
    ],
)
def test_a_failing_test_that_the_request_quotes_must_pass(tmp_path, test_id, is_meant):
    task = "Fix price(): the total is off. These fail: 'sums two prices', cart::sums, sums twofold"
    task = task if is_meant else task.replace("sums two prices", "other prices")
    sources = Sources.of(Folder(tmp_path, {"a.js": PRICES["a.js"]}).root)
    found = Locator(sources, task, Briefed(kind="change", job="fix"), None)
    failures = [Failure(test_id, "no"), Failure("another thing", "no")]
    assert found.must_pass(failures, check_is_users=False) == failures[:is_meant]


def test_an_earlier_turn_adds_no_weight_to_a_name_in_the_report_of_a_failure(tmp_path):
    code = "def every():\n    return Job()\nclass Job:\n    def show(self):\n        1 + None\n"
    sources = Sources.of(Folder(tmp_path, {"jobs.py": code, "test_a.py": "every().show()\n"}).root)
    asked = (sources, "Printing every() crashes.", Briefed(kind="change", job="fix"), None)
    failure = Failure("t", "TypeError", frames=(Frame("test_a.py", 1), Frame("jobs.py", 5)))
    first, later = Locator(*asked), Locator(*asked, [Target(path="jobs.py", symbol="every")])
    assert later.rank([failure], []) == first.rank([failure], [])

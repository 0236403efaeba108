import pytest

from spine_tui.languages.language import language_of
from spine_tui.workflow.planning import bug_reports

PYTHON, JAVASCRIPT = language_of("a.py"), language_of("a.js")


@pytest.mark.parametrize(
    ("report", "example"),
    [
        ("`slug('a b')` gives 'ab'.", ["slug('a b')"]),
        ("I get 'ab' from slug('a (b)') (and that is wrong).", ["slug('a (b)')"]),
        ("```python\ns = Slug()\nprint(s.of('a b'))\n```", ["s = Slug()", "s.of('a b')"]),
        ("```\r\n>>> slug('é ß')\r\n'ess'\r\n```\r\n", ["slug('é ß')"]),
        ("Try this:\n\n    slug('a b')  # wrong\n", ["slug('a b')"]),
        ("`repr(every())` raises.", ["repr(every())"]),
        ("`reset()` forgets the name.", None),
        ("It is slow (very).", None),
    ],
)
def test_the_example_is_found_however_it_is_quoted(report, example):
    assert next(bug_reports.examples(report, PYTHON), None) == example


def test_a_javascript_example_loses_what_only_prints_it():
    report = "```js\nconsole.log(parse('a:b'));\n```"
    assert next(bug_reports.examples(report, JAVASCRIPT)) == ["parse('a:b')"]


@pytest.mark.parametrize(
    ("assertion", "is_reported"),
    [
        ("assert result == 'a-b'", True),
        ('assert result == "a-b", "no dash"', True),
        ("assert len(result) == 12", True),
        ("assert result is None", True),
        ("assert result == 'a_b'", False),
        ("assert len(result) == 1", False),
        ("assert len(result) == 3", False),
    ],
)
def test_a_value_counts_only_if_the_report_has_it(assertion, is_reported):
    report = "Since 3.4 it gives none, or 12 letters. I expect `a-b`."
    [value] = bug_reports.values_in(PYTHON.parse(assertion.encode()).named_children[0])
    assert bug_reports.has_value(report, value) == is_reported


@pytest.mark.parametrize(
    ("report", "wants"),
    [
        ("It should raise `ValueError`.", True),
        ("I expected it\r\nto throw.", True),
        ("I expected a `TypeError`.", True),
        ("It should not raise.", False),
        ("It shouldn't throw.", False),
        ("I expected 3 but got an error.", False),
        ("It raises ValueError, as it should. The error is slow.", False),
    ],
)
def test_a_wish_for_an_error_is_told_from_a_complaint_about_one(report, wants):
    assert bug_reports.wants_an_error(report) is wants


@pytest.mark.parametrize(
    ("language", "code", "demands"),
    [
        (PYTHON, "with pytest.raises(ValueError):\n    age('old')", True),
        (PYTHON, "with pytest.raises(KeyError):\n    age('old')", False),
        (PYTHON, "with pytest.raises(ValueError):\n    age('young')", False),
        (PYTHON, "with pytest.raises(ValueError, match='a number'):\n    age('old')", False),
        (PYTHON, "assert age('old')", False),
        (JAVASCRIPT, "t.throws(() => age('old'), 'refuses words')", True),
        (JAVASCRIPT, "t.throws(() => age('young'))", False),
        (JAVASCRIPT, "expect(() => age('old')).toThrow()", True),
        (JAVASCRIPT, "expect(() => age('old')).not.toThrow()", False),
    ],
)
def test_only_the_reported_error_and_input_may_be_demanded(language, code, demands):
    report = "`age('old')` gives 0. It should raise ValueError."
    assert bug_reports.demands_wanted_error(report, language.parse(code.encode())) is demands

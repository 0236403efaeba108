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

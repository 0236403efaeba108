import pytest

from spine_tui.checks.compare import Comparison, compare
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure


def run(failed="", passed="", unloadable="", *, unnamed=0, exit_code=1):
    failures = [Failure(WHOLE_CHECK if name == "*" else name, "m") for name in failed.split()]
    failures += [Failure(name, "m", is_test=False) for name in unloadable.split()]
    complete = not unloadable and exit_code is not None
    return CheckResult(
        "c", exit_code, 1, tuple(failures), tuple(passed.split()), complete, "", unnamed
    )


CASES = {
    "one of two fixed": (run("a b", "c"), run("b", "a c"), "a", "b", ""),
    "a regression": (run("a", "b"), run("b", "a"), "a", "", "b"),
    "an added test fails": (run("", "a"), run("b", "a"), "", "", "b"),
    "a failure vanished": (run("a", "b"), run("", "b"), "", "a", ""),
    "a pass vanished": (run("a", "b"), run("", "a"), "a", "", "b"),
    "loading reveals failures": (run("", "", "f"), run("f::a", "f::b"), "f", "f::a", ""),
    "loading and breaking": (run("", "a", "f"), run("a", "f::b"), "f", "", "a"),
    "one of two files loads": (run("", "", "f g"), run("", "f::a", "g"), "f", "g", ""),
    "an old load error is no excuse": (run("", "a", "f"), run("b", "a", "f"), "", "f", "b"),
    "an unfinished baseline proves nothing": (run("a", "", "f"), run("", "f::b"), "f", "a", ""),
    "it no longer loads": (run("f::a"), run("", "", "f"), "", "f::a", "f"),
    "time ran out before": (run("*", exit_code=None), run("* a", exit_code=None), "", "* a", ""),
    "counted passes rise": (run("a", unnamed=2), run(unnamed=3), "a", "", ""),
    "counted passes stay": (run("a", unnamed=2), run(unnamed=2), "", "a", ""),
    "counted passes fall": (run(unnamed=2), run(unnamed=1), "", "", "*"),
}


@pytest.mark.parametrize(
    ("before", "after", "fixed", "remaining", "new"), CASES.values(), ids=CASES
)
def test_compare(before, after, fixed, remaining, new):
    def names(failures):
        return " ".join(failure.test_id for failure in failures).replace(WHOLE_CHECK, "*")

    comparison = compare(before, after)
    assert " ".join(comparison.fixed) == fixed
    assert (names(comparison.remaining), names(comparison.new)) == (remaining, new)


def test_cases_that_are_renumbered_on_each_run_are_compared_by_count():
    def ran(passed, failed=()):
        failures = tuple(Failure(f"t.py::t[{case}]", "no") for case in failed)
        return CheckResult("", 0, 0, failures, tuple(f"t.py::t[{c}]" for c in passed), True, "")

    baseline = ran(["0-a"], ["1-b"])
    assert compare(baseline, ran(["0-b", "1-a"])) == Comparison(("t.py::t[1-b]",), (), ())
    skipped_one = compare(baseline, ran(["1-a"]))
    assert (skipped_one.fixed, len(skipped_one.new)) == ((), 1)

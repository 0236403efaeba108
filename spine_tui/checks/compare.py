"""What a change did to the checks."""

from collections import Counter
from dataclasses import dataclass, replace

from spine_tui.checks.results import CheckResult, Failure, is_whole, whole_suite


@dataclass(frozen=True)
class Comparison:
    fixed: tuple[str, ...]  # failed before, and are shown to pass now
    remaining: tuple[Failure, ...]  # not passing, through no fault of the change
    new: tuple[Failure, ...]  # these count against the change
    lost: tuple[Failure, ...] = ()  # those of them that no longer run


def compare(baseline: CheckResult, after: CheckResult) -> Comparison:
    """By test id. Suites and tests that the later run did not ask for are left out."""
    earlier = baseline.by_suite()
    nothing = CheckResult("", 0, 0, (), (), True, "")
    each = [
        _compare(name, earlier.get(name, nothing), now) for name, now in after.by_suite().items()
    ]
    return Comparison(
        tuple(name for one in each for name in one.fixed),
        tuple(failure for one in each for failure in one.remaining),
        tuple(failure for one in each for failure in one.new),
        tuple(failure for one in each for failure in one.lost),
    )


def _compare(suite: str, baseline: CheckResult, after: CheckResult) -> Comparison:
    if after.partial:
        ran = {*after.passed_ids, *(failure.test_id for failure in after.failures)}
        ran |= set(map(family, ran)) - {""}
        failures = (
            f for f in baseline.failures if {f.test_id, family(f.test_id)} & ran or not is_test(f)
        )
        passed = (test_id for test_id in baseline.passed_ids if test_id in ran)
        baseline = replace(baseline, failures=(*failures,), passed_ids=(*passed,), unnamed_passes=0)
    failed_before = {failure.test_id for failure in baseline.failures}
    failed_now = {failure.test_id for failure in after.failures}
    passed_before = set(baseline.passed_ids)
    gone = [failure for failure in baseline.failures if failure.test_id not in failed_now]
    fixed = _proven_fixed(gone, baseline, after)

    # Tests that the baseline never reached may have been failing all along.
    got_further = bool(gone) or after.complete or baseline.exit_code is None
    revealed = not baseline.complete and got_further
    remaining: list[Failure] = []
    new: list[Failure] = []
    for failure in after.failures:
        was_hidden = revealed and failure.test_id not in passed_before
        (remaining if failure.test_id in failed_before or was_hidden else new).append(failure)
    remaining += [
        failure
        for failure in gone
        if failure.test_id not in fixed and (is_test(failure) or not after.failures)
    ]
    whole = whole_suite(suite)
    lost = [] if after.partial else _lost_passes(whole, baseline, after, new)
    new += (_lost(whole, problem) for problem in after.problems if not baseline.problems)
    if after.below_floor and after.passed and not (baseline.below_floor or after.partial):
        new.append(_lost(whole, "the tests now cover less than the project's coverage floor"))
    return Comparison(fixed, tuple(remaining), (*new, *lost), tuple(lost))


def family(test_id: str) -> str:
    """A parametrised test's name. Its cases may be renumbered on every run, as a set's are."""
    return test_id.partition("[")[0] if "::" in test_id and test_id.endswith("]") else ""


def _cases(result: CheckResult) -> Counter[str]:
    return Counter(map(family, (*result.passed_ids, *(f.test_id for f in result.failures))))


def is_test(failure: Failure) -> bool:
    return failure.is_test and not is_whole(failure.test_id)


def _proven_fixed(
    gone: list[Failure], baseline: CheckResult, after: CheckResult
) -> tuple[str, ...]:
    passed = set(after.passed_ids)
    # Where the runner only counts its passes, the count has to account for every one.
    counted = (
        after.unnamed_passes > 0
        and after.complete
        and after.passes >= baseline.passes + sum(map(is_test, gone))
    )

    cases = _cases(baseline)
    passing = Counter(map(family, after.passed_ids))
    whole = {name for name, count in cases.items() if name and passing[name] >= count}

    def is_proven(failure: Failure) -> bool:
        if failure.test_id in passed or family(failure.test_id) in whole:
            return True
        if is_test(failure):
            return counted
        inside = tuple(failure.test_id + separator for separator in ("::", " > ", "."))
        return (after.complete and not after.problems) or any(
            test_id.startswith(inside) for test_id in passed
        )

    return tuple(failure.test_id for failure in gone if is_proven(failure))


def _lost_passes(
    whole: str, baseline: CheckResult, after: CheckResult, new: list[Failure]
) -> list[Failure]:
    if baseline.unnamed_passes or after.unnamed_passes:
        if new or after.passes >= baseline.passes:
            return []
        return [_lost(whole, "fewer tests pass than before")]
    seen = {*after.passed_ids, *(failure.test_id for failure in after.failures)}
    fewer = _cases(baseline) - _cases(after)
    return [
        _lost(test_id, "passed before, but is now skipped or did not run")
        for test_id in baseline.passed_ids
        if test_id not in seen and (not family(test_id) or fewer[family(test_id)])
    ]


def _lost(test_id: str, message: str) -> Failure:
    return Failure(test_id, message, detail=f"{test_id[:300]}: {message}")

"""How long a run of the checks may take: generous at first, then by what the baseline took."""

from typing import NamedTuple

from spine_tui.checks.results import CheckResult

SLOW_SECONDS = 15  # a suite that takes longer runs in full only before and after the work
_PATIENCE, _WHOLE = 12, 120  # times the limit of one test
_MIN_TEST_SECONDS = 5
_SLACK = 3  # times the baseline's duration


class Limits(NamedTuple):
    timeout: float  # for one suite
    test_timeout: float  # for a test that keeps a core busy
    patience: float = 0  # for one that waits

    def at_least(self, seconds: float) -> "Limits":
        return Limits(
            max(self.timeout, seconds), self.test_timeout, max(self.patience, seconds / 2)
        )


def first_limits(test_timeout: float) -> Limits:
    return Limits(_WHOLE * test_timeout, test_timeout, _PATIENCE * test_timeout)


def later_limits(baseline: CheckResult, test_timeout: float) -> Limits:
    """`test_timeout` is the one that the baseline ran under."""
    hung = sum(failure.timed_out for failure in baseline.failures)
    usual = max(0.0, baseline.seconds - hung * test_timeout)
    patience = 0 if hung else min(_SLACK * usual, _PATIENCE * test_timeout)
    if not (baseline.complete or hung):  # it says nothing of how long the whole suite takes
        return first_limits(max(_MIN_TEST_SECONDS, test_timeout))
    if baseline.complete:
        test_timeout = min(test_timeout, _SLACK * usual)
    test_timeout = max(_MIN_TEST_SECONDS, test_timeout)
    return Limits(_SLACK * (usual + test_timeout) + hung * test_timeout, test_timeout, patience)


def is_slow(baseline: CheckResult) -> bool:
    return baseline.seconds > SLOW_SECONDS and not any(f.timed_out for f in baseline.failures)

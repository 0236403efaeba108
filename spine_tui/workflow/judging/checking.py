"""Runs the checks on the files as they are, and holds the result against the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from spine_tui.checks.compare import compare
from spine_tui.checks.linters import new_errors
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure
from spine_tui.checks.run import CheckUnusableError
from spine_tui.events.steps import LintRan
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.tools.access import ConflictError
from spine_tui.workflow.run_context import RunContext

_MIN_TEST_SECONDS = 5
_REPEAT_SECONDS = 3
_REPEATS = 2
_SLACK = 3  # times the baseline's duration


@dataclass(frozen=True)
class Finding:
    """A run of the checks, held against the task."""

    unmet: tuple[Failure, ...]
    new: tuple[Failure, ...]
    gained: int  # tests that failed or did not run at the baseline, and pass now
    result: CheckResult | None = None

    @property
    def clean(self) -> bool:
        return not (self.unmet or self.new)

    @property
    def reason(self) -> str:
        if self.new:
            return f"breaks {self.new[0].test_id}: {self.new[0].message}"
        if self.unmet:
            return f"{self.unmet[0].test_id} still fails: {self.unmet[0].message}"
        return "the checks pass" if self.result and self.result.passed else "nothing new fails"


async def examine(
    run: RunContext, purpose: Literal["candidate", "verify"], only: Sequence[str] = ()
) -> Finding | None:
    """Check the files as they are now. None when there is no check to run."""
    baseline = run.work.baseline
    if run.check is None or baseline is None:
        return None
    hung = sum(failure.timed_out for failure in baseline.result.failures)
    usual = max(0.0, baseline.result.seconds - hung * baseline.test_timeout)
    # A baseline that stopped early says nothing of how long the whole suite takes.
    test_timeout = baseline.test_timeout
    if baseline.result.complete:
        test_timeout = min(test_timeout, _SLACK * usual)
    test_timeout = max(_MIN_TEST_SECONDS, test_timeout)
    timeout = _SLACK * (usual + test_timeout) + hung * test_timeout
    started = run.work.seq
    try:
        ran = await run.commands.check(
            run.check, purpose, timeout=timeout, test_timeout=test_timeout, only=only
        )
    except CheckUnusableError as error:
        return Finding((), (Failure(WHOLE_CHECK, str(error)),), 0)
    _require_same_tests(run, since=started)
    result = ran.result
    gained = len(set(result.passed_ids) - set(baseline.result.passed_ids))
    gained += max(0, result.unnamed_passes - baseline.result.unnamed_passes)
    if only:
        return Finding(result.failures, (), gained, result)
    comparison = compare(baseline.result, result)
    must_pass = {failure.test_id for failure in run.failures_to_fix()}
    excused = {failure.test_id for failure in baseline.result.failures} - must_pass
    unmet = {f.test_id: f for f in comparison.remaining if f.test_id not in excused}
    for failure in run.failures_to_fix():
        if failure.test_id not in comparison.fixed:
            unmet.setdefault(failure.test_id, failure)
    return Finding(tuple(unmet.values()), comparison.new, gained, result)


def _require_same_tests(run: RunContext, since: int) -> None:
    """Code under test can rewrite its tests, and every later result would then mean nothing."""
    assert run.work.baseline
    for path, trail in run.work.changes.items():
        by_checks = [change for change in trail if change.by == "check"]
        generated = any(change.seq < run.work.baseline.seq for change in by_checks)
        altered = any(c.seq > since and c.before not in (None, c.after) for c in by_checks)
        if altered and not generated and is_test_path(path) and language_of(path):
            raise ConflictError(
                f"{path} changed while a candidate was being checked, so the checks prove nothing. "
                f"If that was not you, `spine-tui undo {run.work.id} --force` restores it."
            )


def is_quick(run: RunContext) -> bool:
    baseline = run.work.baseline
    return baseline is not None and baseline.result.seconds < max(
        _REPEAT_SECONDS, run.seconds_left / 20
    )


async def passing_by_chance(run: RunContext) -> set[str]:
    """With nothing in place: the task's tests that do not always fail."""
    failures = run.failures_to_fix()
    if run.work.test or not is_quick(run) or any(failure.timed_out for failure in failures):
        return set()
    wanted, passing = {failure.test_id for failure in failures}, set[str]()
    for _ in range(_REPEATS if wanted else 0):
        finding = await examine(run, "verify", sorted(wanted))
        if finding and finding.result:
            passing |= wanted if finding.result.passed else wanted & {*finding.result.passed_ids}
    return passing


async def lint(run: RunContext, purpose: Literal["candidate", "verify"]) -> list[LintRan]:
    """Every linter runs, whatever the others find."""
    linters = run.check.linters if run.check and run.work.baseline else ()
    return [await run.commands.lint(command, purpose) for command in linters]


async def take_lint_baselines(run: RunContext, linted: Sequence[LintRan]) -> None:
    """With nothing in place. A linter that finds no error needs no baseline, which saves a run."""
    for ran in linted:
        if ran.errors and ran.command not in run.work.lint_baselines:
            await run.commands.lint(ran.command, "baseline")


def new_lint_errors(run: RunContext, linted: Sequence[LintRan]) -> tuple[Failure, ...]:
    known = {command: ran.errors for command, ran in run.work.lint_baselines.items()}
    return tuple(e for ran in linted for e in new_errors(known.get(ran.command, ()), ran.errors))

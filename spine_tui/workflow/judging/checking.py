"""Runs the checks in a tree, and holds the result against the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from spine_tui.checks.compare import compare
from spine_tui.checks.discover import Check
from spine_tui.checks.linters import new_errors
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure
from spine_tui.checks.run import CheckUnusableError
from spine_tui.events.recorded import CheckRan, Purpose
from spine_tui.events.steps import LintRan
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.tools.access import ConflictError
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.tree import InPlace, Tree
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch

_MIN_TEST_SECONDS = 5
_MIN_VERIFY_SECONDS = 300  # the checkout may have to build what the copy already had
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


def broken(path: str, entry: Entry) -> Patch:
    """A check that runs this file cannot miss it."""
    return Patch({path: Change.to(entry, b"\n)(this cannot be parsed\n" + entry.content)})


def symptoms(result: CheckResult | None) -> set[tuple[str, str]]:
    return {(failure.test_id, failure.message) for failure in result.failures} if result else set()


class Checker:
    def __init__(self, tree: Tree, check: Check | None, seconds_left: Callable[[], float]) -> None:
        self.tree, self.check, self.seconds_left = tree, check, seconds_left
        self._commands = CommandTools(tree)
        self._work = tree.files.journal.work

    async def examine(self, purpose: Purpose, only: Sequence[str] = ()) -> Finding | None:
        """Check the tree as it is now. None when there is no check to run."""
        baseline, to_fix = self._work.baseline, self._work.failures_to_fix
        if self.check is None or baseline is None:
            return None
        hung = sum(failure.timed_out for failure in baseline.result.failures)
        usual = max(0.0, baseline.result.seconds - hung * baseline.test_timeout)
        # A baseline that stopped early says nothing of how long the whole suite takes.
        test_timeout = baseline.test_timeout
        if baseline.result.complete:
            test_timeout = min(test_timeout, _SLACK * usual)
        test_timeout = max(_MIN_TEST_SECONDS, test_timeout)
        timeout = _SLACK * (usual + test_timeout) + hung * test_timeout
        if purpose == "verify" and isinstance(self.tree, InPlace) and not self._work.in_place:
            timeout = max(timeout, _MIN_VERIFY_SECONDS)
        try:
            ran = await self._commands.check(
                self.check, purpose, timeout=timeout, test_timeout=test_timeout, only=only
            )
        except CheckUnusableError as error:
            return Finding((), (Failure(WHOLE_CHECK, str(error)),), 0)
        if tampering := self._tampering(ran, baseline):
            return Finding((), (tampering,), 0)
        result = ran.result
        gained = len(set(result.passed_ids) - set(baseline.result.passed_ids))
        gained += max(0, result.unnamed_passes - baseline.result.unnamed_passes)
        if only:
            return Finding(result.failures, (), gained, result)
        comparison = compare(baseline.result, result)
        excused = {f.test_id for f in baseline.result.failures} - {f.test_id for f in to_fix}
        unmet = {f.test_id: f for f in comparison.remaining if f.test_id not in excused}
        for failure in to_fix:
            if failure.test_id not in comparison.fixed:
                unmet.setdefault(failure.test_id, failure)
        return Finding(tuple(unmet.values()), comparison.new, gained, result)

    @property
    def is_quick(self) -> bool:
        baseline, most = self._work.baseline, max(_REPEAT_SECONDS, self.seconds_left() / 20)
        return baseline is not None and baseline.result.seconds < most

    async def passing_by_chance(self) -> set[str]:
        """The task's tests that do not always fail without a patch."""
        failures = self._work.failures_to_fix
        if self._work.test or not self.is_quick or any(f.timed_out for f in failures):
            return set()
        wanted, passing = {failure.test_id for failure in failures}, set[str]()
        async with self.tree.holding(Patch()):
            for _ in range(_REPEATS if wanted else 0):
                finding = await self.examine("unpatched", sorted(wanted))
                if result := finding and finding.result:
                    passing |= wanted if result.passed else wanted & {*result.passed_ids}
        return passing

    async def lint(self, purpose: Literal["candidate", "verify"]) -> list[LintRan]:
        """Every linter runs, whatever the others find."""
        linters = self.check.linters if self.check and self._work.baseline else ()
        return [await self._commands.lint(command, purpose) for command in linters]

    async def take_lint_baselines(self, linted: Sequence[LintRan]) -> None:
        """A linter that finds no error needs no baseline, which saves a run."""
        for ran in linted:
            if ran.errors and ran.command not in self._work.lint_baselines:
                async with self.tree.holding(Patch()):
                    await self._commands.lint(ran.command, "baseline")

    def with_lint(self, finding: Finding, linted: Sequence[LintRan]) -> Finding:
        known = {command: ran.errors for command, ran in self._work.lint_baselines.items()}
        errors = (e for ran in linted for e in new_errors(known.get(ran.command, ()), ran.errors))
        return replace(finding, new=(*finding.new, *errors))

    def _tampering(self, ran: CheckRan, baseline: CheckRan) -> Failure | None:
        """Code under test can rewrite its tests, and the result then means nothing."""
        for path in ran.rewrote:
            if path in baseline.rewrote or not (is_test_path(path) and language_of(path)):
                continue
            if not isinstance(self.tree, InPlace):
                return Failure(WHOLE_CHECK, f"{path} was changed while it ran")
            raise ConflictError(
                f"{path} changed while a patch was being checked, so the checks prove nothing. "
                f"If that was not you, `spine-tui undo {self._work.id} --force` restores it."
            )
        return None

"""Runs the checks in a tree, and holds the result against the baseline."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from spine_tui.checks.compare import Comparison, compare
from spine_tui.checks.discover import Check, find_check
from spine_tui.checks.linters import new_errors
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure
from spine_tui.checks.run import CheckUnusableError
from spine_tui.events.recorded import CheckRan, Purpose
from spine_tui.events.steps import LintRan
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.tools.access import ConflictError, DeniedError
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.tree import InPlace, Tree
from spine_tui.workflow.judging.split import Split
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch

_MIN_TEST_SECONDS = 5
_MIN_VERIFY_SECONDS = 300  # the checkout may have to build what the copy already had
_REPEAT_SECONDS = 3
_SLACK = 3  # times the baseline's duration
_PATIENCE = 5  # times a patched test's duration, before the unpatched one counts as hanging
_NO_TESTS = CheckRan(
    purpose="baseline", result=CheckResult("", 0, 20, (), (), True, ""), test_timeout=60
)
_NOTHING = Split()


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
    def __init__(
        self,
        tree: Tree,
        check: Check | None,
        seconds_left: Callable[[], float],
        with_old_tests: dict[Patch, CheckResult],
    ) -> None:
        self.tree, self.check, self.seconds_left = tree, check, seconds_left
        self._with_old_tests = with_old_tests  # the judge's runs, which verify need not repeat
        self._commands = CommandTools(tree)
        self._work = tree.files.journal.work

    async def look_for_a_check(self, split: Split) -> None:
        """Where there was none, the patch that the tree holds may bring the first."""
        if self._work.baseline is None:
            self.check = None
            if split.edits and not (self._work.run and self._work.run.check):
                root, _ = self.tree.site(None, is_check=True)
                self.check = await asyncio.to_thread(find_check, root, None)

    async def examine(
        self, purpose: Purpose, only: Sequence[str] = (), split: Split = _NOTHING
    ) -> Finding | None:
        """Check the tree as it is now. None when there is no check to run."""
        baseline, to_fix = self._work.baseline or _NO_TESTS, self._work.failures_to_fix
        if self.check is None:
            return None
        try:
            ran = await self._run(purpose, only)
        except (CheckUnusableError, DeniedError) as error:
            if baseline is _NO_TESTS:
                return None
            if isinstance(error, DeniedError):
                raise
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
        return Finding((*unmet.values(),), _new(comparison, split, excused), gained, result)

    async def with_old_tests(self, split: Split) -> CheckResult | None:
        """The patch's code alone. None where that could show nothing more."""
        first = self._work.first_check
        if not (first and split.tests and (self._work.targets or split.alters_old_tests)):
            return None
        if split.code and split.code not in self._with_old_tests:
            self._with_old_tests[split.code] = await self.holding(split.code, "old_tests")
        return self._with_old_tests.get(split.code, first)

    async def held_to_old_tests(self, finding: Finding, split: Split) -> Finding:
        """Whatever a patch does to helpers and data, the task's tests must pass as they were."""
        work = self._work
        if not (work.first_check and work.targets) or split.settings:
            return finding
        result = await self.with_old_tests(split)
        fixed = compare(work.first_check, result).fixed if result else work.must_pass
        why = "it passes only because the patch changes the tests' own files"
        unmet = (
            replace(f, message=why, detail=why) for f in work.targets if f.test_id not in fixed
        )
        return replace(finding, unmet=(*finding.unmet, *unmet))

    async def holding(
        self, patch: Patch, purpose: Purpose, only: Sequence[str] = (), limit: float = 0
    ) -> CheckResult:
        async with self.tree.holding(patch):
            try:
                return (await self._run(purpose, only, limit)).result
            except CheckUnusableError as error:
                return CheckResult("", 1, 0, (Failure(WHOLE_CHECK, str(error)),), (), False, "")

    @property
    def is_quick(self) -> bool:
        baseline, most = self._work.baseline, max(_REPEAT_SECONDS, self.seconds_left() / 20)
        return baseline is not None and baseline.result.seconds < most

    async def passing_unaided(
        self, failures: Sequence[Failure], unpatched: Patch, patched: Patch, repeats: int
    ) -> set[str]:
        """Of tests that failed without a patch, those that are only flaky or slow."""
        wanted, passing, limit = sorted({f.test_id for f in failures}), set[str](), 0.0
        if any(failure.timed_out for failure in failures):
            seconds = (await self.holding(patched, "candidate", wanted)).seconds
            earlier = (self._work.baseline or _NO_TESTS).test_timeout
            limit, repeats = max(_PATIENCE * (seconds + 1), 2 * earlier), 1
        for _ in range(repeats if wanted else 0):
            result = await self.holding(unpatched, "unpatched", wanted, limit)
            passing |= {*wanted} if result.passed else {*wanted} & {*result.passed_ids}
        return passing

    async def _run(self, purpose: Purpose, only: Sequence[str], limit: float = 0) -> CheckRan:
        assert self.check
        baseline = self._work.baseline or _NO_TESTS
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
        return await self._commands.check(
            self.check,
            purpose,
            timeout=2 * limit or timeout,
            test_timeout=limit or test_timeout,
            only=only,
        )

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


def _new(comparison: Comparison, split: Split, failed_before: set[str]) -> tuple[Failure, ...]:
    """Tests may be removed or renamed. The proof then asks whether the code would break them."""

    def was_renamed(failure: Failure) -> bool:
        edit = split.edit_of(failure.test_id)
        return bool(edit and edit.before and any(map(edit.before.has_id, failed_before)))

    lost = set(comparison.lost if split.alters_old_tests else ())
    return tuple(f for f in comparison.new if f not in lost and not was_renamed(f))

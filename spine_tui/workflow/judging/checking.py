"""Runs the checks in a tree, and holds the result against the baseline."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from spine_tui.checks.compare import Comparison, compare, is_test
from spine_tui.checks.discover import Check, find_check
from spine_tui.checks.limits import SLOW_SECONDS, Limits, first_limits, is_slow, later_limits
from spine_tui.checks.linters import new_errors
from spine_tui.checks.results import WHOLE_CHECK, CheckResult, Failure, joined
from spine_tui.checks.run import CheckUnusableError
from spine_tui.events.recorded import CheckRan, Purpose
from spine_tui.events.steps import LintRan
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.languages.sources import Sources
from spine_tui.tools.access import ConflictError, DeniedError
from spine_tui.tools.checks import CheckTools
from spine_tui.tools.tree import InPlace, Tree
from spine_tui.workflow.judging.affected import likeliest_to_break
from spine_tui.workflow.judging.split import Split
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch

_MIN_VERIFY_SECONDS = 600  # the checkout may have to build what the copy already had
_REPEAT_SECONDS = 3
_MAX_REMEMBERED = 20  # tests that earlier patches broke
_SELECTING_SECONDS = 1.5  # a suite that takes longer is worth trying a few tests first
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


@dataclass
class Learned:
    """What the checks of one run have shown so far."""

    with_old_tests: dict[Patch, CheckResult] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)  # by earlier patches, the latest first
    side_effects: dict[Patch, str] = field(default_factory=dict)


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
        learned: Learned,
    ) -> None:
        self.tree, self.check, self.seconds_left = tree, check, seconds_left
        self.learned, self._with_old_tests = learned, learned.with_old_tests
        self._affected: set[str] = set()  # the suites in which the patch at hand is tried
        self._commands = CheckTools(tree)
        self._work = tree.files.journal.work

    async def prepare_for(self, split: Split) -> None:
        """Chooses the suites in which it is tried."""
        work, check = self._work, self.check
        if check and work.baseline:
            ran = check.with_suites(work.baseline.result.by_suite())
            owners = ran.selections(work.must_pass) if work.must_pass else ()
            self._affected = check.affected_by(split.whole.files) | {s.label for s in owners}
            await self.widen_baseline(split.whole)

    async def widen_baseline(self, patch: Patch) -> None:
        """To the suites that it left out, and that this patch can affect."""
        work, check = self._work, self.check
        assert check and work.baseline and work.first_check
        if not (missing := check.affected_by(patch.files) - work.first_check.by_suite().keys()):
            return
        limits, tested = first_limits(work.baseline.test_timeout), work.baseline
        async with self.tree.holding(Patch()):
            ran = await self._commands.check(
                check.with_suites(missing), "baseline", limits, adding_to=work.first_check
            )
        if work.test:
            added = (result for name, result in ran.result.by_suite().items() if name in missing)
            result = joined([tested.result, *added])
            await self.tree.files.journal.record(tested.model_copy(update={"result": result}))

    async def in_stages(self, split: Split, sources: Sources, enough: int | None) -> Finding | None:
        """The cheapest tests that can reject a patch go first. A slow suite is left to verify.

        With `enough`, a patch that fails the task's tests must gain more than that to go on.
        """
        work = self._work
        before = work.baseline.result if work.baseline else None
        if before is None or before.seconds < _SELECTING_SECONDS:
            return await self.examine("candidate", split=split)
        to_fix = {*work.failures_to_fix}
        own = (each for each in before.by_suite().values() if not to_fix.isdisjoint(each.failures))
        can_select = all(each.complete and each.passed_ids for each in own) and all(
            map(is_test, to_fix)
        )
        targets = work.must_pass if enough is not None else ()
        finding: Finding | None = Finding((), (), 0)
        if targets and can_select:
            finding = await self.examine("candidate", targets, split)
            if (
                finding is None
                or finding.new
                or (finding.unmet and finding.gained <= (enough or 0) and not work.tests_a_change)
            ):
                return finding
        if not (self.is_slow and can_select) or (edited := self.edited_files(split)) is None:
            return await self.examine("candidate", split=split)
        likely = await asyncio.to_thread(likeliest_to_break, split.code, before, sources)
        if more := [*self.learned.broken, *edited, *likely]:
            return await self.examine("candidate", [*dict.fromkeys([*targets, *more])], split)
        return finding

    def edited_files(self, split: Split) -> list[str] | None:
        """The ids by which the patch's own tests can be run apart from a slow suite, if any."""
        named = {edit.after.path for edit in split.edits if edit.after and edit.after.name}
        return sorted(named) if self.is_slow and named.issuperset(split.tests.files) else None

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
        comparison = compare(baseline.result, result)
        excused = {f.test_id for f in baseline.result.failures} - {f.test_id for f in to_fix}
        unmet = {f.test_id: f for f in comparison.remaining if f.test_id not in excused}
        for failure in to_fix:
            if failure.test_id not in comparison.fixed:
                unmet.setdefault(failure.test_id, failure)
        new, passed = _new(comparison, split, excused), set(baseline.result.passed_ids)
        known = [*(f.test_id for f in new if f.test_id in passed), *self.learned.broken]
        self.learned.broken = [*dict.fromkeys(known)][:_MAX_REMEMBERED]
        return Finding((*unmet.values(),), new, gained, result)

    async def with_old_tests(self, split: Split) -> CheckResult | None:
        """The patch's code alone. None where that could show nothing more."""
        first = self._work.first_check
        if not (first and split.tests and (self._work.targets or split.alters_old_tests)):
            return None
        if split.code and split.code not in self._with_old_tests:
            only = self._work.must_pass if self.is_slow and not split.alters_old_tests else ()
            self._with_old_tests[split.code] = await self.holding(split.code, "old_tests", only)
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
        return baseline is not None and baseline.result.seconds < min(most, SLOW_SECONDS)

    @property
    def is_slow(self) -> bool:
        baseline = self._work.baseline
        return bool(baseline and baseline.result.passed_ids and is_slow(baseline.result))

    def suites_for(self, purpose: Purpose) -> Check:
        """The last word goes to every suite that has run."""
        assert self.check
        tried = self._work.baseline.result.by_suite() if self._work.baseline else {}
        labels = self._affected if self._affected and purpose != "verify" else tried
        return chosen if (chosen := self.check.with_suites(labels)).suites else self.check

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
        baseline = self._work.baseline or _NO_TESTS
        limits = later_limits(baseline.result, baseline.test_timeout)
        if purpose == "verify" and isinstance(self.tree, InPlace) and not self._work.in_place:
            limits = limits.at_least(_MIN_VERIFY_SECONDS)
        limits = Limits(2 * limit, limit) if limit else limits
        return await self._commands.check(self.suites_for(purpose), purpose, limits, only)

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

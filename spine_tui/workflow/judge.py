"""The one judge: it applies a candidate, runs the checks and rolls back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from spine_tui.events.artifacts import Specification, Target
from spine_tui.events.recorded import CandidateJudged, FileVersions
from spine_tui.events.vocabulary import Phase
from spine_tui.tools.access import ConflictError
from spine_tui.tools.restore import roll_back
from spine_tui.workflow.gates import crosses_boundary
from spine_tui.workflow.planning import failures_to_fix
from spine_tui.workflow.run import Run
from spine_tui.workspace.checks.compare import compare
from spine_tui.workspace.checks.results import WHOLE_CHECK, CheckResult, Failure
from spine_tui.workspace.checks.run import CheckUnusableError
from spine_tui.workspace.editing.diff import unified_diff
from spine_tui.workspace.editing.patch import EditError
from spine_tui.workspace.editing.regions import replace_lines, replace_symbol
from spine_tui.workspace.files import fingerprint
from spine_tui.workspace.languages import language_of
from spine_tui.workspace.sources import is_test_path, split_lines

_SLOW_SUITE_SECONDS = 4
_MIN_TEST_SECONDS = 5
_SLACK = 3  # times the baseline's duration


@dataclass(frozen=True)
class Candidate:
    target: Target
    code: str
    defect: str = ""  # why the reply cannot be used at all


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
    run: Run, purpose: Literal["candidate", "verify"], only: Sequence[str] = ()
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
    must_pass = {failure.test_id for failure in failures_to_fix(run)}
    excused = {failure.test_id for failure in baseline.result.failures} - must_pass
    unmet = {f.test_id: f for f in comparison.remaining if f.test_id not in excused}
    for failure in failures_to_fix(run):
        if failure.test_id not in comparison.fixed:
            unmet.setdefault(failure.test_id, failure)
    return Finding(tuple(unmet.values()), comparison.new, gained, result)


def _require_same_tests(run: Run, since: int) -> None:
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


class Judge:
    def __init__(self, run: Run, originals: Mapping[str, bytes | None]) -> None:
        self._run = run
        self._specification = run.work.artifact(Phase.SPECIFY, Specification)
        self._seen: set[tuple[tuple[str, bytes], ...]] = set()
        self._best_rank: tuple[bool, bool, int, int] | None = None
        self.originals = originals
        self.kept: dict[Target, str] = {}  # rewrites that helped; later candidates build on them
        self._kept_gain = 0
        self.unmet: Sequence[Failure] = failures_to_fix(run)
        self.misses = Counter[Target]()

    async def judge(self, candidate: Candidate) -> CandidateJudged:
        target = candidate.target
        rewrites = {**self.kept, target: candidate.code}
        try:
            files = self._admit(candidate, rewrites)
        except EditError as error:
            self.misses[target] += 1
            reason = str(error).partition("\n")[0]
            return await self._run.journal.record(
                CandidateJudged(target=target, verdict="refused", reason=reason)
            )
        finding = await self._try(files) if self._run.work.baseline else None
        verdict: Literal["failed", "partial", "unchecked", "passed"]
        if finding is None or finding.clean:
            verdict = "passed" if self._specification.must_pass else "unchecked"
            files = await self._without_needless(rewrites, target)
        elif not finding.new and finding.gained > self._kept_gain:
            verdict = "partial"
            self.kept, self._kept_gain = rewrites, finding.gained
            self.unmet = finding.unmet
        else:
            verdict = "failed"
            self.misses[target] += 1
        best = self._is_best(finding or Finding((), (), 0))
        return await self._run.journal.record(
            CandidateJudged(
                target=target,
                verdict=verdict,
                reason=finding.reason if finding else "no check can judge it",
                diff="".join(unified_diff(p, self.originals[p], new) for p, new in files.items()),
                files=self._save(files) if best else (),
                best=best,
            )
        )

    def content(self, path: str) -> bytes | None:
        """The file with the rewrites that have helped so far."""
        return self._rewritten(self.kept).get(path, self.originals[path])

    def _rewritten(self, rewrites: Mapping[Target, str]) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        # Line ranges go first and bottom up, while their numbers still hold.
        for target in sorted(rewrites, key=lambda t: (bool(t.symbol), -t.start_line)):
            path = target.path
            if crosses_boundary(path, self._specification):
                raise EditError(f"{path} must not be changed")
            content = files.get(path, self.originals[path] or b"")
            if target.symbol:
                files[path] = replace_symbol(path, content, target.symbol, rewrites[target])
            else:
                end = target.end_line or len(split_lines(content))
                files[path] = replace_lines(path, content, target.start_line, end, rewrites[target])
        return {path: new for path, new in files.items() if new != (self.originals[path] or b"")}

    def _admit(self, candidate: Candidate, rewrites: Mapping[Target, str]) -> dict[str, bytes]:
        """The changed files, unless the candidate is not worth a run of the checks."""
        if candidate.defect:
            raise EditError(candidate.defect)
        files = self._rewritten(rewrites)
        if not files:
            raise EditError("the reply changes nothing")
        key = tuple(sorted(files.items()))
        if key in self._seen:
            raise EditError("the reply repeats an earlier one")
        self._seen.add(key)
        return files

    async def _without_needless(
        self, rewrites: dict[Target, str], last: Target
    ) -> dict[str, bytes]:
        """An earlier rewrite that helped may only have worked around the bug."""
        for earlier in [target for target in rewrites if target != last]:
            fewer = {target: code for target, code in rewrites.items() if target != earlier}
            finding = await self._try(self._rewritten(fewer))
            if finding and finding.clean:
                rewrites = fewer
        self.kept = rewrites
        return self._rewritten(rewrites)

    async def _try(self, files: Mapping[str, bytes]) -> Finding | None:
        run = self._run
        try:
            for path, content in files.items():
                await run.files.write(path, content, fingerprint(self.originals[path]))
            finding = await self._check()
        finally:
            left = (await roll_back(run.files)).left if run.work.edits else ()
        if left:
            raise edited_while_checking(left)
        return finding

    async def _check(self) -> Finding | None:
        baseline = self._run.work.baseline
        slow = (
            baseline and baseline.result.complete and baseline.result.seconds > _SLOW_SUITE_SECONDS
        )
        if slow and self._specification.must_pass:
            # Most candidates fail, and the failing tests alone show that sooner.
            quick = await examine(self._run, "candidate", self._specification.must_pass)
            if quick and quick.unmet and quick.gained <= self._kept_gain:
                return quick
        return await examine(self._run, "candidate")

    def _is_best(self, finding: Finding) -> bool:
        rank = (finding.clean, not finding.new, finding.gained, -len(finding.new))
        if self._best_rank is not None and rank <= self._best_rank:
            return False
        self._best_rank = rank
        return True

    def _save(self, files: Mapping[str, bytes]) -> tuple[FileVersions, ...]:
        save = self._run.project.snapshots.save
        return tuple(
            FileVersions(path=path, before=fingerprint(self.originals[path]), after=save(content))
            for path, content in files.items()
        )


def edited_while_checking(paths: Sequence[str]) -> ConflictError:
    return ConflictError(
        f"{', '.join(paths)} was edited while a candidate was being checked, so it was left as it "
        "is and may still hold that candidate. `spine-tui undo` shows how it differs."
    )

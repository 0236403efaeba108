"""The one judge: it applies a candidate, runs the checks and rolls back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from spine_tui.checks.results import Failure
from spine_tui.editing.additions import add_symbol
from spine_tui.editing.regions import replace_lines, replace_symbol
from spine_tui.editing.search_replace import EditError
from spine_tui.editing.syntax import new_syntax_error
from spine_tui.errors import SpineError
from spine_tui.events.artifacts import Slice, Target
from spine_tui.events.recorded import CandidateJudged
from spine_tui.languages.language import is_test_path
from spine_tui.tools.draft import Files
from spine_tui.workflow.judging import review
from spine_tui.workflow.judging.checking import (
    Finding,
    examine,
    lint,
    new_lint_errors,
    take_lint_baselines,
)
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.files import fingerprint
from spine_tui.workspace.lines import split_lines

_SLOW_SUITE_SECONDS = 1.5
_SHRINK_SECONDS = 10
_SHRINK_TRIES = 8
Verdict = Literal["failed", "partial", "unchecked", "passed"]


@dataclass(frozen=True)
class Candidate:
    target: Target
    code: str = ""
    defect: str = ""  # why the reply cannot be used at all
    files: Files | None = None  # whole files, in place of `code`


@dataclass
class Building:
    """What the slices of one plan share."""

    settled: dict[str, bytes | None]
    unfinished: dict[str, Slice] = field(default_factory=dict)


class CollisionError(SpineError):
    """A slice that ran at the same time changed the same file first."""


class Judge:
    def __init__(self, run: RunContext, part: Slice, building: Building) -> None:
        self._run = run
        self._part = part
        self._building = building
        self._seen: set[frozenset[tuple[str, str | None]]] = set()
        self._kept_gain = 0
        self.base: Files = dict(building.settled)
        self.kept: dict[Target, str] = {}  # rewrites that helped; later candidates build on them
        self.harmless: Files | None = None  # the first candidate that broke nothing
        self.accepted: Files | None = None
        self.unmet: Sequence[Failure] = run.failures_to_fix() if self._is_last else ()
        self.latest: Finding | None = None
        self.misses = Counter[Target]()
        self.repairs = False

    async def judge(self, candidate: Candidate) -> CandidateJudged:
        target, run = candidate.target, self._run
        rewrites = {**self.kept, target: candidate.code} if candidate.files is None else {}
        try:
            files = await self._admit(candidate, rewrites)
        except EditError as error:
            self.misses[target] += 1
            self.latest, reason = None, str(error).partition("\n")[0]
            return await run.journal.record(
                CandidateJudged(target=target, verdict="refused", reason=reason)
            )
        async with run.ground.lock:
            settled = self._building.settled
            if any(settled.get(path, 0) != self.base.get(path, 0) for path in files):
                raise CollisionError
            finding = self.latest = await self._try(files)
            verdict = self._weigh(finding, target, rewrites)
            if finding and not finding.new and self.harmless is None:
                self.harmless = files
            if verdict in ("passed", "unchecked"):
                files = await self._without_needless(rewrites, target) if rewrites else files
                if verdict == "passed" and self._only_repairs(rewrites):
                    files = await self._shrunk(files)
                self._accept(files)
            return await self._record(target, verdict, files, finding)

    async def accept_if_mended(self, target: Target) -> None:
        """In a gap cycle, another slice may have put everything right already."""
        async with self._run.ground.lock:
            self.latest = finding = await self._try({}, whole=True)
            if finding and finding.clean:
                self._accept({})
                await self._record(target, "passed", {}, finding)

    async def accept_unproven(self, files: Files, target: Target) -> None:
        """For a harmless candidate, once the model's own test has been dropped."""
        self._accept(files)
        await self._record(target, "unchecked", files, None)

    def files_with(self, candidate: Candidate) -> Files:
        """Raises `EditError` for a rewrite that is not worth running."""
        files = self._rewritten({**self.kept, candidate.target: candidate.code})
        self._review(files)
        return files

    def _review(self, files: Files) -> None:
        for path, new in files.items() if self._run.work.must_pass else ():
            before, after = (
                (content or b"").decode(errors="replace") for content in (self.start(path), new)
            )
            if not is_test_path(path) and (
                objection := review.objection(before, after, self.unmet)
            ):
                raise EditError(objection)

    def start(self, path: str) -> bytes | None:
        """The file as this slice found it."""
        return self.base[path] if path in self.base else self._run.ground.known(path)

    def content(self, path: str) -> bytes | None:
        """The file with the rewrites that have helped so far."""
        return self._rewritten(self.kept).get(path, self.start(path))

    @property
    def _others(self) -> list[Slice]:
        return [part for part in self._building.unfinished.values() if part is not self._part]

    @property
    def _is_last(self) -> bool:
        return not self._others

    def _weigh(
        self, finding: Finding | None, target: Target, rewrites: dict[Target, str]
    ) -> Verdict:
        if finding is None or finding.clean:
            return "passed" if self._run.work.must_pass and self._is_last else "unchecked"
        if rewrites and not finding.new and finding.gained > self._kept_gain:
            self.kept, self._kept_gain, self.unmet = rewrites, finding.gained, finding.unmet
            return "partial"
        self.misses[target] += 1
        return "failed"

    def _accept(self, files: Files) -> None:
        self.accepted = files
        self._building.settled.update(files)
        self._building.unfinished.pop(self._part.id, None)

    async def _record(
        self, target: Target, verdict: Verdict, files: Files, finding: Finding | None
    ) -> CandidateJudged:
        run, found = self._run, finding or Finding((), (), 0)
        together = {**self._building.settled, **files}
        # Of equals, the one that holds more slices is the better patch to offer.
        slices = len(run.work.plan.feature_slices) - len(self._others)
        rank = (int(not found.new), found.gained, -len(found.new), slices)
        best = self.accepted is not None or run.work.best is None or rank > run.work.best.rank
        return await run.journal.record(
            CandidateJudged(
                target=target,
                verdict=verdict,
                reason=finding.reason if finding else "no check can judge it",
                diff=run.ground.diff(together),
                files=run.ground.save(together) if best else (),
                best=best,
                rank=rank,
            )
        )

    def _rewritten(self, rewrites: Mapping[Target, str]) -> dict[str, bytes | None]:
        files: dict[str, bytes] = {}
        # Line ranges go first and bottom up, while their numbers still hold.
        for target in sorted(rewrites, key=lambda t: (bool(t.symbol), -t.start_line)):
            path, code = target.path, rewrites[target]
            content = files.get(path, self.start(path) or b"")
            if target.symbol:
                edit = add_symbol if target.new else replace_symbol
                files[path] = edit(path, content, target.symbol, code)
            else:
                end = target.end_line or len(split_lines(content))
                files[path] = replace_lines(path, content, target.start_line, end, code)
        return {path: new for path, new in files.items() if new != (self.start(path) or b"")}

    async def _admit(self, candidate: Candidate, rewrites: Mapping[Target, str]) -> Files:
        """The changed files, unless the candidate is not worth a run of the checks."""
        if candidate.defect:
            raise EditError(candidate.defect)
        for path in candidate.files or ():
            await self._run.ground.original(path)
        files = self._rewritten(rewrites)
        files |= {p: new for p, new in (candidate.files or {}).items() if new != self.start(p)}
        scope = Scope(self._run.work, await self._run.locator())
        if objection := next(filter(None, map(scope.objection, files)), None):
            raise EditError(objection)
        if not files:
            raise EditError("the reply changes nothing")
        self._review(files)
        key = frozenset((path, fingerprint(content)) for path, content in files.items())
        if key in self._seen:
            raise EditError("the reply repeats an earlier one")
        self._seen.add(key)
        return files

    async def _without_needless(self, rewrites: dict[Target, str], last: Target) -> Files:
        """An earlier rewrite that helped may only have worked around the bug."""
        for earlier in [target for target in rewrites if target != last]:
            fewer = {target: code for target, code in rewrites.items() if target != earlier}
            finding = await self._try(self._rewritten(fewer))
            if finding and finding.clean:
                rewrites = fewer
        self.kept = rewrites
        return self._rewritten(rewrites)

    def _only_repairs(self, rewrites: Mapping[Target, str]) -> bool:
        """New code is not trimmed to its tests, which may not cover all that was asked for."""
        return bool(rewrites) and self.repairs and not self._run.work.test

    async def _shrunk(self, files: Files) -> Files:
        """Takes back every part of a repair that the checks do not need, while there is time."""
        run, tried = self._run, set[bytes]()
        usual = run.work.baseline.result.seconds if run.work.baseline else 0.0
        stop_at = max(run.seconds_left - _SHRINK_SECONDS, 3 * usual + _SHRINK_SECONDS)
        for path in files:
            before = self.start(path) or b""
            while run.seconds_left > stop_at and len(tried) < _SHRINK_TRIES:
                versions = review.smaller_versions(before, files[path] or b"")
                usable = (
                    v for v in versions if v not in tried and not new_syntax_error(path, before, v)
                )
                if (smaller := next(usable, None)) is None:
                    break
                tried.add(smaller)
                finding = await self._try({**files, path: smaller})
                files = {**files, path: smaller} if finding and finding.clean else files
        return files

    async def _try(self, files: Files, *, whole: bool = False) -> Finding | None:
        run = self._run
        if run.work.baseline is None:
            return None
        async with run.ground.in_place({**self._building.settled, **files}):
            whole |= self._is_last
            finding = await (self._check() if whole else self._check_so_far())
            done = finding and finding.clean and whole
            linted = await lint(run, "candidate") if done else []
        await take_lint_baselines(run, linted)
        return finding and replace(finding, new=finding.new + new_lint_errors(run, linted))

    async def _check(self) -> Finding | None:
        work = self._run.work
        before = work.baseline.result if work.baseline else None
        if work.must_pass and before and before.complete and before.seconds > _SLOW_SUITE_SECONDS:
            # Most candidates fail, and the failing tests alone show that sooner.
            quick = await examine(self._run, "candidate", work.must_pass)
            if quick and quick.unmet and quick.gained <= self._kept_gain and not work.test:
                return quick
        return await examine(self._run, "candidate")

    async def _check_so_far(self) -> Finding | None:
        """The task's tests wait for the last slice, as does what fails in a later one's files."""
        finding = await examine(self._run, "candidate")
        if finding is None:
            return None
        later = {path for part in self._others for path in part.target_files}
        own = (f for f in finding.new if later.isdisjoint(frame.path for frame in f.frames))
        return replace(finding, unmet=(), new=tuple(own))

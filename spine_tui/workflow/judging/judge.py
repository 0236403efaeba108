"""The one judge: it tries a candidate in the tree, runs the checks and gives its verdict."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.checks.results import Failure
from spine_tui.editing import conflicts
from spine_tui.editing.additions import add_symbol
from spine_tui.editing.inventions import invented_method
from spine_tui.editing.losses import unexplained_loss
from spine_tui.editing.regions import replace_lines, replace_symbol
from spine_tui.editing.search_replace import EditError
from spine_tui.editing.syntax import new_syntax_error
from spine_tui.errors import SpineError
from spine_tui.events.artifacts import Slice, Target
from spine_tui.events.recorded import CandidateJudged
from spine_tui.tools.unmasking import objection_to_masks, unmasked
from spine_tui.workflow.judging.checking import Checker, Finding
from spine_tui.workflow.judging.proof import unfinished
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.judging.shortcuts import shortcut
from spine_tui.workflow.judging.side_effects import side_effect
from spine_tui.workflow.judging.split import content_of
from spine_tui.workflow.judging.trimming import smaller_versions
from spine_tui.workspace.files import Entry
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.patch import Change, Patch

UNDEFINED = "which its class does not have"
_SHRINK_SECONDS = 10
_SHRINK_TRIES = 8
_HOLD_SECONDS = 60
_RUINOUS = 20  # broken tests; a fix that breaks more and mends none is not worth a look
_Kind = Literal["refused", "failed", "partial", "unchecked", "passed"]


@dataclass(frozen=True)
class Candidate:
    target: Target
    code: str = ""
    defect: str = ""  # why the reply cannot be used at all
    patch: Patch | None = None  # to the files as the slice found them, in place of `code`
    is_probe: bool = False  # it is run to learn something, and is never judged


@dataclass(frozen=True)
class Verdict:
    kind: _Kind
    reason: str
    patch: Patch = field(default_factory=Patch)  # trimmed, if it is accepted
    finding: Finding | None = None  # None if no check ran

    @property
    def accepted(self) -> bool:
        return self.kind in ("passed", "unchecked")

    @property
    def harmless(self) -> bool:
        return self.finding is not None and not self.finding.new

    @property
    def is_a_near_miss(self) -> bool:
        """It mends what failed, but breaks something else."""
        return self.finding is not None and bool(self.finding.new) and not self.finding.unmet


@dataclass
class Progress:
    """What the slices of one plan share."""

    settled: Patch
    unfinished: dict[str, Slice] = field(default_factory=dict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class CollisionError(SpineError):
    """A slice that ran at the same time changed the same file first."""


class Judge:
    def __init__(
        self,
        checker: Checker,
        scope: Callable[[], Awaitable[Scope]],
        part: Slice,
        progress: Progress,
    ) -> None:
        self._checker, self._scope, self._part, self._progress = checker, scope, part, progress
        self._tree, self._journal = checker.tree, checker.tree.files.journal
        self._work = self._journal.work
        self._seen: set[int] = set()
        self._kept_gain = 0
        self.base = progress.settled
        is_due = self._is_last and not self._work.amends
        self.kept: dict[Target, str] = {}  # rewrites that helped; later candidates build on them
        self.unmet: Sequence[Failure] = self._work.failures_to_fix if is_due else ()
        self.misses = Counter[Target]()
        self.accepted: Verdict | None = None
        self._held: list[tuple[Target, Verdict]] = []  # they pass, but a better one may come
        self._goes_beyond = False  # what must pass does, and related tests are sought
        self._hold_until = math.inf

    def seconds_left(self) -> float:
        """To look for a patch. With one in hand, only a little longer."""
        return min(self._checker.seconds_left(), self._hold_until - time.monotonic())

    async def judge(self, candidate: Candidate, *, trim: bool, may_hold: bool = False) -> Verdict:
        """`trim` is for a repair. New code may do more than its tests ask for."""
        target, kept = candidate.target, self.kept
        rewrites = {**self.kept, target: candidate.code} if candidate.patch is None else {}
        try:
            patch = await self._admit(candidate, rewrites)
        except EditError as error:
            self.misses[target] += 1
            return await self._record(target, Verdict("refused", str(error).partition("\n")[0]))
        async with self._progress.lock:
            if any(self._progress.settled.get(path) != self.base.get(path) for path in patch.files):
                raise CollisionError
            finding = await self._try(patch)
            kind = self._weigh(finding, target, rewrites)
            gained = finding.gained if finding else 0
            if self._goes_beyond and kind == "passed" and gained <= self._kept_gain:
                verdict = Verdict("failed", "it mends no more than an earlier one", patch, finding)
                return await self._record(target, verdict)
            try:
                if kind in ("passed", "unchecked") and rewrites:
                    patch = await self._without_needless(rewrites, target, gained)
                    if kind == "passed" and trim:
                        patch = await self._shrunk(patch, gained)
                doubt = await self._side_effect(patch) if kind == "passed" and may_hold else ""
            except asyncio.CancelledError:  # time that runs out while trimming costs no patch
                await uninterrupted(self._record(target, _verdict(kind, patch, finding)))
                raise
            verdict = _verdict(kind, patch, finding)
            if doubt:
                self.kept, verdict = kept, self._hold(target, verdict, doubt)
            elif kind == "passed" and may_hold and rewrites and finding:
                verdict = await self._unless_unfinished(target, verdict, finding)
            return await uninterrupted(self._record(target, verdict))

    async def accept_held(self) -> Verdict | None:
        """The best of the passing patches that were held back, if none better has come."""
        if self.accepted or not self._held:
            return None
        return await self._record(*min(self._held, key=lambda held: _rank(held[1])))

    async def accept_if_mended(self, target: Target) -> Verdict | None:
        """In a gap cycle, another slice may have put everything right already."""
        async with self._progress.lock:
            finding = await self._try(Patch(), whole=True)
            if not (finding and finding.clean):
                return None
            return await self._record(target, Verdict("passed", finding.reason, Patch(), finding))

    async def accept_unproven(self, patch: Patch, target: Target) -> Verdict:
        """For a harmless candidate, once the model's own test has been dropped."""
        return await self._record(target, Verdict("unchecked", "no check can judge it", patch))

    def patch_of(self, candidate: Candidate) -> Patch:
        """Raises `EditError` for a rewrite that is not worth running."""
        patch = self._rewritten({**self.kept, candidate.target: candidate.code})
        failures = "\n".join(failure.text for failure in self.unmet)
        if why := shortcut(patch, failures, may_exit=True):
            raise EditError(f"the patch {why}")
        return patch

    def start(self, path: str) -> Entry | None:
        """The file as this slice found it."""
        return self.base[path].after if path in self.base else self._tree.known(path)

    def first_content(self, path: str) -> bytes:
        return content_of(self.start(path))

    def content(self, path: str) -> bytes:
        """The file with the rewrites that have helped so far."""
        helped = self._rewritten(self.kept)
        return content_of(helped[path].after if path in helped else self.start(path))

    @property
    def _others(self) -> list[Slice]:
        return [part for part in self._progress.unfinished.values() if part is not self._part]

    @property
    def _is_last(self) -> bool:
        return not self._others

    async def _side_effect(self, patch: Patch) -> str:
        scope = await self._scope()
        code = scope.splitter.split(self._progress.settled | patch).code
        return await side_effect(code, scope, self._checker)

    async def _unless_unfinished(
        self, target: Target, verdict: Verdict, finding: Finding
    ) -> Verdict:
        """A report may name one test of several that its bug fails."""
        failing = finding.result.failures if finding.result else ()
        if not (related := (await self._scope()).locator.also_reported(failing)):
            return verdict
        self._goes_beyond, self.unmet = True, related
        self._kept_gain = finding.gained
        why = unfinished(related[0].test_id)
        return replace(self._hold(target, verdict, why), kind="partial")

    def _hold(self, target: Target, verdict: Verdict, doubt: str) -> Verdict:
        self._hold_until = min(self._hold_until, time.monotonic() + _HOLD_SECONDS)
        self._held.append((target, verdict))
        return replace(verdict, kind="failed", reason=f"it is held back over a doubt. {doubt}")

    def _weigh(self, finding: Finding | None, target: Target, rewrites: dict[Target, str]) -> _Kind:
        if finding is None or finding.clean:
            has_tests = self._work.must_pass or (finding and finding.gained)
            return "passed" if has_tests and self._is_last else "unchecked"
        if rewrites and not finding.new and finding.gained > self._kept_gain:
            self.kept, self._kept_gain, self.unmet = rewrites, finding.gained, finding.unmet
            return "partial"
        self.misses[target] += 1
        return "failed"

    async def _record(self, target: Target, verdict: Verdict) -> Verdict:
        judged = CandidateJudged(target=target, verdict=verdict.kind, reason=verdict.reason)
        if verdict.kind != "refused":
            work, found = self._work, verdict.finding or Finding((), (), 0)
            is_a_fix = work.is_a_shown_bug or (work.brief and work.brief.job == "fix")
            together = self._progress.settled | verdict.patch
            if verdict.accepted:
                self.accepted, self._progress.settled = verdict, together
                self._progress.unfinished.pop(self._part.id, None)
            # Of equals, the one that holds more slices is the better patch to offer.
            slices = len(work.plan.feature_slices) - len(self._others)
            rank = (int(not found.new), found.gained, -len(found.new), slices)
            only_harms = len(found.new) > _RUINOUS and not found.gained and is_a_fix
            is_better = work.best is None or rank > work.best.rank
            best = verdict.accepted or (is_better and not only_harms)
            files = together.save(self._tree.files.project.snapshots) if best else ()
            more = {"diff": together.diff, "files": files, "best": best, "rank": rank}
            for name, failures in {"broken": found.new, "unmet": found.unmet}.items():
                more[name] = tuple(dict.fromkeys(f.test_id for f in failures)) if best else ()
            judged = judged.model_copy(update=more)
        await self._journal.record(judged)
        return verdict

    def _rewritten(self, rewrites: Mapping[Target, str]) -> Patch:
        files: dict[str, bytes] = {}
        # Line ranges go first and bottom up, while their numbers still hold.
        for target in sorted(rewrites, key=lambda t: (bool(t.symbol), -t.start_line)):
            path, code = target.path, rewrites[target]
            content = files.get(path, self.first_content(path))
            code = unmasked(self._journal, path, content, code)
            if target.symbol:
                edit = add_symbol if target.new else replace_symbol
                files[path] = edit(path, content, target.symbol, code)
            else:
                end = target.end_line or len(split_lines(content))
                old = "\n".join(split_lines(content)[target.start_line - 1 : end])
                code = conflicts.indented_like(old, code) if old.startswith("<<<<<<< ") else code
                files[path] = replace_lines(path, content, target.start_line, end, code)
        changed = {path: new for path, new in files.items() if new != self.first_content(path)}
        return Patch({path: Change.to(self.start(path), new) for path, new in changed.items()})

    async def _admit(self, candidate: Candidate, rewrites: Mapping[Target, str]) -> Patch:
        """Its patch, unless the candidate is not worth a run of the checks."""
        if candidate.defect:
            raise EditError(candidate.defect)
        patch, scope = candidate.patch or self._rewritten(rewrites), await self._scope()
        for path in patch.files:
            masks = objection_to_masks(self._journal, path, patch[path])
            if objection := scope.objection(path, patch[path]) or masks:
                raise EditError(objection)
        told = "\n".join([self._work.task, *self._work.feedback])
        for path in patch.files if rewrites else ():
            before, after = map(content_of, patch[path])
            if loss := unexplained_loss(path, before, after, told):
                raise EditError(loss)
            if name := invented_method(path, before, after):
                raise EditError(f"it calls `{name}`, {UNDEFINED}")
        if conflicts.MARKER.search(candidate.code.encode(errors="replace")):
            raise EditError("the reply still has a merge conflict's markers")
        if not patch:
            raise EditError("the reply changes nothing")
        if self._work.must_pass and (why := scope.shortcut(scope.splitter.split(patch))):
            raise EditError(f"the patch {why}")
        if hash(patch) in self._seen:
            raise EditError("the reply repeats an earlier one")
        self._seen.add(hash(patch))
        return patch

    async def _without_needless(
        self, rewrites: dict[Target, str], last: Target, gained: int
    ) -> Patch:
        """An earlier rewrite that helped may only have worked around the bug."""
        for earlier in [target for target in rewrites if target != last]:
            fewer = {target: code for target, code in rewrites.items() if target != earlier}
            finding = await self._try(self._rewritten(fewer))
            if finding and finding.clean and finding.gained >= gained:
                rewrites = fewer
        self.kept = rewrites
        return self._rewritten(rewrites)

    async def _shrunk(self, patch: Patch, gained: int) -> Patch:
        """Takes back every part of a repair that the checks do not need, while there is time."""
        seconds_left, tried = self._checker.seconds_left, set[bytes]()
        stop_at = time.monotonic() + min(_SHRINK_SECONDS, seconds_left() - _SHRINK_SECONDS)
        for path in [*patch]:
            before = self.first_content(path)
            while path in patch and time.monotonic() < stop_at and len(tried) < _SHRINK_TRIES:
                now = patch[path].after
                versions = smaller_versions(before, content_of(now))
                usable = (
                    v for v in versions if v not in tried and not new_syntax_error(path, before, v)
                )
                if (content := next(usable, None)) is None:
                    break
                tried.add(content)
                smaller = patch | Patch({path: Change.to(now, content)})
                finding = await self._try(smaller)
                if finding and finding.clean and finding.gained >= gained:
                    patch = smaller
        return patch

    async def _try(self, patch: Patch, *, whole: bool = False) -> Finding | None:
        checker, whole = self._checker, whole or self._is_last
        scope = await self._scope()
        split, sources = scope.splitter.split(self._progress.settled | patch), scope.locator.sources
        if self._work.baseline is None and not (split.edits and whole):
            return None
        await checker.prepare_for(split)
        async with self._tree.holding(split.whole):
            await checker.look_for_a_check(split)
            finding = await checker.in_stages(split, sources, self._kept_gain if whole else None)
            finding = self._so_far(finding) if finding and not whole else finding
            linted = await checker.lint("candidate") if finding and finding.clean and whole else []
        if finding and finding.clean and whole:
            finding = await checker.held_to_old_tests(finding, split)
        await checker.take_lint_baselines(linted)
        return finding and checker.with_lint(finding, linted)

    def _so_far(self, finding: Finding) -> Finding:
        """The task's tests wait for the last slice, as does what fails in a later one's files."""
        later = {path for part in self._others for path in part.target_files}
        own = (f for f in finding.new if later.isdisjoint(frame.path for frame in f.frames))
        return replace(finding, unmet=(), new=tuple(own))


def _rank(verdict: Verdict) -> tuple[int, int]:
    """The most tests mended, and then the least changed."""
    size = sum(len(line) for line in verdict.patch.diff.splitlines() if line[:1] in "+-")
    return -verdict.finding.gained if verdict.finding else 0, size


def _verdict(kind: _Kind, patch: Patch, finding: Finding | None) -> Verdict:
    return Verdict(kind, finding.reason if finding else "no check can judge it", patch, finding)

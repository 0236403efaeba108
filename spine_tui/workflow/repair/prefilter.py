"""Sifts many candidates by the failing tests alone, in working copies. The judge sees survivors."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain, takewhile
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.checks.discover import Check
from spine_tui.checks.results import CheckResult
from spine_tui.checks.run import CheckUnusableError
from spine_tui.process.cores import usable_cores
from spine_tui.tools.checks import CheckTools, Trial
from spine_tui.tools.tree import Copy, Tree
from spine_tui.workflow.judging.checking import broken, symptoms
from spine_tui.workflow.judging.judge import Judge
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch
from spine_tui.workspace.scan import CopyError

Outcome = Literal["fails", "breaks", "helps", "passes"]
_MAX_COPIES = 4
_MAX_TESTS = 8
_QUICK_TEST_SECONDS = 1.0
_QUICK_SUITE_SECONDS = 3.0
_SMALL_FILES, _SMALL_BYTES = 5000, 64 * 2**20  # only such a project is worth more copies


class Prefilter:
    def __init__(
        self,
        judge: Judge,
        trial: Trial,
        copies: Sequence[Tree],
        baseline: CheckResult | None,
        broken: list[str],
    ) -> None:
        self._judge = judge
        self._trial = trial
        self._free = asyncio.Queue[Tree]()
        self.width = len(copies)
        self._baseline, self._seconds = baseline, baseline.seconds if baseline else 0
        self._test_seconds = _QUICK_TEST_SECONDS
        self._broken = broken  # tests that an earlier survivor broke
        self._proven: dict[str, bool] = {}
        self.tally = Counter[str]()
        self.lines: list[str] = []
        self.spent = 0.0  # seconds in which tests ran
        self._running = 0
        for copy in copies:
            self._free.put_nowait(copy)

    async def covers(self, path: str) -> bool:
        """Whether the failing tests, run alone, fail as they did and run that file."""
        if self.width and path not in self._proven:
            helped = Change.to(self._judge.start(path), self._judge.content(path))
            patch = Patch({path: helped})
            [plain], [spoilt] = await asyncio.gather(
                self._try([patch], patient=True),
                self._try([patch | broken(path, helped.after or Entry(b""))], patient=True),
            )
            wanted = {failure.test_id for failure in self._judge.unmet}
            same = plain and plain.failures and {f.test_id for f in plain.failures} <= wanted
            self._proven[path] = bool(same and symptoms(plain) != symptoms(spoilt))
            if plain and not any(failure.timed_out for failure in plain.failures):
                self._seconds = plain.seconds
                self._test_seconds = max(_QUICK_TEST_SECONDS, 3 * plain.seconds)
        return self._proven.get(path, False)

    async def sift(self, waiting: Sequence[tuple[Patch, str]]) -> dict[int, Outcome]:
        """By position, for at least the first of these labelled candidates."""
        shares = [range(first, len(waiting), self.width) for first in range(self.width)]
        async with asyncio.TaskGroup() as tasks:
            series = {
                share: tasks.create_task(self._try([waiting[index][0] for index in share]))
                for share in filter(None, shares)
            }
        tried = (zip(share, task.result(), strict=False) for share, task in series.items())
        results = dict(chain.from_iterable(tried))
        return {i: self._outcome(results[i], waiting[i][1]) for i in sorted(results)}

    async def harm(self, patch: Patch) -> int:
        """How many passing tests it breaks; 0 where running them all takes too long."""
        before = self._baseline
        if before is None or before.seconds > _QUICK_SUITE_SECONDS:
            return 0
        after: Sequence[CheckResult] = ()
        async with self._copy() as copy, copy.holding(self._judge.base | patch):
            with suppress(CheckUnusableError):
                after = await self._trial(copy, (), (), 3 * before.seconds + 2, self._test_seconds)
        return len(set(before.passed_ids).difference(*(each.passed_ids for each in after)))

    def _outcome(self, result: CheckResult | None, label: str) -> Outcome:
        outcome: Outcome = "fails" if result is None or result.failures else "passes"
        if outcome == "fails" and result and set(result.passed_ids) - set(self._broken):
            breaks = any(failure.test_id in self._broken for failure in result.failures)
            outcome = "breaks" if breaks else "helps"
        self.tally[outcome] += 1
        self.lines.append(f"{outcome:<7}{label}")
        return outcome

    def learn(self, broken: Sequence[str]) -> None:
        self._broken[:] = [*dict.fromkeys([*broken[:1], *self._broken])][:_MAX_TESTS]

    async def _try(
        self, candidates: Sequence[Patch], *, patient: bool = False
    ) -> Sequence[CheckResult | None]:
        unmet = sorted(self._judge.unmet, key=lambda failure: failure.timed_out)[:_MAX_TESTS]
        hangs = unmet and unmet[0].timed_out
        limit = max(self._test_seconds, 3 * self._seconds if patient and not hangs else 0)
        alike = takewhile(lambda patch: patch.keys() == candidates[0].keys(), candidates)
        versions = [{p: new.content for p, (_, new) in each.items() if new} for each in alike]
        only = [*(failure.test_id for failure in unmet), *self._broken]
        try:
            async with self._copy() as copy, copy.holding(self._judge.base | candidates[0]):
                timeout = 3 * self._seconds + 2 * limit + 2
                return await self._trial(copy, versions, only, timeout, limit)
        except CheckUnusableError:
            return [None]

    @asynccontextmanager
    async def _copy(self) -> AsyncIterator[Tree]:
        copy = await self._free.get()
        self.spent -= 0 if self._running else time.monotonic()
        self._running += 1
        try:
            yield copy
        finally:
            self._free.put_nowait(copy)
            self._running -= 1
            self.spent += 0 if self._running else time.monotonic()


@asynccontextmanager
async def open_prefilter(
    tree: Tree, check: Check, judge: Judge, name: str, broken: list[str]
) -> AsyncIterator[Prefilter]:
    """The whole search has one receipt, whose output lists what was tried."""
    baseline, mirror = tree.files.journal.work.baseline, tree.mirror
    copies = [tree] if isinstance(tree, Copy) else []
    is_small = len(mirror.listing.stamps) <= _SMALL_FILES and mirror.size <= _SMALL_BYTES
    wanted = min(_MAX_COPIES, usable_cores()) - 1 if copies and is_small else 0
    more = [Copy(tree.files) for _ in range(wanted)]
    async with CheckTools(tree).search(check, name) as (trial, outcome):
        try:
            for copy in more:
                with suppress(CopyError):
                    await copy.sync()
                    copies.append(copy)
            before = baseline.result if baseline else None
            prefilter = Prefilter(judge, trial, copies, before, broken)
            try:
                yield prefilter
            finally:
                counts = ", ".join(f"{n} {name}" for name, n in prefilter.tally.items())
                outcome.summary = f"sifted in a copy: {counts}" if counts else "none was sifted"
                outcome.output = "\n".join([f"{prefilter.spent:.1f} s in tests", *prefilter.lines])
        finally:
            for copy in more:
                await uninterrupted(asyncio.to_thread(copy.mirror.release))

"""Takes a search's candidates in batches, and gives the judge those that pass the failing tests."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from spine_tui.checks.discover import Check
from spine_tui.checks.runner import runner_of
from spine_tui.editing.search_replace import EditError
from spine_tui.process.cores import usable_cores
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.repair.prefilter import Prefilter, open_prefilter
from spine_tui.workflow.slice_context import Candidates, SliceContext
from spine_tui.workspace.patch import Patch

_MAX_HELPERS = 2  # candidates that pass only some tests, put to the judge after a batch
_MAX_PROBES = 10  # of those that make a failing test pass, run on all the tests
_SLOW_SECONDS = 2.5  # for each candidate, as where it has to be compiled
_SLOW_BATCH, _SLOW_TRIES = 4, 12  # candidates that are then run: of one batch, and in all
_CORES_TO_OVERLAP = 4  # with fewer, a test run stalls the model's threads


class Source(ABC):
    name: str  # on the search's receipt

    @abstractmethod
    async def next_batch(self) -> list[Candidate] | None:
        """None when it has no more."""

    async def offer(self, candidate: Candidate) -> list[Candidate]:
        """Given one that passes, those that are due for the judge. It may hold some back."""
        return [candidate]

    def release(self, *, at_last: bool) -> list[Candidate]:
        """After each batch, and once more at the end: those that it holds back no longer."""
        return []


class Sifter:
    """Lasts for a slice, and learns how long a candidate takes to try."""

    def __init__(self, context: SliceContext, check: Check | None) -> None:
        self._context, self.check = context, check
        self._runs, self._run_seconds = 0, 0.0
        self._broken: list[str] = []
        self._may_go_on: Callable[[], bool] = lambda: True

    @property
    def is_slow(self) -> bool:
        """Most branches are wrong, so they pay only where trying one is cheap."""
        forks = self.check and all(runner_of(s).tries_versions for s in self.check.suites)
        return not forks and self._run_seconds > _SLOW_SECONDS * self._runs

    @property
    def is_spent(self) -> bool:
        return self.is_slow and self._runs >= _SLOW_TRIES

    async def candidates(self, source: Source, batches: float, share: float) -> Candidates:
        """`share` is of the time that is left."""
        context, seconds_left = self._context, self._context.seconds_left
        stop_at = seconds_left() * (1 - share)
        self._may_go_on = lambda: seconds_left() > stop_at and not self.is_spent
        found = self._batches(source, lambda count: count < batches and self._may_go_on())
        assert self.check
        async with open_prefilter(
            context.tree, self.check, context.judge, source.name, self._broken
        ) as prefilter:
            async with aclosing(found):
                async for batch in found:
                    async with aclosing(self._sifted(prefilter, batch, source)) as sifted:
                        async for candidate in sifted:
                            yield candidate
                            if finding := context.verdict and context.verdict.finding:
                                prefilter.learn([failure.test_id for failure in finding.new])
            for candidate in source.release(at_last=True):
                yield candidate

    async def _batches(
        self, source: Source, goes_on: Callable[[int], bool]
    ) -> AsyncGenerator[list[Candidate], None]:
        count, ahead = 0, None
        try:
            while goes_on(count) and (batch := await (ahead or source.next_batch())) is not None:
                count, ahead = count + 1, None
                if usable_cores() >= _CORES_TO_OVERLAP and goes_on(count):
                    ahead = asyncio.ensure_future(source.next_batch())
                yield batch
        finally:
            if ahead:
                ahead.cancel()
                await asyncio.gather(ahead, return_exceptions=True)

    async def _sifted(
        self, prefilter: Prefilter, batch: list[Candidate], source: Source
    ) -> Candidates:
        judge, usable, helpers, probes = self._context.judge, [], [], []
        for candidate in batch:
            try:
                patch = judge.patch_of(candidate)
                usable.append((candidate, patch, _label(candidate, patch)))
            except EditError:  # it does not parse, or a reviewer would refuse it
                prefilter.tally["dropped"] += 1
        can_sift = usable and await prefilter.covers(usable[0][0].target.path)
        usable = [each for each in usable if can_sift or not each[0].is_probe]
        enough = self._runs + _SLOW_BATCH
        while usable and (self._runs < enough or (self._may_go_on() and not self.is_slow)):
            left = self._context.seconds_left()
            if not can_sift:
                yield usable.pop(0)[0]
                self._count(1, left)
                continue
            outcomes = await prefilter.sift([(patch, label) for _, patch, label in usable])
            self._count(len(outcomes), left)
            for index, outcome in outcomes.items():
                candidate = usable[index][0]
                if candidate.is_probe:
                    probes += [usable[index]] * (outcome != "fails")
                elif outcome == "helps":
                    helpers.append(candidate)
                elif outcome == "passes":
                    for due in await source.offer(candidate):
                        yield due
            usable = [each for index, each in enumerate(usable) if index not in outcomes]
        for probe, patch, _ in probes[:_MAX_PROBES]:
            self._context.harm[probe] = await prefilter.harm(patch)
        for candidate in (*source.release(at_last=False), *helpers[:_MAX_HELPERS]):
            yield candidate

    def _count(self, runs: int, seconds_left_before: float) -> None:
        self._runs += runs
        self._run_seconds += seconds_left_before - self._context.seconds_left()


def _label(candidate: Candidate, patch: Patch) -> str:
    hunks = patch.diff.partition("\n@@")[2].split("\n")
    changed = (f"{line[0]} {line[1:].strip()}" for line in hunks if line.startswith(("+", "-")))
    return " ".join([candidate.target.symbol or candidate.target.label, *changed])

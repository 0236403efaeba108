"""The implement phase: the plan's slices, in waves, each trying the strategies in turn."""

import asyncio
from typing import Literal

from spine_tui.events.artifacts import Implementation, Slice, SliceResult, Target
from spine_tui.events.recorded import Noted, PhaseFinished
from spine_tui.events.steps import SliceFinished, TestDropped
from spine_tui.events.vocabulary import Phase
from spine_tui.workflow.gates import listed
from spine_tui.workflow.judging.judge import Building, CollisionError, Judge
from spine_tui.workflow.locate.suspects import Suspect
from spine_tui.workflow.planning.slicing import waves
from spine_tui.workflow.run_context import RunContext
from spine_tui.workflow.slice_context import SliceContext
from spine_tui.workflow.strategies import TOKEN_BUDGET, try_strategies


async def implement(run: RunContext) -> PhaseFinished:
    work, parts = run.work, run.work.plan.feature_slices
    building = Building(await run.ground.load(work.settled))
    if work.test:
        await run.ground.original(work.test.path)
        building.settled[work.test.path] = run.project.snapshots.load(work.test.saved, "the test")
    building.unfinished = {part.id: part for part in parts if part.id not in work.slices}
    builder = _Builder(run, building)
    for wave in waves(parts):
        await builder.build_wave([part for part in wave if part.id in building.unfinished])
    results = tuple(work.slices[part.id].result for part in parts)
    blocked = [result for result in results if result.status == "blocked"]
    if blocked:
        named = f"Slice {blocked[0].slice_name} is blocked. " * (len(parts) > 1)
        summary = named + " ".join(blocked[0].issues)
    else:
        summary = f"changed {listed([file.path for file in work.settled])}"
    artifact = Implementation(summary=summary, slices=results, out_of_budget=builder.is_spent)
    return PhaseFinished(
        phase=Phase.IMPLEMENT, artifact=artifact, summary=summary, passed=not blocked
    )


class _Builder:
    def __init__(self, run: RunContext, building: Building) -> None:
        self._run = run
        self._building = building
        self._token_limit = run.tokens_spent + TOKEN_BUDGET * len(building.unfinished)

    @property
    def is_spent(self) -> bool:
        return self._run.seconds_left <= 0 or self._run.tokens_spent > self._token_limit

    async def build_wave(self, parts: list[Slice]) -> None:
        slots = asyncio.Semaphore(self._run.model.provider.concurrency)
        collided = []

        async def build(part: Slice) -> None:
            async with slots:
                try:
                    await self._build(part)
                except CollisionError:
                    collided.append(part)

        try:
            async with asyncio.TaskGroup() as group:
                for part in parts:
                    group.create_task(build(part))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        for part in collided:
            note = f"Slice {part.id} changed the same file as another, so it is done again."
            await self._run.journal.record(Noted(text=note))
            await self._build(part, afresh=True)

    async def _build(self, part: Slice, *, afresh: bool = False) -> None:
        run = self._run
        ended = run.work.slices
        judge = Judge(run, part, self._building)
        stuck = [d for d in part.dependencies if d in ended and ended[d].result.status == "blocked"]
        if stuck:
            await self._finish(part, judge, f"It needs slice {stuck[0]}, which is blocked.")
            return
        for target in part.targets:
            await run.ground.original(target.path)
        context = SliceContext(
            run, part, judge, [Suspect(target, 1) for target in part.targets], afresh
        )
        try:
            async with asyncio.timeout(run.seconds_left):
                if part.id in run.work.made:
                    await judge.accept_if_mended(Target(path=part.target_files[0]))
                stopped = (
                    ""
                    if judge.accepted is not None
                    else await try_strategies(context, self._token_limit)
                )
        except TimeoutError:
            stopped = f"The time budget of {run.budget:g} s ran out."
        if (test := run.work.test) and judge.accepted is None and judge.harmless:
            await run.journal.record(TestDropped(path=test.path))
            del self._building.settled[test.path]
            await judge.accept_unproven(judge.harmless, Target(path=part.target_files[0]))
        await self._finish(part, judge, stopped)

    async def _finish(self, part: Slice, judge: Judge, stopped: str) -> None:
        run, building, best = self._run, self._building, self._run.work.best
        status: Literal["implemented", "unverified", "blocked"] = "blocked"
        built_on, several = part.id in run.work.made, len(run.work.plan.feature_slices) > 1
        # A slice that was only suspected stands as it was, and the last one answers for the tests.
        if judge.accepted is not None or (built_on and len(building.unfinished) > 1):
            stopped = ""
            status = "implemented" if run.work.must_pass else "unverified"
        elif judge.harmless and best and best.rank[0] and several:
            # What still fails may be an earlier slice's fault, so the gap loop builds on this.
            building.settled.update(await run.ground.load(best.files))
            built_on = True
        if status != "blocked":
            building.unfinished.pop(part.id, None)
        own = judge.accepted or {}
        result = SliceResult(
            slice_name=part.id,
            status=status,
            files_modified=tuple(path for path in own if judge.start(path) is not None),
            files_created=tuple(path for path in own if judge.start(path) is None),
            test_results=judge.latest.reason if judge.latest else "",
            issues=(stopped,) if stopped else (),
        )
        files = run.ground.save(building.settled)
        await run.journal.record(
            SliceFinished(result=result, files=files, of_several=several, built_on=built_on)
        )

"""The implement phase: the plan's slices, in waves, each trying the strategies in turn."""

from typing import Literal

from spine_tui.concurrency import as_finished
from spine_tui.events.artifacts import Implementation, Slice, SliceResult, Target
from spine_tui.events.recorded import Noted, PhaseFinished
from spine_tui.events.steps import SliceFinished, TalkEnded, TestDropped
from spine_tui.events.vocabulary import Phase, listed
from spine_tui.tools.stopwatch import until_spent
from spine_tui.workflow.judging.judge import CollisionError, Judge, Progress
from spine_tui.workflow.judging.scope import Scope
from spine_tui.workflow.locate.suspects import Suspect
from spine_tui.workflow.planning.slicing import waves
from spine_tui.workflow.run_context import RunContext
from spine_tui.workflow.slice_context import SliceContext
from spine_tui.workflow.strategies import TOKEN_BUDGET, try_strategies
from spine_tui.workspace.patch import Patch


async def implement(run: RunContext) -> PhaseFinished:
    work, parts = run.work, run.work.plan.feature_slices
    outdated = run.tree.outdated(work.settled) if work.amends else []
    progress = Progress(await run.tree.load([f for f in work.settled if f.path not in outdated]))
    if work.plan.author == "model" and work.main_talk in work.talks:
        await run.journal.record(TalkEnded(talk=work.main_talk, reason="the plan takes over"))
    if test := work.test:
        progress.settled |= await run.tree.load([test.versions])
    progress.unfinished = {part.id: part for part in parts if part.id not in work.slices}
    builder = _Builder(run, progress)
    for wave in waves(parts):
        await builder.build_wave([part for part in wave if part.id in progress.unfinished])
    results = tuple(work.slices[part.id].result for part in parts)
    blocked = [result for result in results if result.status == "blocked"]
    if blocked:
        named = f"Slice {blocked[0].slice_name} is blocked. " * (len(parts) > 1)
        summary = named + " ".join(blocked[0].issues)
    else:
        summary = f"changed {listed(progress.settled.files)}"
    artifact = Implementation(summary=summary, slices=results, out_of_budget=builder.is_spent)
    return PhaseFinished(
        phase=Phase.IMPLEMENT, artifact=artifact, summary=summary, passed=not blocked
    )


class _Builder:
    def __init__(self, run: RunContext, progress: Progress) -> None:
        self._run = run
        self._progress = progress
        self._limit = run.work.tokens_spent + TOKEN_BUDGET * len(progress.unfinished)

    @property
    def is_spent(self) -> bool:
        return self._run.seconds_left() <= 0 or self._run.work.tokens_spent > self._limit

    async def build_wave(self, parts: list[Slice]) -> None:
        async def collides(part: Slice) -> Slice | None:
            try:
                await self._build(part)
            except CollisionError:
                return part
            return None

        width = self._run.model.provider.concurrency
        collided = [part async for part in as_finished(map(collides, parts), width) if part]
        for part in collided:
            note = f"Slice {part.id} changed the same file as another, so it is done again."
            await self._run.journal.record(Noted(text=note))
            await self._build(part, afresh=True)

    async def _build(self, part: Slice, *, afresh: bool = False) -> None:
        run, ended = self._run, self._run.work.slices
        context = self._context(part, afresh)
        judge, whole = context.judge, Target(path=part.target_files[0])
        stuck = [d for d in part.dependencies if d in ended and ended[d].result.status == "blocked"]
        if stuck:
            await self._finish(context, f"It needs slice {stuck[0]}, which is blocked.")
            return
        for target in part.targets:
            await run.tree.read(target.path)
        try:
            async with until_spent(judge.seconds_left):
                if part.id in run.work.made:
                    context.verdict = await judge.accept_if_mended(whole)
                stopped = "" if context.verdict else await try_strategies(run, context, self._limit)
        except TimeoutError:
            stopped = run.out_of_time
            context.verdict = judge.accepted or context.verdict
        context.verdict = await judge.accept_held() or context.verdict
        accepted = context.verdict and context.verdict.accepted
        if (test := run.work.test) and not (test.reproduces or accepted) and context.harmless:
            await run.journal.record(TestDropped(path=test.path))
            self._progress.settled = self._progress.settled.without([test.path])
            context.verdict = await judge.accept_unproven(context.harmless, whole)
        await self._finish(context, stopped)

    def _context(self, part: Slice, afresh: bool) -> SliceContext:
        run = self._run

        async def scope() -> Scope:
            return Scope(run.work, await run.locator())

        return SliceContext(
            part,
            Judge(run.checker(run.tree), scope, part, self._progress),
            run.model,
            run.tree,
            run.analyser,
            task=run.with_earlier,
            locator=run.locator,
            rank=run.suspects,
            seconds_left=run.seconds_left,
            suspects=[Suspect(target, 1) for target in part.targets],
            afresh=afresh,
        )

    async def _finish(self, context: SliceContext, stopped: str) -> None:
        run, progress, best, part = self._run, self._progress, self._run.work.best, context.part
        verdict = context.verdict
        status: Literal["implemented", "unverified", "blocked"] = "blocked"
        built_on, several = part.id in run.work.made, len(run.work.plan.feature_slices) > 1
        # A slice that was only suspected stands as it was, and the last one answers for the tests.
        if (verdict and verdict.accepted) or (built_on and len(progress.unfinished) > 1):
            stopped = ""
            is_tested = run.work.must_pass or (verdict and verdict.kind == "passed")
            status = "implemented" if is_tested else "unverified"
            progress.unfinished.pop(part.id, None)
        elif context.harmless and best and best.rank[0] and several:
            # What still fails may be an earlier slice's fault, so the gap loop builds on this.
            progress.settled |= Patch.load(best.files, run.files.project.snapshots)
            built_on = True
        own = verdict.patch if verdict and verdict.accepted else Patch()
        result = SliceResult(
            slice_name=part.id,
            status=status,
            files_modified=tuple(path for path in own.files if own[path].before),
            files_created=tuple(path for path in own.files if not own[path].before),
            test_results=verdict.finding.reason if verdict and verdict.finding else "",
            issues=(stopped,) if stopped else (),
        )
        files = progress.settled.save(run.files.project.snapshots)
        await run.journal.record(
            SliceFinished(result=result, files=files, of_several=several, built_on=built_on)
        )

"""The implement phase: climb the ladder of strategies until the judge accepts a candidate."""

import asyncio
from contextlib import aclosing

from spine_tui.events.artifacts import Implementation, Plan, SliceResult
from spine_tui.events.recorded import AttemptStarted, PhaseFinished
from spine_tui.events.vocabulary import Phase
from spine_tui.workflow.bench import Bench
from spine_tui.workflow.gates import listed
from spine_tui.workflow.judge import Judge
from spine_tui.workflow.recollection import earlier_notes
from spine_tui.workflow.run import Run
from spine_tui.workflow.strategies import LADDER
from spine_tui.workflow.suspects import Suspect, grid

TOKEN_BUDGET = 100_000  # read and written; a fast model would reach no time limit


async def implement(run: Run) -> PhaseFinished:
    [part] = run.work.artifact(Phase.PLAN, Plan).feature_slices
    judge = Judge(run, {path: await run.files.read(path) for path in part.target_files})
    bench = Bench(run, judge, [Suspect(target, 1) for target in part.targets])
    try:
        async with asyncio.timeout(run.seconds_left):
            stopped = await _climb(bench)
    except TimeoutError:
        stopped = f"The time budget of {run.budget:g} s ran out."
    best = run.work.best
    files = best.files if best else ()
    verdict = best.verdict if best else None
    result = SliceResult(
        slice_name=part.id,
        status=(
            "implemented"
            if verdict == "passed"
            else "unverified"
            if verdict == "unchecked"
            else "blocked"
        ),
        files_modified=tuple(file.path for file in files if file.before),
        files_created=tuple(file.path for file in files if not file.before),
        test_results=best.reason if best else "",
        issues=(stopped,) if stopped else (),
    )
    succeeded = result.status != "blocked"
    summary = f"rewrote {listed([t.label for t in judge.kept])}" if succeeded else stopped
    artifact = Implementation(summary=summary, slices=(result,))
    return PhaseFinished(
        phase=Phase.IMPLEMENT, artifact=artifact, summary=summary, passed=succeeded
    )


async def _climb(bench: Bench) -> str:
    """Returns why it gave up, or nothing when a candidate was accepted."""
    run, judge = bench.run, bench.judge
    limit = _tokens_spent(run) + TOKEN_BUDGET
    await _rank(bench)
    topic = " ".join([run.task, *(suspect.target.label for suspect in bench.suspects[:2])])
    bench.notes = await earlier_notes(run.searches, topic, run.work.id)
    for rung in (rung for rung in LADDER if rung.applies(bench)):
        await run.journal.record(AttemptStarted(number=run.work.attempts + 1, strategy=rung.name))
        async with aclosing(rung.strategy(bench)) as candidates:
            async for candidate in candidates:
                verdict = (await judge.judge(candidate)).verdict
                if verdict == "partial":
                    await _rank(bench)
                if verdict != "unchecked":
                    await run.journal.record(grid(bench.suspects, judge.misses, judge.kept))
                if verdict in ("passed", "unchecked"):
                    return ""
                if _tokens_spent(run) > limit:
                    return f"The budget of {TOKEN_BUDGET:,} tokens ran out."
    return " ".join(bench.skipped.values()) or "The model found no fix."


async def _rank(bench: Bench) -> None:
    """Weigh the planned places again, by the failures that are left."""
    planned = {suspect.target for suspect in bench.suspects}
    ranked = await bench.run.suspects(bench.judge.unmet)
    bench.suspects = [s for s in ranked if s.target in planned] or bench.suspects


def _tokens_spent(run: Run) -> int:
    tokens = run.work.tokens
    return tokens.prompt - tokens.cached + tokens.output

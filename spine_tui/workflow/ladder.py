"""The ladder, cheapest first: one slice climbs it until the judge accepts a candidate."""

import math
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from spine_tui.context.excerpt import excerpt
from spine_tui.events.recorded import AttemptStarted
from spine_tui.workflow import strategies
from spine_tui.workflow.agent import stronger_model, tool_loop
from spine_tui.workflow.bench import Bench, Candidates
from spine_tui.workflow.branching import Search
from spine_tui.workflow.recollection import earlier_notes
from spine_tui.workflow.suspects import grid

_FIRST_BATCHES = 12
_SHORT_CHARACTERS = 600
TOKEN_BUDGET = 100_000  # for each slice, read and written; a fast model would reach no time limit


@dataclass(frozen=True)
class Rung:
    name: str
    strategy: Callable[[Bench], Candidates]
    applies: Callable[[Bench], object]


def _can_branch(bench: Bench) -> bool:
    return (
        bench.can_rewrite() and bench.is_repair and bench.run.model.provider.abilities.begun_replies
    )


def _is_quick_to_rewrite(bench: Bench) -> bool:
    """A small model spends a minute on a long function, and mostly copies it."""
    if not (bench.can_rewrite() and bench.is_repair):
        return bench.can_rewrite()
    target = bench.likeliest()[0].target
    return len(excerpt(target, bench.judge.start(target.path) or b"").code) <= _SHORT_CHARACTERS


def _one_rewrite(bench: Bench) -> Candidates:
    return strategies.direct_patch(bench, 1) if bench.is_repair else strategies.direct_patch(bench)


def _rungs(bench: Bench) -> list[Rung]:
    stronger = Rung("stronger model", stronger_model, lambda b: b.run.models.stronger())
    if f"{bench.part.id}/stronger" in bench.run.work.talks:
        return [stronger]
    loop = Rung("tool loop", tool_loop, lambda b: b.run.model.capable or not b.run.work.test)
    search = Search(bench)
    direct = Rung("direct patch", strategies.direct_patch, Bench.can_rewrite)
    resampling = Rung("resampling", strategies.resampling, Bench.can_rewrite)
    shallow = Rung(
        "branching",
        lambda b: search.candidates(_FIRST_BATCHES, b.run.seconds_left * 0.7),
        _can_branch,
    )
    deep = Rung(
        "more branching",
        lambda b: search.candidates(math.inf, b.run.seconds_left * 0.8),
        _can_branch,
    )
    model = bench.run.model
    if model.provider.abilities.logits and not model.capable:
        # A batch of branches costs about as much as one rewrite, and gives smaller patches.
        brief = Rung(direct.name, _one_rewrite, _is_quick_to_rewrite)
        order = [shallow, brief, deep, resampling]
    elif model.provider.abilities.logits or model.provider.abilities.odds:
        order = [direct, shallow, resampling, deep]
    else:
        order = [direct, resampling, shallow]
    rewriting = [
        Rung("rename", strategies.rename, lambda b: b.intent.rename),
        Rung("new test", strategies.new_test, lambda b: b.intent.tested and b.suspects),
        *order,
    ]
    first = [loop, *rewriting] if bench.starts_with_tools else [*rewriting, loop]
    diagnosis = Rung(
        "diagnosis", strategies.diagnosis, lambda b: b.judge.unmet and not b.run.work.test
    )
    return [*first, diagnosis, stronger]


async def climb(bench: Bench, token_limit: int) -> str:
    """Returns why it gave up, or nothing when a candidate was accepted."""
    run, judge = bench.run, bench.judge
    await bench.weigh_suspects()
    judge.repairs = bench.is_repair
    topic = " ".join([run.task, *(suspect.target.label for suspect in bench.suspects[:2])])
    notes = await earlier_notes(run.searches, topic, run.work.id)
    bench.notes = [*run.standing, *notes]
    slice_id = bench.part.id if len(run.work.plan.feature_slices) > 1 else ""
    for rung in (rung for rung in _rungs(bench) if rung.applies(bench)):
        number = run.work.attempts + 1
        await run.journal.record(
            AttemptStarted(number=number, strategy=rung.name, slice_id=slice_id)
        )
        async with aclosing(rung.strategy(bench)) as candidates:
            async for candidate in candidates:
                bench.verdict = await judge.judge(candidate)
                if bench.verdict.verdict == "partial":
                    await bench.weigh_suspects()
                if bench.verdict.verdict != "unchecked" and bench.suspects:
                    await run.journal.record(grid(bench.suspects, judge.misses, judge.kept))
                if judge.accepted is not None:
                    return ""
                if run.tokens_spent > token_limit:
                    return f"The budget of {TOKEN_BUDGET:,} tokens ran out."
    return " ".join(bench.skipped.values()) or bench.gave_up or "The model found no fix."

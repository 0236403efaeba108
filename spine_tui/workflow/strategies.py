"""The strategies, cheapest first: a slice tries each until the judge accepts a candidate."""

import math
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from spine_tui.context.excerpt import excerpt
from spine_tui.events.recorded import AttemptStarted
from spine_tui.workflow.agent.editing import stronger_model, tool_loop
from spine_tui.workflow.earlier import earlier_notes
from spine_tui.workflow.locate.suspects import grid
from spine_tui.workflow.repair import rewrites
from spine_tui.workflow.repair.token_search import Search
from spine_tui.workflow.slice_context import Candidates, SliceContext

_FIRST_BATCHES = 12
_SHORT_CHARACTERS = 600
TOKEN_BUDGET = 100_000  # for each slice, read and written; a fast model would reach no time limit


@dataclass(frozen=True)
class Strategy:
    name: str
    propose: Callable[[SliceContext], Candidates]
    applies: Callable[[SliceContext], object]


def _can_branch(context: SliceContext) -> bool:
    return (
        context.can_rewrite()
        and context.is_repair
        and context.run.model.provider.abilities.begun_replies
    )


def _is_quick_to_rewrite(context: SliceContext) -> bool:
    """A small model spends a minute on a long function, and mostly copies it."""
    if not (context.can_rewrite() and context.is_repair):
        return context.can_rewrite()
    target = context.likeliest()[0].target
    return len(excerpt(target, context.judge.start(target.path) or b"").code) <= _SHORT_CHARACTERS


def _one_rewrite(context: SliceContext) -> Candidates:
    return (
        rewrites.direct_patch(context, 1) if context.is_repair else rewrites.direct_patch(context)
    )


def _strategies(context: SliceContext) -> list[Strategy]:
    stronger = Strategy("stronger model", stronger_model, lambda b: b.run.models.stronger())
    if f"{context.part.id}/stronger" in context.run.work.talks:
        return [stronger]
    loop = Strategy("tool loop", tool_loop, lambda b: b.run.model.capable or not b.run.work.test)
    search = Search(context)
    direct = Strategy("direct patch", rewrites.direct_patch, SliceContext.can_rewrite)
    resampling = Strategy("resampling", rewrites.resampling, SliceContext.can_rewrite)
    shallow = Strategy(
        "branching",
        lambda b: search.candidates(_FIRST_BATCHES, b.run.seconds_left * 0.7),
        _can_branch,
    )
    deep = Strategy(
        "more branching",
        lambda b: search.candidates(math.inf, b.run.seconds_left * 0.8),
        _can_branch,
    )
    model = context.run.model
    if model.provider.abilities.logits and not model.capable:
        # A batch of branches costs about as much as one rewrite, and gives smaller patches.
        brief = Strategy(direct.name, _one_rewrite, _is_quick_to_rewrite)
        order = [shallow, brief, deep, resampling]
    elif model.provider.abilities.logits or model.provider.abilities.odds:
        order = [direct, shallow, resampling, deep]
    else:
        order = [direct, resampling, shallow]
    rewriting = [
        Strategy("rename", rewrites.rename, lambda b: b.intent.rename),
        Strategy("new test", rewrites.new_test, lambda b: b.intent.tested and b.suspects),
        *order,
    ]
    first = [loop, *rewriting] if context.starts_with_tools else [*rewriting, loop]
    diagnosis = Strategy(
        "diagnosis", rewrites.diagnosis, lambda b: b.judge.unmet and not b.run.work.test
    )
    return [*first, diagnosis, stronger]


async def try_strategies(context: SliceContext, token_limit: int) -> str:
    """Returns why it gave up, or nothing when a candidate was accepted."""
    run, judge = context.run, context.judge
    await context.weigh_suspects()
    judge.repairs = context.is_repair
    topic = " ".join([run.task, *(suspect.target.label for suspect in context.suspects[:2])])
    notes = await earlier_notes(run.searches, topic, run.work.id)
    context.notes = [*run.standing, *notes]
    slice_id = context.part.id if len(run.work.plan.feature_slices) > 1 else ""
    for strategy in (strategy for strategy in _strategies(context) if strategy.applies(context)):
        number = run.work.attempts + 1
        await run.journal.record(
            AttemptStarted(number=number, strategy=strategy.name, slice_id=slice_id)
        )
        async with aclosing(strategy.propose(context)) as candidates:
            async for candidate in candidates:
                context.verdict = await judge.judge(candidate)
                if context.verdict.verdict == "partial":
                    await context.weigh_suspects()
                if context.verdict.verdict != "unchecked" and context.suspects:
                    await run.journal.record(grid(context.suspects, judge.misses, judge.kept))
                if judge.accepted is not None:
                    return ""
                if run.tokens_spent > token_limit:
                    return f"The budget of {TOKEN_BUDGET:,} tokens ran out."
    return " ".join(context.skipped.values()) or context.gave_up or "The model found no fix."

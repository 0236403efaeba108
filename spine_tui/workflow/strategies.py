"""The strategies, cheapest first: a slice tries each until the judge accepts a candidate."""

import math
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from spine_tui.context.excerpt import excerpt
from spine_tui.events.recorded import DEEP_SEARCH, TOKEN_SEARCH, AttemptStarted
from spine_tui.workflow.agent.editing import ToolLoop
from spine_tui.workflow.earlier import earlier_notes
from spine_tui.workflow.locate.suspects import grid
from spine_tui.workflow.planning.writing_tests import TestWriter
from spine_tui.workflow.repair import rewrites
from spine_tui.workflow.repair.condition_synthesis import ConditionSynthesis
from spine_tui.workflow.repair.edit_sampling import EditSampling
from spine_tui.workflow.repair.moves import Moves
from spine_tui.workflow.repair.sifting import Sifter, Source
from spine_tui.workflow.repair.token_search import TokenSearch
from spine_tui.workflow.run_context import RunContext
from spine_tui.workflow.slice_context import Candidates, SliceContext

_FIRST_BATCHES, _QUICK_BATCHES = 12, 2
_QUICK_SHARE, _HALF = 0.25, 0.5
_CONDITION_BATCHES = 2
_PLACES_FOR_MOVES = 2
_FIRST_ROUNDS, _LATER_ROUNDS = 2, 10
_WORDS_THAT_DESCRIBE = 15
_WITH_ANY_BACKEND = "moves", "conditions"
_SHORT_CHARACTERS = 600
TOKEN_BUDGET = 100_000  # for each slice, read and written; a fast model would reach no time limit


@dataclass(frozen=True)
class Strategy:
    name: str
    propose: Callable[[], Candidates]
    applies: Callable[[], object] = lambda: True  # asked when its turn comes


async def try_strategies(run: RunContext, context: SliceContext, token_limit: int) -> str:
    """Returns why it gave up, or nothing when a candidate was accepted."""
    work, judge = run.work, context.judge
    await context.weigh_suspects()
    await _read_suspects(context)
    trim = context.is_repair
    holds = trim and not (context.model.profile.leads_with_tools or work.amends)
    topic = " ".join([run.task, *(suspect.target.label for suspect in context.suspects[:2])])
    context.notes = [*run.standing, *await earlier_notes(run.searches, topic, work.id)]
    slice_id = context.part.id if len(work.plan.feature_slices) > 1 else ""
    for strategy in (strategy for strategy in _in_order(run, context) if strategy.applies()):
        await run.journal.record(
            AttemptStarted(number=work.attempts + 1, strategy=strategy.name, slice_id=slice_id)
        )
        await _read_suspects(context)  # a command may have made the tree forget one
        async with aclosing(strategy.propose()) as candidates:
            async for candidate in candidates:
                verdict = context.verdict = await judge.judge(candidate, trim=trim, may_hold=holds)
                if verdict.harmless and not context.harmless:
                    context.harmless = verdict.patch
                if verdict.is_a_near_miss and verdict.finding:
                    context.harm[candidate] = len(verdict.finding.new)
                    context.near_misses.setdefault(candidate.target, verdict)
                if verdict.kind == "partial":
                    await context.weigh_suspects()
                if verdict.kind != "unchecked" and context.suspects:
                    await run.journal.record(grid(context.suspects, judge.misses, judge.kept))
                if verdict.accepted:
                    return ""
                if work.tokens_spent > token_limit:
                    return f"The budget of {TOKEN_BUDGET:,} tokens ran out."
        if context.declined:
            break
    return " ".join(context.skipped.values()) or context.gave_up or "The model found no fix."


async def _read_suspects(context: SliceContext) -> None:
    for suspect in context.suspects:
        await context.tree.read(suspect.target.path)


def _in_order(run: RunContext, context: SliceContext) -> list[Strategy]:
    work, model = run.work, context.model
    tools = ToolLoop(run, context)
    stronger = []
    if escalation := run.models.stronger():
        stronger = [Strategy("stronger model", partial(tools.with_stronger, *escalation))]
        if f"{context.part.id}/stronger" in work.talks:
            return stronger
    loop = Strategy(
        "tool loop",
        tools.candidates,
        lambda: model.profile.leads_with_tools or not work.tests_a_change,
    )
    rewriting = [
        Strategy("rename", partial(rewrites.rename, context), lambda: context.intent.rename),
        Strategy(
            "new test",
            partial(rewrites.new_test, context, partial(TestWriter, run)),
            lambda: context.intent.tested and context.suspects,
        ),
        *_rewriting(context, Sifter(context, run.check)),
    ]
    diagnosis = Strategy(
        "diagnosis",
        partial(rewrites.diagnosis, context, tools.candidates),
        lambda: context.judge.unmet and not work.tests_a_change,
    )
    first = [loop, *rewriting] if context.starts_with_tools else [*rewriting, loop]
    return [*first, diagnosis, *stronger]


def _rewriting(context: SliceContext, sifter: Sifter) -> list[Strategy]:
    profile, abilities = context.model.profile, context.model.provider.abilities

    def can_search() -> bool:
        is_open = abilities.prefill and not sifter.is_spent
        return context.can_rewrite() and context.is_repair and is_open

    def is_short() -> bool:
        """A small model spends a minute on a long function, and mostly copies it."""
        if not (context.can_rewrite() and context.is_repair):
            return context.can_rewrite()
        target = context.likeliest()[0].target
        code = excerpt(target, context.judge.first_content(target.path)).code
        return len(code) <= _SHORT_CHARACTERS

    def short_patch() -> Candidates:
        return rewrites.direct_patch(context, only_likeliest=context.is_repair)

    def is_cheap_to_try() -> bool:
        return context.can_rewrite() and context.is_repair and not sifter.is_slow

    tokens, edits, moves = TokenSearch(context), EditSampling(context, sifter.check), Moves(context)
    conditions = ConditionSynthesis(context)

    def needs_a_condition() -> bool:
        return can_search() and is_cheap_to_try() and conditions.has_work

    def search(name: str, source: Source, batches: float, share: float) -> Strategy:
        tests = {tokens: can_search, edits: can_search, conditions: needs_a_condition}
        applies = tests.get(source, is_cheap_to_try)
        return Strategy(name, partial(sifter.candidates, source, batches, share), applies)

    named = {
        "direct patch": Strategy(
            "direct patch", partial(rewrites.direct_patch, context), context.can_rewrite
        ),
        "short patch": Strategy("direct patch", short_patch, is_short),
        "resampling": Strategy(
            "resampling", partial(rewrites.resampling, context), context.can_rewrite
        ),
        "token search": search(TOKEN_SEARCH, tokens, _FIRST_BATCHES, profile.search_share),
        "quick search": search(TOKEN_SEARCH, tokens, _QUICK_BATCHES, _QUICK_SHARE),
        "deep search": search(DEEP_SEARCH, tokens, math.inf, profile.deep_search_share),
        "moves": search(moves.name, moves, _PLACES_FOR_MOVES, _QUICK_SHARE),
        "conditions": search(conditions.name, conditions, _CONDITION_BATCHES, _HALF),
        "edit sampling": search(edits.name, edits, _FIRST_ROUNDS, 1),
        "more edits": search(edits.name, edits, _LATER_ROUNDS, 1),
    }
    served = profile.with_odds if abilities.odds else profile.with_text_only
    own = profile.with_logits
    if profile.for_a_report and len(context.report.split()) >= _WORDS_THAT_DESCRIBE:
        own, served = profile.for_a_report, (served[0], *_WITH_ANY_BACKEND, *served[1:])
    return [named[name] for name in (own if abilities.logits else served)]

"""Strategies that rewrite one place. Each only yields candidates; the judge does the rest."""

import asyncio
from collections import Counter
from contextlib import aclosing

from spine_tui.context import prompts
from spine_tui.context.packs import clip
from spine_tui.diagnosis.escalation import diagnose_failure
from spine_tui.editing.renaming import renamed_files
from spine_tui.events.artifacts import Target
from spine_tui.workflow.agent.editing import tool_loop
from spine_tui.workflow.gates import listed
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.planning.writing_tests import TestWriter
from spine_tui.workflow.slice_context import Candidates, SliceContext

_DIRECT_TARGETS = 2
_MAX_SAMPLES = 16  # in one attempt
_MAX_UNJUDGED_SAMPLES = 4  # with no failing test, only an unusable reply is asked for again
_SAMPLES_PER_PROMPT = 2  # the second costs no reading
_TEMPERATURE = 0.9
_DIAGNOSIS_SHARE = 0.5  # of the time that is left
_MIN_SECONDS_TO_DIAGNOSE = 60


async def rename(context: SliceContext) -> Candidates:
    """Code does this better than any model."""
    assert context.intent.rename
    path, symbol, new = context.intent.rename
    sources = (await context.run.locator()).sources
    files = await asyncio.to_thread(renamed_files, sources, path, symbol, new)
    yield Candidate(Target(path=path, symbol=symbol), files=files)


async def new_test(context: SliceContext) -> Candidates:
    assert context.intent.tested
    target = context.suspects[0].target
    writer = TestWriter(
        context.run, await context.run.locator(), context.intent.tested, target.path
    )
    for sample in range(_MAX_UNJUDGED_SAMPLES):
        lines = await writer.assertions(_TEMPERATURE if sample else 0)
        # A small model miscalculates, and its first assertion is the likeliest to be right.
        for count in range(len(lines), 0, -1):
            content = writer.file_with(lines[:count], context.judge.start(target.path))
            yield Candidate(target, files={target.path: content})


async def direct_patch(context: SliceContext, places: int = _DIRECT_TARGETS) -> Candidates:
    """The model's likeliest answer, with the body shown and then with it hidden."""
    for suspect in context.likeliest()[: places if context.judge.unmet else 1]:
        for afresh in (False, True):
            ask = await context.ask_about(suspect)
            if ask and (ask.can_write_afresh if afresh else not ask.excerpt.is_unwritten):
                prompt = prompts.write_afresh(ask) if afresh else prompts.rewrite(ask)
                if candidate := await context.propose(suspect.target, prompt, temperature=0):
                    yield candidate


async def resampling(context: SliceContext) -> Candidates:
    turns = Counter[Target]()
    samples = (
        _MAX_SAMPLES if context.judge.unmet and not context.run.work.test else _MAX_UNJUDGED_SAMPLES
    )
    for _ in range(samples // _SAMPLES_PER_PROMPT):
        for suspect in context.likeliest()[:1]:
            turns[suspect.target] += 1
            for sample in range(_SAMPLES_PER_PROMPT):
                ask = await context.ask_about(suspect)
                if ask is None:
                    break
                if ask.excerpt.is_unwritten or (
                    ask.can_write_afresh and turns[suspect.target] % 2 == 0
                ):
                    prompt = prompts.write_afresh(ask)
                else:  # the bug may be in the signature too
                    prompt = prompts.rewrite(ask, keep_signature=not sample)
                if candidate := await context.propose(suspect.target, prompt, _TEMPERATURE):
                    yield candidate


async def diagnosis(context: SliceContext) -> Candidates:
    """Opens a case on why the checks still fail, and tries again with its surviving cause."""
    run, failure = context.run, context.judge.unmet[0]
    if run.seconds_left >= _MIN_SECONDS_TO_DIAGNOSE:
        places = listed([target.label for target in context.judge.misses])
        cause = await diagnose_failure(
            run.journal,
            run.model,
            run.commands,
            run.project.root,
            symptom=f"The test {failure.test_id} fails:\n{clip(failure.detail, 400)}",
            tried=f"Rewriting {places} did not help." if places else "",
            seconds=run.seconds_left * _DIAGNOSIS_SHARE,
        )
        if cause:
            context.consider(cause)
    retry = resampling if context.can_rewrite() and not run.model.capable else tool_loop
    async with aclosing(retry(context)) as candidates:
        async for candidate in candidates:
            yield candidate

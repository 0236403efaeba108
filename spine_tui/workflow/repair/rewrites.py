"""Strategies that rewrite one place. Each only yields candidates; the judge does the rest."""

import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from dataclasses import replace

from spine_tui.concurrency import as_finished
from spine_tui.context import prompts
from spine_tui.context.packs import clip
from spine_tui.diagnosis.escalation import diagnose_failure
from spine_tui.editing.regions import replace_symbol
from spine_tui.editing.renaming import path_after
from spine_tui.editing.search_replace import EditError
from spine_tui.events.artifacts import Target
from spine_tui.events.vocabulary import listed
from spine_tui.languages.symbols import find_symbols
from spine_tui.llm.provider import candidates_at_once
from spine_tui.workflow.judging.judge import UNDEFINED, Candidate
from spine_tui.workflow.locate.suspects import Locator, Suspect
from spine_tui.workflow.planning.writing_tests import TestWriter
from spine_tui.workflow.slice_context import Candidates, SliceContext
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch

_DIRECT_TARGETS = 2
_RUNNER_UP = 0.2  # of the first place's score; below it, another sample there is the better bet
_MAX_SAMPLES = 16  # in one attempt
_MAX_UNJUDGED_SAMPLES = 4  # with no failing test, only an unusable reply is asked for again
_SAMPLES_PER_PROMPT = 2  # the second costs no reading
_TEMPERATURE = 0.9
_MIN_SECONDS_TO_DIAGNOSE = 60


async def rename(context: SliceContext) -> Candidates:
    """Code does this better than any model."""
    assert context.intent.rename
    yield await _renamed(context, *context.intent.rename)


async def _with_rename(context: SliceContext, candidate: Candidate) -> Candidate:
    """Where the reply has the new name, code carries that to the callers."""
    wanted, target = context.intent.may_rename, candidate.target
    if wanted is None or wanted[:2] != (target.path, target.symbol) or candidate.defect:
        return candidate
    written = find_symbols(target.path, candidate.code.encode(errors="replace"))
    try:
        has_it = any(symbol.bare_name == wanted[2] for symbol in written)
        return await _renamed(context, *wanted, candidate.code) if has_it else candidate
    except EditError as error:
        return replace(candidate, defect=str(error))


async def _renamed(
    context: SliceContext, path: str, symbol: str, new: str, code: str = ""
) -> Candidate:
    sources = (await context.locator()).sources
    files = await context.analyser.renamed(sources, path, symbol, new)
    if code:
        files[path] = replace_symbol(path, files[path], new, code)
    changes = {}
    for name, content in files.items():
        # It is held to the version that was renamed in, which the user may have saved over since.
        found = await context.tree.read(name)
        changes[name] = Change.to(
            Entry(sources.content(name), found.mode if found else None), content
        )
    if path in changes and (moved := path_after(path, symbol, new)) != path:
        if await context.tree.read(moved):
            return Candidate(Target(path=path, symbol=symbol), defect=f"{moved} exists already")
        before, after = changes[path]
        changes |= {path: Change(before, None), moved: Change(None, after)}
    return Candidate(Target(path=path, symbol=symbol), patch=Patch(changes))


async def new_test(
    context: SliceContext, writer_of: Callable[[Locator, Target, str], TestWriter]
) -> Candidates:
    assert context.intent.tested
    target = context.suspects[0].target
    writer = writer_of(await context.locator(), context.intent.tested, target.path)
    before = context.judge.start(target.path)
    for sample in range(_MAX_UNJUDGED_SAMPLES):
        lines = await writer.assertions(_TEMPERATURE if sample else 0)
        # A small model miscalculates, and its first assertion is the likeliest to be right.
        for count in range(len(lines), 0, -1):
            content = writer.file_with(lines[:count], before.content if before else None)
            yield Candidate(target, patch=Patch({target.path: Change.to(before, content)}))


async def direct_patch(context: SliceContext, *, only_likeliest: bool = False) -> Candidates:
    """The model's likeliest answer, with the body shown and then with it hidden."""
    count = 1 if only_likeliest or not context.judge.unmet else _DIRECT_TARGETS
    first = context.likeliest()[:count]
    for suspect in [s for s in first if s.score >= first[0].score * _RUNNER_UP]:
        for afresh in (False, True):
            ask = await context.ask_about(suspect)
            if ask and (ask.can_write_afresh if afresh else not ask.excerpt.is_unwritten):
                prompt = prompts.write_afresh(ask) if afresh else prompts.rewrite(ask)
                if candidate := await context.propose(suspect.target, prompt):
                    yield await _with_rename(context, candidate)
                    if mended := await _mended(context, ask, candidate):
                        yield mended


async def _mended(context: SliceContext, ask: prompts.Ask, tried: Candidate) -> Candidate | None:
    """New code is often nearly right. In a repair, the model would only copy its mistake."""
    verdict = context.verdict
    if context.is_repair or verdict is None or tried.defect or verdict.kind == "partial":
        return None
    failures = (*verdict.finding.new, *verdict.finding.unmet) if verdict.finding else ()
    problem = failures[0].detail or failures[0].message if failures else verdict.reason
    if not (failures or problem.endswith(UNDEFINED)):
        return None
    return await context.propose(tried.target, prompts.mend(ask, tried.code, problem))


async def resampling(context: SliceContext) -> Candidates:
    """Where tests choose among the samples, a server writes several at once."""
    is_judged = context.judge.unmet and not context.work.tests_a_change
    count = _MAX_SAMPLES if is_judged else _MAX_UNJUDGED_SAMPLES
    width = candidates_at_once(context.model.provider) if is_judged else 1
    async with aclosing(as_finished(_samples(context, count), width)) as samples:
        async for candidate in samples:
            if candidate:
                yield candidate


def _samples(context: SliceContext, count: int) -> Iterator[Awaitable[Candidate | None]]:
    turns, asked = Counter[Target](), itertools.count()

    async def sample(suspect: Suspect, turn: int, is_first: bool) -> Candidate | None:
        if (ask := await context.ask_about(suspect)) is None:
            return None
        if ask.excerpt.is_unwritten or (ask.can_write_afresh and turn % 2 == 0):
            prompt = prompts.write_afresh(ask)
        else:  # the bug may be in the signature too
            prompt = prompts.rewrite(ask, keep_signature=is_first)
        return await context.propose(suspect.target, prompt, _TEMPERATURE, next(asked))

    for _ in range(count // _SAMPLES_PER_PROMPT):
        for suspect in context.likeliest()[:1]:
            turns[suspect.target] += 1
            for number in range(_SAMPLES_PER_PROMPT):
                yield sample(suspect, turns[suspect.target], not number)


async def diagnosis(context: SliceContext, tool_loop: Callable[[], Candidates]) -> Candidates:
    """Opens a case on why the checks still fail, and tries again with its surviving cause."""
    failure, profile = context.judge.unmet[0], context.model.profile
    if context.seconds_left() >= _MIN_SECONDS_TO_DIAGNOSE:
        places = listed([target.label for target in context.judge.misses])
        fails = f"The test {failure.test_id} fails:\n{clip(failure.detail or failure.message, 400)}"
        cause = await diagnose_failure(
            context.model,
            context.tree.files,
            symptom=f"{clip(context.report, 400)}\n{fails}".lstrip(),
            tried=f"Rewriting {places} did not help." if places else "",
            seconds=context.seconds_left() * profile.diagnosis_share,
        )
        if cause:
            context.consider(cause)
    rewrites = context.can_rewrite() and not context.model.profile.leads_with_tools
    async with aclosing(resampling(context) if rewrites else tool_loop()) as candidates:
        async for candidate in candidates:
            yield candidate

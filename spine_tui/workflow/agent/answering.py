"""A request that changes nothing gets an answer. Code checks each citation."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece, Prompt, fit
from spine_tui.context.model import Model
from spine_tui.errors import SpineError
from spine_tui.events.artifacts import Target
from spine_tui.events.recorded import StatusChanged, describe_result
from spine_tui.events.steps import Answered
from spine_tui.events.vocabulary import Status
from spine_tui.languages.language import language_of
from spine_tui.languages.sources import Sources
from spine_tui.llm.provider import Message, Request
from spine_tui.tools.checks import failure_report
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.specs import ToolContext
from spine_tui.workflow.agent import exhibits
from spine_tui.workflow.agent.exhibits import SHOWN, Exhibit
from spine_tui.workflow.agent.loop import GaveUpError
from spine_tui.workflow.agent.main_loop import NAME, main_loop, tools_for
from spine_tui.workflow.agent.research import RESEARCHER, reading_loop
from spine_tui.workflow.agent.window import CHARACTERS_PER_TOKEN
from spine_tui.workflow.planning.baseline import take_baseline
from spine_tui.workflow.run_context import RunContext

_READER = "You explain code. Answer in a few sentences, from the code shown."
_REVIEWER = (
    "You review a diff. Lines with + are new and lines with - are gone. In a few sentences, say "
    "what changed and whether it brings in a bug."
)
_HOST = (
    "You are spine-tui, a coding assistant. You can explain this project's code, run its tests, "
    "review changes, fix bugs and add features. Reply in one short sentence."
)
_CITATION = re.compile(r"([\w./-]+\.\w+):(\d{1,7})\b")
_ANSWER_TOKENS, _CHAT_TOKENS = 200, 60
_DIFF_CHARACTERS = (6000, 2000)
_GIT_SECONDS = 30
_TURNS_AT_A_GATE = 3  # the work that waits, and questions about it


async def answer(run: RunContext) -> None:
    model, sources = run.models.at("ask"), await run.sources()
    await model.load()
    if model.profile.leads_with_tools:
        answered = Answered(text=await _in_the_loop(run, model), citations=())
    else:
        answered = await _by_small_model(run, model)
    if not answered.text.strip():
        raise SpineError("The model gave no answer. Ask again in other words.")
    text, cited = _checked(answered.text.strip(), sources)
    citations = (*dict.fromkeys(cited or answered.citations),)
    await run.journal.record(answered.model_copy(update={"text": text, "citations": citations}))
    await run.journal.record(StatusChanged(status=Status.ANSWERED, reason="Nothing was changed."))


async def _in_the_loop(run: RunContext, model: Model) -> str:
    loop = await main_loop(run, model, await tools_for(run, NAME))
    try:
        await loop.take_up("" if run.work.kind is None else "This asks only for an answer.")
        return await loop.until_done()
    except GaveUpError as error:
        if model.profile.leads_with_tools:
            return f"No answer was found. {error}"
        return (await _by_small_model(run, model)).text


async def _by_small_model(run: RunContext, model: Model) -> Answered:
    brief, asked = run.brief, Piece("the question", (run.instructions,))
    job = brief.job
    if job == "chat":
        request = Request((Message("system", _HOST),), _CHAT_TOKENS)
        return Answered(text=await _reply(model, Prompt(request, (asked,))), citations=())
    if job == "run":
        return Answered(text=await _run_the_tests(run), citations=(), by_code=True)
    locator = await run.locator()
    intent, sources = locator.intent, locator.sources
    if job == "review" and not (intent.files or intent.symbols) and (diff := await _diff(run)):
        request = Request((Message("system", _REVIEWER),), _ANSWER_TOKENS)
        return Answered(
            text=await _reply(model, Prompt(request, (*packs.chosen_skill(brief), diff, asked))),
            citations=(),
        )
    return await _explained(run, model, sources)


async def _explained(run: RunContext, model: Model, sources: Sources) -> Answered:
    intent, earlier = (await run.locator()).intent, run.conversation
    last = earlier.turns[-1].output if earlier.turns and run.brief.refers_back else ""
    found = await asyncio.to_thread(exhibits.pointed_at, f"{last}\n{run.task}", intent, sources)
    if not last and exhibits.may_be_words(found, run.task):
        best = exhibits.from_search(await run.searches.code(run.task, 3 * SHOWN))[:1]
        found = found if not best or best[0].symbol in {each.symbol for each in found} else []
    is_vague = not (found or intent.mentioned_files)
    at_gate = is_vague and any(turn.gate for turn in earlier.turns[-_TURNS_AT_A_GATE:])
    if at_gate or (is_vague and run.brief.refers_back):
        found = exhibits.at_targets(earlier.targets, sources)
    goes_on = run.brief.refers_back and earlier.last_prompt[:1] == (Message("system", _READER),)
    is_sure = bool(found or intent.mentioned_files or last or goes_on)
    if not is_sure or (run.work.kind and not (intent.files or intent.symbols or intent.options)):
        # `ask` has no brief to say whether the subject has changed, so it gets both.
        more_hits = exhibits.from_search(await run.searches.code(run.task, 3 * SHOWN))
        found = [*{each.place: each for each in (*found, *more_hits)}.values()][:SHOWN]
    more = Need.GIVEN if is_sure and not at_gate else Need.RELATED
    shown = [each.piece(more if rank else Need.EVIDENCE) for rank, each in enumerate(found)]
    readme = [] if is_sure else exhibits.from_readme(run.task, sources)
    if readme and readme[0].place not in {each.place for each in found}:
        shown, found = [readme[0].piece(Need.GIVEN), *shown], [*found, *readme]
    shown += [packs.file_piece(sources, path) for path in intent.mentioned_files[:SHOWN]]
    shown += packs.chosen_skill(run.brief)
    is_whole = is_sure and not any(each.is_clipped and not each.symbol for each in found)
    text = None if is_whole or (is_sure and at_gate) else await _look(run, model, shown)
    if text is None:
        text, found = await _read(run, model, shown or [packs.layout_piece(sources, "")], found)
    places = [Target(path=each.path, symbol=each.symbol) for each in found[:1] if each.symbol]
    return Answered(text=text, citations=(*(each.place for each in found),), places=(*places,))


async def _run_the_tests(run: RunContext) -> str:
    await run.sync_copy()
    problem, result = await take_baseline(run), run.work.first_check
    if result is None:
        return f"The tests were not run. {problem}"
    return f"`{result.command}`: {describe_result(result)}.\n{failure_report(result)}"


async def _diff(run: RunContext) -> Piece | None:
    git = CommandTools(run.checkout, watched=False)
    diff = await git.run("git diff HEAD", timeout=_GIT_SECONDS)
    if diff.exit_code != 0 or not diff.output.strip():
        return None
    lines = (x for x in diff.output.splitlines() if not x.startswith(("diff --git", "index ")))
    text = "\n".join(lines)
    forms = (packs.fenced(packs.clip(text, limit), "") for limit in _DIFF_CHARACTERS)
    return Piece("the diff", (*dict.fromkeys(forms),))


async def _look(run: RunContext, model: Model, shown: list[Piece]) -> str | None:
    """None from a model that has no tool calls of its own, or got nowhere with them."""
    if not model.provider.abilities.native_tools:
        return None
    earlier, (*new, question) = _continued(run, model, RESEARCHER, shown)
    tools = ToolContext(run.checkout, await run.sources(), run.searches.code)
    loop = await reading_loop(model, tools, "ask", RESEARCHER, question.forms[0], new, earlier)
    try:
        return await loop.until_done()
    except GaveUpError:
        return None


def _continued(
    run: RunContext, model: Model, role: str, pieces: Sequence[Piece]
) -> tuple[tuple[Message, ...], tuple[Piece, ...]]:
    """The earlier turns and the new one. Going on from them costs no reading, while they fit."""
    turns = run.conversation.last_prompt
    said = "\n".join(f"{turn.content}{turn.calls}" for turn in turns)
    fits = len(said) / CHARACTERS_PER_TOKEN <= model.provider.window / 2
    if turns[:1] != (Message("system", role),) or not fits:
        return (), (*pieces, Piece("the question", (run.with_earlier(in_full=True),)))
    new = (piece for piece in pieces if piece.forms[0] not in said)
    return turns[1:], (*new, Piece("the question", (run.instructions,)))


async def _read(
    run: RunContext, model: Model, shown: list[Piece], found: list[Exhibit]
) -> tuple[str, list[Exhibit]]:
    """The answer, and the places that there was room to show."""
    earlier, opening = _continued(run, model, _READER, shown)
    request = Request((Message("system", _READER), *earlier), _ANSWER_TOKENS)
    prompt = Prompt(request, opening)
    if earlier:
        prompt = replace(prompt, aim=prompt.aim + await model.provider.count_tokens(request))
    left_out = (await fit(prompt, model.provider)).dropped
    kept = [each for each in found if f"{each.place}: left out" not in left_out]
    return await _reply(model, prompt), kept


async def _reply(model: Model, prompt: Prompt) -> str:
    reply = await model.ask(replace(prompt, talk="answer"))
    return reply.text if reply.finish == "stop" else f"{reply.text.rstrip()}…"


def _checked(text: str, sources: Sources) -> tuple[str, list[str]]:
    real = []

    def mark(cited: re.Match[str]) -> str:
        path = cited[1].removeprefix("./")
        if 0 < int(cited[2]) <= len(sources.lines(path)):
            real.append(f"{path}:{cited[2]}")
            return cited[0]
        looks_ours = path in sources.paths or language_of(path)
        return f"{cited[0]} (no such line)" if looks_ours else cited[0]

    return _CITATION.sub(mark, text), real

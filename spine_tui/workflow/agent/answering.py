"""A question gets a read-only answer. Code checks each citation, and adds the places it showed."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece, Prompt, fit
from spine_tui.context.model import Model
from spine_tui.errors import SpineError
from spine_tui.events.artifacts import Target
from spine_tui.events.recorded import StatusChanged
from spine_tui.events.steps import Answered
from spine_tui.events.vocabulary import Status
from spine_tui.languages.language import language_of
from spine_tui.languages.sources import Sources
from spine_tui.llm.provider import Message, Request
from spine_tui.recall.results import Hit
from spine_tui.tools.specs import ToolContext
from spine_tui.workflow.agent.loop import GaveUpError
from spine_tui.workflow.agent.research import RESEARCHER, look_into, surroundings
from spine_tui.workflow.run_context import RunContext

_READER = "You explain code. Answer in a few sentences, from the code shown."
_CITATION = re.compile(r"([\w./-]+\.\w+):(\d{1,7})\b")
_SHOWN = 3
_CHARACTERS = (1200, 500)
_ANSWER_TOKENS = 200
_CHARACTERS_PER_TOKEN = 3


async def answer(run: RunContext) -> None:
    model, locator = run.models.at("ask"), await run.locator()
    await model.load()
    question = run.with_earlier()
    hits = await _places(run, question)
    shown = [_piece(hit, first=not rank) for rank, hit in enumerate(hits)]
    shown += [packs.file_piece(locator.sources, p) for p in locator.intent.mentioned_files[:_SHOWN]]
    try:
        async with asyncio.timeout(run.seconds_left()):
            text = await _look(run, model, question, shown)
            if text is None:
                text, hits = await _read(run, model, question, shown, hits)
    except TimeoutError:
        raise SpineError(f"The time budget of {run.budget:g} s ran out.") from None
    if not text.strip():
        raise SpineError("The model gave no answer. Ask again in other words.")
    text, cited = _checked(text.strip(), locator.sources)
    citations = dict.fromkeys(cited or [f"{hit.path}:{hit.line}" for hit in hits])
    places = [Target(path=h.path, symbol=h.symbol) for h in hits[:1] if h.symbol]
    await run.journal.record(Answered(text=text, citations=(*citations,), places=(*places,)))
    await run.journal.record(StatusChanged(status=Status.ANSWERED, reason="Nothing was changed."))


async def _look(run: RunContext, model: Model, question: str, shown: list[Piece]) -> str | None:
    """None from a small model that has no tool calls of its own, or got nowhere with them."""
    if not (model.profile.leads_with_tools or model.provider.abilities.native_tools):
        return None
    sources = (await run.locator()).sources
    earlier, opening = _continued(
        run, model, RESEARCHER, question, [*surroundings(sources), *shown]
    )
    tools = ToolContext(run.checkout, sources, run.searches.code)
    try:
        return await look_into(model, tools, opening, "ask", earlier)
    except GaveUpError as error:
        return f"No answer was found. {error}" if model.profile.leads_with_tools else None


def _continued(
    run: RunContext, model: Model, role: str, question: str, pieces: Sequence[Piece]
) -> tuple[tuple[Message, ...], tuple[Piece, ...]]:
    """The earlier turns and the new one. Going on from them costs no reading, while they fit."""
    turns = run.earlier.conversation if run.earlier else ()
    said = "\n".join(f"{turn.content}{turn.calls}" for turn in turns)
    fits = len(said) / _CHARACTERS_PER_TOKEN <= model.provider.window / 2
    if turns[:1] != (Message("system", role),) or not fits:
        return (), (*pieces, Piece("the question", (question,)))
    new = (piece for piece in pieces if piece.forms[0] not in said)
    return turns[1:], (*new, Piece("the question", (run.instructions,)))


async def _places(run: RunContext, question: str) -> list[Hit]:
    """What the question names, or else what a search finds."""
    locator = await run.locator()
    hits = await run.searches.code(question, 3 * _SHOWN)
    named = {(path, symbol.name) for path, symbol in locator.intent.symbols}
    if run.earlier and not (named or locator.intent.files):
        named = {(target.path, target.symbol) for target in run.earlier.targets}
        hits = await run.searches.code(" ".join(s or p for p, s in named), _SHOWN) + hits
    wanted = [h for h in hits if (h.path, h.symbol) in named or h.path in locator.intent.files]
    return [*{(hit.path, hit.line): hit for hit in wanted or hits}.values()][:_SHOWN]


def _piece(hit: Hit, *, first: bool) -> Piece:
    place = f"{hit.path}:{hit.line}"
    forms = [f"{place}\n{packs.fenced(packs.clip(hit.text, n), hit.path)}" for n in _CHARACTERS]
    forms = [*dict.fromkeys(forms), *[""] * (not first)]
    return Piece(place, tuple(forms), Need.EVIDENCE if first else Need.RELATED)


async def _read(
    run: RunContext, model: Model, question: str, shown: list[Piece], hits: list[Hit]
) -> tuple[str, list[Hit]]:
    """The answer, and the hits that there was room to show."""
    pieces = shown or [packs.layout_piece((await run.locator()).sources, "")]
    earlier, opening = _continued(run, model, _READER, question, pieces)
    request = Request((Message("system", _READER), *earlier), _ANSWER_TOKENS)
    prompt = Prompt(request, opening)
    if earlier:
        prompt = replace(prompt, aim=prompt.aim + await model.provider.count_tokens(request))
    left_out = (await fit(prompt, model.provider)).dropped
    reply = await model.ask(prompt)
    text = reply.text if reply.finish == "stop" else f"{reply.text.rstrip()}…"
    return text, [hit for hit in hits if f"{hit.path}:{hit.line}: left out" not in left_out]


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

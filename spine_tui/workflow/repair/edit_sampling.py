"""Edit sampling: told of the bug, the model reads the code as its answer, and only writes where it
would depart from it."""

import textwrap
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from spine_tui.checks.discover import Check
from spine_tui.context import prompts
from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.packs import fence_for
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import Language
from spine_tui.llm.edit_ends import edit_of, essence
from spine_tui.llm.line_ends import depth
from spine_tui.llm.provider import ContextOverflowError
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.judging.trimming import without_dead_code
from spine_tui.workflow.locate.suspects import Suspect, belief
from spine_tui.workflow.repair import edit_points, hints
from spine_tui.workflow.repair.listing import Edit, Listing
from spine_tui.workflow.repair.names import Names
from spine_tui.workflow.repair.sifting import Source
from spine_tui.workflow.repair.sites import site_of
from spine_tui.workflow.repair.statements import gaps, indented
from spine_tui.workflow.slice_context import SliceContext

_SAMPLES = 32  # in a round: twice what the engine decodes at once
_FEW_ROWS = 8  # such a place gets half as many
_TEMPERATURE = 0.7
_MAX_CHARACTERS = 4000
_PER_ROUND = 0.4  # what is left of a place's chance after a round there
_MARKED = 3.0  # the weight of a line that raised the error, or that a near miss changed
_ROUND_COST = 3000  # in characters read; the place's own come on top
_ELSEWHERE_STATEMENTS, _ELSEWHERE_GAPS = 3, 24  # tried after each round
_SAMPLE_COST, _FEWEST_SAMPLES = 40, 4  # in tokens read; fewer are not worth a round
_SECONDS_TO_JUDGE = 12


@dataclass
class _Place:
    rounds: int = 0
    size: int = 0
    sampled: Counter[tuple[int, str]] = field(default_factory=Counter)
    votes: Counter[str] = field(default_factory=Counter)  # for each new statement
    placed: set[str] = field(default_factory=set)
    tried: set[str] = field(default_factory=set)
    values: list[Piece] | None = None  # until they are first wanted


@dataclass(frozen=True)
class _Round:
    """A place as the model has read it."""

    target: Target
    listing: Listing
    language: Language
    names: Names
    prompt: Prompt
    text: str
    points: Sequence[edit_points.Point]
    seconds: float  # that the reading took
    seconds_a_sample: float


class EditSampling(Source):
    """A batch is one round at one place. In each, the model first says what is wrong."""

    name = "edit sampling"

    def __init__(self, context: SliceContext, check: Check | None) -> None:
        self._context, self._check = context, check
        self._places = defaultdict[Target, _Place](_Place)
        self._unusable = set[Target]()
        self._last: _Round | None = None

    async def next_batch(self) -> list[Candidate] | None:
        context, last = self._context, self._last
        # Near the end, there is no time both to read a place and to write there.
        if last and context.judge.seconds_left() < _SECONDS_TO_JUDGE + 2 * last.seconds:
            return await self._sample(last)
        while suspects := [s for s in context.likeliest() if s.target not in self._unusable]:
            suspect = max(suspects, key=self._promise)
            try:
                if (read := await self._read(suspect)) and read.points:
                    self._last = read
                    return await self._sample(read)
            except ContextOverflowError:
                pass
            self._unusable.add(suspect.target)
        return None

    def _promise(self, suspect: Suspect) -> float:
        place = self._places[suspect.target]
        return belief(suspect, {}) * _PER_ROUND**place.rounds / (_ROUND_COST + place.size)

    async def _read(self, suspect: Suspect) -> _Round | None:
        context, place = self._context, self._places[suspect.target]
        if not (site := await site_of(context, suspect)):
            return None
        ask, language = site.ask, site.language
        listing = Listing(ask.excerpt, language, self._weights(suspect, ask))
        if not 0 < len(listing.code) <= _MAX_CHARACTERS:
            return None
        names, told = await site.names(), await self._hints(suspect, ask)
        began = time.monotonic()
        prompt = await self._prompt(ask, listing.code, place.rounds, told)
        text = f"{listing.code}\n{fence_for(listing.code)}"
        explained = time.monotonic()
        steps = await context.model.survey(prompt, text)
        ended, size = time.monotonic(), len(steps) + len(prompt.request.prefill) / 4
        points = edit_points.points_of(listing, text, steps, language, names)
        seconds = ended - began, _SAMPLE_COST * (ended - explained) / size
        return _Round(suspect.target, listing, language, names, prompt, text, points, *seconds)

    async def _sample(self, read: _Round) -> list[Candidate] | None:
        """As many as there is time for, since a round that is cut short gives nothing."""
        context, place = self._context, self._places[read.target]
        listing, text, names = read.listing, read.text, read.names
        affordable = (context.judge.seconds_left() - _SECONDS_TO_JUDGE) / read.seconds_a_sample
        if affordable < _FEWEST_SAMPLES:
            return None
        count = min(_SAMPLES // (1 + (len(listing.lines) <= _FEW_ROWS)), int(affordable))
        starts = edit_points.apportioned(read.points, count, place.sampled)
        place.sampled.update(starts)
        prompt = replace(
            read.prompt, request=replace(read.prompt.request, seed=context.work.replies)
        )
        written = await context.model.sample_edits(prompt, text, starts, read.language.comment)
        place.rounds, place.size = place.rounds + 1, len(listing.code)
        changes: list[Edit] = []
        for (offset, _), ending in zip(starts, written, strict=True):
            edit = edit_of(text, offset, ending)
            readings = edit_points.readings(edit, len(listing.lines))
            changes += (c for c in readings if names.are_known("\n".join(c[2])))
            statement = textwrap.dedent("\n".join(edit_points.new_statement(edit, listing)))
            if statement and names.are_known(statement):
                place.votes[statement] += 1
        # Of two that pass, the one that keeps more of the code is likelier to be right.
        changes.sort(key=lambda change: change[1] - change[0])
        changes += _elsewhere(place, listing, read.points)
        codes = (without_dead_code(listing.whole, listing.edited(each)) for each in changes)
        place.tried.add(_key(listing.whole))
        fresh = {key: code for code in codes if (key := _key(code)) not in place.tried}
        place.tried.update(fresh)
        return [Candidate(read.target, code) for code in fresh.values()]

    def _weights(self, suspect: Suspect, ask: prompts.Ask) -> dict[int, float]:
        part, weights = ask.excerpt, self._context.suspicion(suspect)
        near = self._context.near_misses.get(suspect.target)
        replaced = hints.lines_replaced(near, part.target.path)
        lines = enumerate(part.code.split("\n"), part.first_line)
        marked = {number for number, line in lines if line.strip() in replaced} | _crashes(ask)
        return {n: weight * (_MARKED if n in marked else 1) for n, weight in weights.items()}

    async def _hints(self, suspect: Suspect, ask: prompts.Ask) -> list[Piece]:
        """Values mislead a small model as often as they help it, so the hints take turns."""
        context, place = self._context, self._places[suspect.target]
        values_turn = 0 if _crashes(ask) else 1  # an exception is about a value
        if place.rounds % 2 != values_turn or context.judge.kept:
            near = context.near_misses.get(suspect.target) if place.rounds else None
            return hints.near_miss(near, suspect.target.path)
        if place.values is None:
            weights = self._weights(suspect, ask)
            place.values = await hints.values(context, self._check, ask, weights)
        return place.values

    async def _prompt(self, ask: prompts.Ask, code: str, rounds: int, told: list[Piece]) -> Prompt:
        """Each round gets another explanation, so that it tries other edits."""
        context = self._context
        prompt = prompts.corrected(ask, code, context.report, told)
        sampled = replace(prompt.request, temperature=_TEMPERATURE, seed=context.work.replies)
        asked = prompts.explanation(replace(prompt, request=sampled) if rounds else prompt, rounds)
        explanation = f"{asked.request.prefill}{(await context.model.ask(asked)).text}.\n\n"
        return replace(prompt, request=replace(sampled, prefill=explanation + sampled.prefill))


def _crashes(ask: prompts.Ask) -> set[int]:
    """The excerpt's lines at which the first failure's exception left the project's code."""
    part = ask.excerpt
    frames = (
        frame for each in ask.failures[:1] if not each.timed_out for frame in each.frames[-1:]
    )
    own = range(part.first_line, part.first_line + part.code.count("\n") + 1)
    return {frame.line for frame in frames if frame.path == part.target.path and frame.line in own}


def _elsewhere(
    place: _Place, listing: Listing, points: Sequence[edit_points.Point]
) -> Iterator[Edit]:
    """A small model often has the statement but not its place, and a test costs little."""
    wish = defaultdict[int, float](float)
    for point in points:
        wish[point.row] += point.weight
    run = (gap for gap in gaps(listing.lines, listing.first) if listing.was_run(gap[0]))
    likeliest = sorted(run, key=lambda gap: -wish[gap[0]])[:_ELSEWHERE_GAPS]
    waiting = [each for each, _ in place.votes.most_common() if each not in place.placed]
    for statement in waiting[:_ELSEWHERE_STATEMENTS]:
        place.placed.add(statement)
        for row, margin in likeliest:
            yield row, row, indented(statement.split("\n"), margin)


def _key(code: str) -> str:
    lines = filter(str.strip, code.split("\n"))
    return "\n".join(f"{depth(line)} {essence(line)}" for line in lines)

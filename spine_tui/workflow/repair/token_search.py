"""Token search: the model reads the code as its own, and we try what it would have written."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

from spine_tui.context import prompts
from spine_tui.context.budget import Prompt
from spine_tui.context.excerpt import excerpt
from spine_tui.context.look_alike import look_alike
from spine_tui.editing.search_replace import EditError
from spine_tui.events.artifacts import Target
from spine_tui.llm.provider import ContextOverflowError, Step
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.judging.trimming import without_dead_code
from spine_tui.workflow.locate.suspects import Suspect, belief, grid
from spine_tui.workflow.repair.branch_points import BranchPoint, as_a_guard, patches, ranked_points
from spine_tui.workflow.repair.names import Names
from spine_tui.workflow.repair.reading import Reading
from spine_tui.workflow.repair.reserve import Reserve
from spine_tui.workflow.repair.sifting import Source
from spine_tui.workflow.repair.sites import site_of
from spine_tui.workflow.slice_context import SliceContext

_BATCHES = (20, 32)  # the first at a place, and the later ones
_SERVED_BATCHES = (8, 8)  # each branch is a request
_READY_FOR_EACH = 2
_MAX_POINTS = 700  # in one place
_MAX_CHARACTERS = 6000
_FIRST_READY = 24  # those that need no writing go first, as they cost the model nothing
_PLACE_WEIGHT = 1.5
# The chance of a fix, given the right place, and its cost in tokens read.
_FIRST_CHANCE, _BATCH_CHANCE, _PER_BATCH = 0.6, 0.45, 0.4
_PROMPT_COST, _SIFTING_COST, _BATCH_COST = 100, 100, 500
_FAILURES = 5


@dataclass
class _Place:
    prompt: Prompt
    reading: Reading
    points: list[BranchPoint]
    basis: object  # the kept rewrites that it was read with
    names: Names
    steps: Sequence[Step]
    batches: int = 0

    def take(self, sizes: tuple[int, int]) -> list[BranchPoint]:
        if not self.batches:
            taken = [point for point in self.points if point.ready is not None][:_FIRST_READY]
        else:
            size = sizes[self.batches > 1]
            best = self.points[: size * (1 + _READY_FOR_EACH)]
            open_ended = accumulate(point.ready is None for point in best)
            taken = [point for point, n in zip(best, open_ended, strict=True) if n <= size]
        self.points = [point for point in self.points if point not in taken]
        self.batches += 1
        return taken


class TokenSearch(Source):
    """Lasts for a slice, so that a later attempt goes on where the first stopped."""

    name = "token search"

    def __init__(self, context: SliceContext) -> None:
        self._context = context
        self._places: dict[Target, _Place | None] = {}
        self._sizes: dict[Target, int] = {}
        self._tried: set[tuple[Target, str]] = set()
        self._reserve = Reserve(context.model, context.work.baseline, context.seconds_left)

    async def offer(self, candidate: Candidate) -> list[Candidate]:
        if place := self._places[candidate.target]:
            return await self._reserve.offer(candidate, place.prompt, place.reading)
        return [candidate]

    def release(self, *, at_last: bool) -> list[Candidate]:
        return self._reserve.release() if at_last else self._reserve.after_a_batch()

    async def next_batch(self) -> list[Candidate] | None:
        context = self._context
        while suspects := [s for s in context.likeliest() if self._promise(s)]:
            suspect = max(suspects, key=self._promise)
            place = self._places.get(suspect.target)
            if place is None or place.basis != context.judge.kept:
                self._places[suspect.target] = await self._read(suspect)
                continue
            sizes = _BATCHES if context.model.provider.abilities.logits else _SERVED_BATCHES
            return await self._grow(suspect.target, place, place.take(sizes))
        return None

    def _promise(self, suspect: Suspect) -> float:
        """The chance of a fix for each token that the next step at this place would cost."""
        target, weight = suspect.target, float(belief(suspect, {}) ** _PLACE_WEIGHT)
        if target not in self._places:
            return weight * _FIRST_CHANCE / (_PROMPT_COST + self._tokens(target) + _SIFTING_COST)
        if not (place := self._places[target]) or not place.points:
            return 0
        if not place.batches:
            return math.inf
        # Points that the model thinks little of are a poor bet, even at a likely place.
        quality = min(1, math.exp((place.points[0].score + 2) / 4))
        return weight * quality * _BATCH_CHANCE * _PER_BATCH ** (place.batches - 1) / _BATCH_COST

    def _tokens(self, target: Target) -> int:
        if target not in self._sizes:
            try:
                code = excerpt(target, self._context.judge.first_content(target.path)).code
            except EditError:
                code = ""
            self._sizes[target] = len("".join(code.split())) // 3
        return self._sizes[target]

    async def _read(self, suspect: Suspect) -> _Place | None:
        context, target = self._context, suspect.target
        site = await site_of(context, suspect)
        if not site or len(site.ask.excerpt.code) > _MAX_CHARACTERS:
            return None
        ask, moved, lines = site.ask, context.judge.kept, context.suspicion(suspect)
        crashes = [] if moved else [f for f in ask.failures[:_FAILURES] if not f.timed_out]
        reading = Reading(ask.excerpt, site.language, lines, crashes)
        sources = (await context.locator()).sources
        alike = await asyncio.to_thread(look_alike, sources, target)
        prompt = prompts.as_if_new(ask, alike, context.report)
        try:
            steps = await context.model.survey(prompt, reading.worth_reading)
        except ContextOverflowError:
            return None
        names = await site.names()
        worth_trying = _worth_trying(reading, steps, names)
        points: list[BranchPoint] = await asyncio.to_thread(list, islice(worth_trying, _MAX_POINTS))
        if points:
            line = reading.line_at(points[0].offset + 1)
            suspect.evidence["model"] = f"the model would most like to change line {line}"
            judge = context.judge
            await context.journal.record(grid(context.suspects, judge.misses, judge.kept))
        return _Place(prompt, reading, points, dict(context.judge.kept), names, steps)

    async def _grow(
        self, target: Target, place: _Place, points: list[BranchPoint]
    ) -> list[Candidate]:
        open_ended = [point for point in points if point.ready is None]
        starts = [(point.offset, point.forced) for point in open_ended]
        model, shown = self._context.model, place.reading.worth_reading
        endings = await model.complete(place.prompt, shown, starts) if starts else []
        written = dict(zip(open_ended, endings, strict=True))
        for point, ending in written.items():
            place.points += as_a_guard(place.reading.text, place.steps, point, ending)
        place.points.sort(key=lambda point: -point.score)
        batch = []
        for point in points:
            for text in (
                [point.ready] if point.ready else patches(place.reading.text, point, written[point])
            ):
                code = without_dead_code(place.reading.text, text.rpartition("\n")[0])
                key = target, "\n".join(map(_squeezed, filter(str.strip, code.split("\n"))))
                if text != place.reading.text and key not in self._tried:
                    self._tried.add(key)
                    if place.names.are_known(place.reading.new_lines(code)):
                        batch.append(Candidate(target, place.reading.restored(code)))
        return batch


def _worth_trying(reading: Reading, steps: Sequence[Step], names: Names) -> Iterator[BranchPoint]:
    text, seen, negation = reading.text, {reading.text}, reading.language.negation
    steps = reading.with_missing_names(steps)
    for point in ranked_points(text, steps, reading.weight_at, negation):
        if point.ready is None:
            if names.could_continue((text[: point.offset] + point.forced).rpartition("\n")[2]):
                yield point
        elif point.ready not in seen and names.are_known(reading.new_lines(point.ready)):
            seen.add(point.ready)
            yield point


def _squeezed(line: str) -> str:
    return line[: len(line) - len(line.lstrip())] + "".join(line.split())

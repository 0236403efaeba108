"""Condition synthesis: a change that mends the failing test but breaks others says what to do, and
the model only has to say when."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from spine_tui.context import prompts
from spine_tui.events.artifacts import Target
from spine_tui.llm.provider import ContextOverflowError
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.locate.word_scores import matches
from spine_tui.workflow.repair import conditions
from spine_tui.workflow.repair.conditions import Hole
from spine_tui.workflow.repair.sifting import Source
from spine_tui.workflow.repair.sites import Site, site_of
from spine_tui.workflow.slice_context import SliceContext

_MAX_PROBES, _PLACES = 48, 5
_MAX_HOLES, _HOLES_ASKED_ABOUT = 4, 3  # in one batch
_MAX_CHARACTERS = 4000


class ConditionSynthesis(Source):
    """The first batch is of probes. Each later one is for the near miss that breaks least."""

    name = "condition synthesis"

    def __init__(self, context: SliceContext) -> None:
        self._context = context
        self._probed: dict[Target, str] | None = None  # the kept rewrites at that time
        self._probes: dict[Candidate, Hole] = {}
        self._filled, self._tried = set[Hole](), set[Candidate]()
        self._exhausted_at: int | None = None  # the count of near misses

    @property
    def has_work(self) -> bool:
        context = self._context
        return self._probed != context.judge.kept or self._exhausted_at != len(context.harm)

    async def next_batch(self) -> list[Candidate] | None:
        context, places = self._context, dict[Target, Site]()
        for suspect in sorted(context.likeliest(), key=lambda suspect: -suspect.score):
            site = await site_of(context, suspect)
            if site and len(site.listing.code) <= _MAX_CHARACTERS:
                places[suspect.target] = site
        if self._probed != context.judge.kept:
            self._probed = dict(context.judge.kept)
            return self._probe([*places.values()][:_PLACES])
        if not (waiting := [*self._holes(places)]):
            self._exhausted_at = len(context.harm)
            return None
        place = waiting[0][0]
        holes = [*dict.fromkeys(hole for own, hole in waiting if own is place)][:_MAX_HOLES]
        self._filled.update(holes)
        return await self._fill(place, holes)

    def _probe(self, places: Sequence[Site]) -> list[Candidate]:
        found = [
            (chance * place.suspect.score, Candidate(place.suspect.target, code, is_probe=True), h)
            for place in places
            for chance, code, h in conditions.probes(place.listing, place.language)
        ]
        best = sorted(found, key=lambda each: -each[0])[:_MAX_PROBES]
        self._probes = {candidate: hole for _, candidate, hole in best}
        return [*self._probes]

    def _holes(self, places: dict[Target, Site]) -> Iterator[tuple[Site, Hole]]:
        harm = self._context.harm
        for candidate in sorted(harm, key=harm.__getitem__):
            if (place := places.get(candidate.target)) and candidate not in self._tried:
                hole = self._probes.get(candidate)
                if not candidate.is_probe:
                    hole = conditions.around(place.listing.whole, candidate.code, place.language)
                if hole and hole not in self._filled:
                    yield place, hole

    async def _fill(self, place: Site, holes: Sequence[Hole]) -> list[Candidate]:
        """Weak tests let almost any condition pass, so it must have a word of the report."""
        context, target, written = self._context, place.suspect.target, dict[str, list[Hole]]()
        names = await place.names()
        with suppress(ContextOverflowError):
            for hole in holes[:_HOLES_ASKED_ABOUT]:
                for condition in filter(names.are_known, await self._ask(place, hole)):
                    written.setdefault(condition, []).append(hole)
        fit = dict(zip(written, matches([*written], context.report), strict=True))
        codes = (
            hole.filled(condition, place.language)
            for condition in sorted(filter(fit.get, written), key=lambda each: -fit[each])
            for hole in (*written[condition], *holes)
        )
        batch = [Candidate(target, code) for code in dict.fromkeys(codes) if code]
        self._tried.update(batch)
        return batch

    async def _ask(self, place: Site, hole: Hole) -> list[str]:
        """When the hole's wish should hold, asked in words and in code."""
        context, found = self._context, []
        whole = prompts.corrected(place.ask, place.listing.code, context.report, [])
        in_words, in_code = prompts.condition(whole, hole.wish, hole.before.rpartition("\n")[2])
        for prompt in (in_words, in_code):
            reply = await context.model.ask(prompt)
            if reply.finish == "stop" and (condition := conditions.first_in(reply.text)):
                if prompt is in_code and condition in place.listing.code:
                    continue  # it has gone back to copying
                is_opposite = prompt is in_code and hole.is_negated
                found += [
                    conditions.negated(condition, place.language) if is_opposite else condition
                ]
        return found

"""Fills in the grid and stocks up on questions, as far as one question's tokens reach."""

from collections.abc import Sequence
from typing import Any

from spine_tui.context.model import Model
from spine_tui.diagnosis import critic, grid
from spine_tui.diagnosis.advisor import Advisor
from spine_tui.diagnosis.case import Candidate, Case, Cause, Evidence
from spine_tui.diagnosis.probes import Probes
from spine_tui.events import cases as ev
from spine_tui.events.log import Journal
from spine_tui.events.recorded import Recorded

FIRST_TOKENS = 900
LATER_TOKENS = 500
_LISTINGS_TO_START = 3
_FEW = 3
# Roughly the most that each step reads and writes.
_TO_LIST = 260
_TO_WRITE = 75
_TO_SCORE = 45
_TO_FINISH = 130  # kept for the question or the fix that ends the turn
_TO_CONCLUDE = 260  # to look upstream, weigh what is found there and write a fix


class Study:
    def __init__(self, journal: Journal, model: Model, case: Case) -> None:
        self.case = case
        self.advisor = Advisor(model, case)
        self._journal = journal
        self._model = model
        self._spent_before = self._total()
        self.reserve = 0  # tokens held back from filling in the grid

    async def record(self, event: Recorded) -> None:
        self.case.apply(await self._journal.record(event))
        if isinstance(event, ev.QuestionAsked):
            self._spent_before = self._total()

    @property
    def spent(self) -> int:
        """Tokens read and written since the last question."""
        return self._total() - self._spent_before

    @property
    def can_conclude(self) -> bool:
        return self._affords(_TO_CONCLUDE - self.reserve)

    async def digest(self) -> None:
        """Take in the answers: the causes that they suggest, then the cells."""
        case = self.case
        await self._model.load()
        while len(case.causes) < critic.MIN_CAUSES and case.listings < _LISTINGS_TO_START:
            await self.widen()
        for item in case.answered:
            if item.descriptive and not item.mined:
                texts = await self.advisor.causes_suggested_by(item)
                await self._propose(texts, item.answer_id, prompted_by=item.number)
        fresh = max(case.answered, key=lambda item: item.answered_at, default=None)
        for item in filter(None, [fresh, *case.asked("tried")]):
            await self._weigh(item, self._open_causes())
        if not grid.still_open(case) and case.listed_at < len(case.answered):
            await self.widen()
        # A cause that came late has missed the earlier answers. Only the leader catches up.
        for item in sorted(case.answered, key=lambda item: item.kind != "closed"):
            if self._affords(_TO_FINISH + 2 * _TO_SCORE + len(item.answer or "") // 3):
                await self._weigh(item, self._open_causes()[:1])

    async def widen(self) -> None:
        await self._propose(await self.advisor.list_causes(), self.case.opened_id)

    async def widen_if_due(self) -> None:
        """A fix that failed reopens the case with new causes."""
        case = self.case
        failed = any(item.number > case.listed_at for item in case.asked("fix"))
        if failed and self._affords(_TO_LIST + _TO_FINISH):
            await self.widen()

    async def look_upstream(self, cause: Cause) -> None:
        text = await self.advisor.cause_behind(cause)
        deeper = [] if critic.restates(text, cause.text) else [text]
        await self._propose(deeper, cause.source_id, upstream_of=cause.number)

    async def stock(self, probes: Probes | None, *, attended: bool, needed: bool) -> None:
        """Write tests of the likeliest untested causes, and predict how each cause answers."""
        for cause in [cause for cause in self._open_causes() if not cause.questioned][:2]:
            if not (needed or self._affords(_TO_WRITE + _TO_SCORE + _FEW * 15)):
                break
            needed = False
            if attended:
                await self._write_question(cause)
            if probes and self._affords(_TO_WRITE):
                await self._write_probe(cause, probes)
        case = self.case
        for candidate in sorted(case.candidates.values(), key=lambda c: -grid.worth(case, c)):
            if candidate.kind == "closed" and not critic.is_repeat(self.case, candidate):
                await self._predict(candidate.text, self._open_causes()[:1])

    async def _write_question(self, cause: Cause) -> None:
        text = await self.advisor.question_about(cause)
        text = "" if critic.is_repeat(self.case, Candidate("closed", text)) else text
        others = [other for other in self._open_causes() if other is not cause]
        if not (text and await self._predict(text, [cause, *others], about=cause.number)):
            await self.record(ev.AnswersPredicted(question=text, about=cause.number))

    async def _write_probe(self, cause: Cause, probes: Probes) -> None:
        command = self._journal.storable(await self.advisor.command_about(cause))
        text = f"What does `{command}` print?" if command and probes.accepts(command) else ""
        await self.record(
            ev.AnswersPredicted(question=text, command=text and command, about=cause.number)
        )

    async def _predict(self, question: str, causes: list[Cause], about: int | None = None) -> bool:
        known = self.case.candidates.get(question, Candidate("closed", question)).chances
        causes = self._within_reach([c for c in causes if c.number not in known], _TO_SCORE)
        if causes:
            chances = _by_cause(causes, await self.advisor.chances_of_yes(question, causes))
            await self.record(ev.AnswersPredicted(question=question, chances=chances, about=about))
        return bool(causes)

    async def _weigh(self, item: Evidence, causes: list[Cause]) -> None:
        case = self.case
        causes = [cause for cause in causes if grid.weight(case, cause, item) is None]
        causes.sort(key=lambda cause: cause.prompted_by != item.number)
        weights: dict[int, float] = {}
        if item.kind == "closed":
            await self._predict(item.question, causes)
            if item.polarity != "text":
                return
            # Words that deny a cause also mention it, so they are read as a yes or a no first.
            chances = case.candidates.get(item.question, Candidate("closed", "")).chances
            at_stake = [c.number for c in causes if chances.get(c.number, 0.0) > grid.NEUTRAL]
            if at_stake:
                yes = await self.advisor.chance_that_it_says_yes(item)
                weights = {n: yes * chances[n] + (1 - yes) * (1 - chances[n]) for n in at_stake}
        rest = [cause for cause in causes if cause.number not in weights]
        if item.kind != "tried":
            rest = self._within_reach(rest, _TO_SCORE + _TO_FINISH) or rest[:1]
        if rest:
            weights |= _by_cause(rest, await self.advisor.fits(item, rest))
        if weights:
            cells = tuple((number, round(value, 3)) for number, value in weights.items())
            await self.record(
                ev.EvidenceWeighed(question=item.number, weights=cells, answer_id=item.answer_id)
            )

    async def _propose(self, texts: list[str], source_id: str | None, **origin: Any) -> None:
        first, causes = self.case.next_cause, critic.new_causes(self.case, texts)
        proposed = ev.CausesProposed(first=first, causes=causes, source_id=source_id, **origin)
        await self.record(proposed)

    def _open_causes(self) -> list[Cause]:
        return [standing.cause for standing in grid.still_open(self.case)]

    def _within_reach(self, causes: list[Cause], overhead: int) -> list[Cause]:
        while causes and not self._affords(overhead + sum(len(c.text) // 4 + 5 for c in causes)):
            causes = causes[:-1]
        return causes

    def _affords(self, tokens: int) -> bool:
        # A server does not say what it had cached, so its counts cannot be held to this.
        if not self._model.provider.abilities.logits:
            return True
        first = not self.case.asked("closed", "open", "probe", "fix")
        return self.spent + self.reserve + tokens <= (FIRST_TOKENS if first else LATER_TOKENS)

    def _total(self) -> int:
        tokens = self._journal.work.tokens
        return tokens.prompt - tokens.cached + tokens.output


def _by_cause(causes: Sequence[Cause], values: Sequence[float]) -> ev.ByCause:
    return tuple(zip((cause.number for cause in causes), values, strict=True))

"""The loop: causes, the most telling question, an answer, and at last a fix to confirm.

Each step is chosen from the recorded case alone, so an interrupted one is simply taken again.
"""

from collections.abc import Awaitable, Callable
from typing import Literal

from spine_tui.context.model import Model
from spine_tui.diagnosis import critic, grid
from spine_tui.diagnosis.case import Candidate, Case, Evidence
from spine_tui.diagnosis.method import STANDING_QUESTIONS
from spine_tui.diagnosis.probes import Probes
from spine_tui.diagnosis.study import Study
from spine_tui.diagnosis.wording import polarity
from spine_tui.errors import SpineError
from spine_tui.events import cases as ev
from spine_tui.events.log import Journal
from spine_tui.events.recorded import GateAnswered, GateOpened, GridUpdated, Recorded
from spine_tui.tools.access import PermissionNeededError

_FOR_A_FIX = 130  # tokens
_WORTHLESS = 0.005  # bits for each question's worth of effort


class Diagnosis:
    """Unattended, it asks only probes and stops at the surviving cause."""

    def __init__(
        self,
        journal: Journal,
        model: Model,
        case: Case,
        probes: Probes | None = None,
        *,
        attended: bool = True,
        keep: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`keep` stores what a person has just said, before the model spends time on it."""
        self._keep = keep
        self.journal = journal
        self.case = case
        self._study = Study(journal, model, case)
        self._probes = probes
        self._attended = attended
        self._shown: GridUpdated | None = None

    @property
    def gate(self) -> GateOpened | None:
        """The permission that the pending probe waits for."""
        pending, gate = self.case.pending, self.journal.work.gate
        return gate if self._probes and pending and pending.kind == "probe" else None

    async def apply(self, event: Recorded) -> None:
        """Record an opening or a correction, and go on from there."""
        if gate := self.gate:
            await self.journal.record(GateAnswered(gate_id=gate.id, answer="reject"))
        await self._study.record(event)
        if self._keep:
            await self._keep()
        await self._show_grid()
        await self.advance()

    async def answer(self, text: str) -> None:
        pending = self.case.pending
        if pending is None:
            raise SpineError("No question is waiting for an answer.")
        if not (gate := self.gate):
            number, asked_id = pending.number, pending.asked_id
            await self.apply(ev.QuestionAnswered(question=number, text=text, asked_id=asked_id))
            return
        if (said := polarity(text)) == "text":
            raise SpineError(f"Answer yes or no: may `{pending.command}` run?")
        if said == "yes":
            await self.journal.record(GateAnswered(gate_id=gate.id, answer="approve", scope="once"))
        else:
            await self.journal.record(GateAnswered(gate_id=gate.id, answer="reject"))
            await self._found(pending, "you did not allow it")
        await self.advance()

    async def advance(self) -> None:
        """Until a person is needed or the case closes."""
        case = self.case
        while not (case.closed or self.gate):
            if case.pending is None:
                await self._step()
            elif case.pending.kind == "probe" and self._probes:
                await self._probe(self._probes, case.pending)
            else:
                return

    async def close(self, status: Literal["confirmed", "unresolved"], reason: str) -> None:
        await self._show_grid()
        grid_id, earlier = self.case.grid_id, self.case.closed_id
        closed = ev.CaseClosed(status=status, reason=reason, grid_id=grid_id, supersedes=earlier)
        await self._study.record(closed)

    async def _step(self) -> None:
        case, study = self.case, self._study
        if solved := [s.cause for s in grid.standings(case) if s.state == "confirmed"]:
            await self.close("confirmed", f"C{solved[0].number} {solved[0].text}")
            return
        # With no question ready, this turn may have to end in a fix, which costs more.
        ready = self._best() if critic.questions_left(case) > 0 else None
        study.reserve = 0 if ready else _FOR_A_FIX
        await study.digest()
        await self._show_grid()
        added = sum(isinstance(cause.word, ev.CauseAdded) for cause in case.causes.values())
        if len(case.asked("fix")) >= critic.MAX_FIXES + added:
            await self._give_up(f"{len(case.asked('fix'))} fixes were tried")
            return
        question = None
        survivor = critic.survivor(case, last_chance=critic.is_stumped(case))
        if not survivor and critic.questions_left(case) > 0:
            question = await self._best_question()
        elif survivor and ready and not (study.can_conclude or survivor.cause.traced):
            question = self._best()  # it costs nothing, and the fix gets a turn of its own
        if question:
            await self._ask(question, bits=round(grid.expected_bits(case, question), 3))
        elif survivor := survivor or critic.survivor(case, last_chance=True):
            await self._conclude(survivor)
        elif critic.questions_left(case) > 0:
            await self._give_up("no useful question is left")
        else:
            await self._give_up(f"{critic.MAX_QUESTIONS} questions were asked")

    async def _best_question(self) -> Candidate | None:
        await self._study.widen_if_due()
        best = self._best()
        # Writing and predicting are the costly part, and pointless when no result could win.
        if best is None or grid.worth(self.case, best) < grid.most_worth_of_yes_or_no():
            await self._study.stock(self._probes, attended=self._attended, needed=best is None)
        return self._best()

    def _best(self) -> Candidate | None:
        case, probes = self.case, self._probes
        written = case.candidates.values()
        candidates = []
        if probes:
            candidates += probes.standing(case) + [probes.priced(c) for c in written if c.command]
        if self._attended:
            candidates += [Candidate("open", text) for text in STANDING_QUESTIONS]
            candidates += [candidate for candidate in written if not candidate.command]
        fresh = [
            candidate
            for candidate in candidates
            if not critic.is_repeat(case, candidate) and grid.worth(case, candidate) > _WORTHLESS
        ]
        return max(fresh, key=lambda candidate: grid.worth(case, candidate), default=None)

    async def _conclude(self, survivor: grid.Standing) -> None:
        cause = survivor.cause
        if not (cause.traced or cause.upstream_of):
            await self._study.look_upstream(cause)
        elif not self._attended:
            await self.close("unresolved", f"C{cause.number} {cause.text} survives, unconfirmed")
        else:
            commands = self._probes.reproductions(self.case.symptom) if self._probes else []
            known = f"Run `{commands[0]}` again." if commands else ""
            fix, test = await self._study.advisor.fix_for(cause, known)
            lines = [
                f"Likely cause: C{cause.number} {cause.text}.",
                f"Fix: {fix or 'Remove that cause.'}",
                f"Test: {test or 'Do again what showed the problem.'}",
                "Did that fix it?",
            ]
            await self._ask(Candidate("fix", "\n".join(lines)), cause=cause.number)

    async def _ask(self, question: Candidate, bits: float = 0.0, cause: int | None = None) -> None:
        await self._show_grid()
        asked = ev.QuestionAsked(
            question=self.case.next_question,
            kind=question.kind,
            text=question.text,
            command=question.command,
            cause=cause,
            bits=bits,
            tokens=self._study.spent,
            grid_id=self.case.grid_id,
        )
        await self._study.record(asked)

    async def _probe(self, probes: Probes, item: Evidence) -> None:
        if not probes.accepts(item.command):  # it may have been read from a file
            await self._found(item, "a probe may only look")
            return
        try:
            text, ran = await probes.run(item.command)
        except PermissionNeededError as ask:
            if not self._attended:
                await self._found(item, f"it needs permission: {ask}")
                return
            gate = GateOpened(
                kind="permission",
                phase=None,
                question="Run this command?",
                details=(
                    f"$ {item.command}",
                    f"{'In the' if ask.confined else 'No'} sandbox; {ask}.",
                ),
                answers=("approve", "reject"),
                permission=ask.permission,
            )
            await self.journal.record(gate)
        except SpineError as error:
            await self._found(item, str(error))
        else:
            await self._found(item, text, ran, self.journal.work.latest.get("effect_finished"))

    async def _found(
        self, item: Evidence, text: str, ran: bool = False, outcome_id: str | None = None
    ) -> None:
        found = ev.ProbeAnswered(
            question=item.number, text=text, ran=ran, asked_id=item.asked_id, outcome_id=outcome_id
        )
        await self._study.record(found)

    async def _give_up(self, why: str) -> None:
        verdict = "No cause is left."
        for leader in grid.still_open(self.case)[:1]:
            doubt = critic.objection(self.case, leader) or "it is untested"
            verdict = f"The likeliest is C{leader.cause.number} {leader.cause.text}, but {doubt}."
        await self.close("unresolved", f"{why}. {verdict}")

    async def _show_grid(self) -> None:
        now = grid.snapshot(self.case)
        if now.rows and now != self._shown:
            self._shown = now
            await self._study.record(now)

"""Opening, answering, correcting, keeping, resuming and loading cases."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from spine_tui.cancellation import uninterrupted
from spine_tui.checks.discover import find_check
from spine_tui.context.model import Model
from spine_tui.diagnosis import corrections, grid
from spine_tui.diagnosis.case import Case
from spine_tui.diagnosis.loop import Diagnosis
from spine_tui.diagnosis.probes import Probes
from spine_tui.diagnosis.wording import failed_fixes
from spine_tui.errors import SpineError
from spine_tui.events.cases import CaseOpened, Mark, QuestionAnswered
from spine_tui.events.live import Event, Notice
from spine_tui.events.log import Journal, Log
from spine_tui.events.recorded import Recorded
from spine_tui.events.vocabulary import Record
from spine_tui.service.cases import casebook_folder, casebooks, keeping
from spine_tui.service.choosing import ensure_model
from spine_tui.service.session import Session
from spine_tui.tools.files import FileTools
from spine_tui.workspace.files import fingerprint

MAX_TEXT_CHARACTERS = 20_000
_MAX_CAUSE_CHARACTERS = 200


class CauseView(Record):
    id: str  # C1, C2
    text: str
    belief: float
    state: grid.State
    supported_by: tuple[str, ...]  # Q1, Q2
    contradicted_by: tuple[str, ...]


class CaseView(Record):
    case_id: str
    # paused: a step was interrupted; `Cases.resume` takes it again.
    status: Literal["asking", "permission", "confirming", "paused", "confirmed", "unresolved"]
    question: str | None
    causes: tuple[CauseView, ...]  # likeliest first
    symptom: str
    question_id: str | None = None
    conclusion: str = ""

    @property
    def waiting(self) -> bool:
        return self.question is not None


@dataclass
class _Held:
    diagnosis: Diagnosis
    file: keeping.KeptFile | None  # None: it is temporary, or `SPINE_DB` holds it
    keep: Callable[[], Awaitable[None]]
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Cases:
    """Each step returns once a person is needed or the case has closed."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._log: Log | None = None
        self._opening, self._finding = asyncio.Lock(), asyncio.Lock()
        self._held: dict[str, _Held] = {}

    async def log(self) -> Log:
        session = self._session
        async with self._opening:
            if self._log is None:
                name, secrets = session.project.root.name, session.secrets
                opening = casebooks.case_log(name, session.listener, secrets)
                self._log = await session.exits.enter_async_context(opening)
            return self._log

    async def open(self, problem: str, *, temporary: bool = False) -> CaseView:
        problem = _checked(problem, "problem")
        if temporary and (lasting := casebooks.lasting_casebook()):
            raise SpineError(f"SPINE_DB keeps every case in {lasting}. Unset it first.")
        await ensure_model(self._session)
        journal = (await self.log()).new()
        probes = await asyncio.to_thread(self._probes_for, problem, journal)
        self._hold(journal, Case(), probes, None if temporary else _new_file(journal))
        opened = CaseOpened(symptom=problem, tried=failed_fixes(problem), origin=self._origin)
        return await self._step(journal.work.id, lambda diagnosis: diagnosis.apply(opened))

    async def answer(self, case_id: str, text: str) -> CaseView:
        """Free text, "I don't know", or yes or no to a question, a probe or a fix."""
        text = _checked(text, "answer")

        async def step(diagnosis: Diagnosis) -> None:
            if closed := diagnosis.case.closed:
                raise SpineError(
                    f"This case is {closed.status} and asks nothing more. Add a cause or correct "
                    "an answer to reopen it, or open a new case."
                )
            if diagnosis.case.pending:
                await diagnosis.answer(text)
                return
            notice = "The case was interrupted and had no question open, so that answer is unused."
            self._session.listener(Notice(text=notice))
            await diagnosis.advance()

        return await self._step(case_id, step)

    async def resume(self, case_id: str) -> CaseView:
        return await self._step(case_id, Diagnosis.advance)

    async def bring_back(self, id_or_name: str = "") -> CaseView:
        """A kept case, by default the latest unsolved one. Its events are not sent again."""
        wanted, log = id_or_name.strip().lower(), await self.log()
        recorded = (event.work_id for event in reversed(await log.events(kinds=[CaseOpened])))
        for case_id in recorded if wanted or casebooks.lasting_casebook() else ():
            if case_id == wanted or (
                not wanted and (await self.get(case_id)).status != "confirmed"
            ):
                return await self.get(case_id)
        if path := await keeping.find(wanted):
            return _view((await self._take_back(path)).diagnosis)
        raise _no_case(wanted)

    async def unfinished_here(self) -> casebooks.Saved | None:
        """The latest case, if it still asks something and was opened in this project."""
        for saved in await casebooks.listing(1):
            if saved.status == "open":
                async with casebooks.open_casebook(saved.path) as casebook:
                    return saved if self._is_from_here(await casebook.events()) else None
        return None

    async def listing(self, limit: int | None = casebooks.LISTED) -> list[casebooks.Saved]:
        """The save folder's files, after the cases that `SPINE_DB` holds."""
        found = []
        if path := casebooks.lasting_casebook():
            for opened in reversed(await (await self.log()).events(kinds=[CaseOpened])):
                case = Case.of(await (await self.log()).events(work_id=opened.work_id))
                status = case.closed.status if case and case.closed else "open"
                about = {"case_id": opened.work_id, "status": status, "title": opened.headline}
                found.append(casebooks.Saved(opened.work_id, path, opened.at, **about))
        return found + await casebooks.listing(limit)

    async def kept_in(self, case_id: str) -> Path | None:
        file = (await self._find(case_id)).file
        return file.path if file else casebooks.lasting_casebook()

    async def add_cause(self, case_id: str, text: str) -> CaseView:
        text = " ".join(_checked(text, "cause", _MAX_CAUSE_CHARACTERS).split())
        return await self._correct(case_id, corrections.add_cause, text)

    async def rule_out(self, case_id: str, cause: int, reason: str = "") -> CaseView:
        reason = reason.strip() and _checked(reason, "reason")
        return await self._correct(case_id, corrections.rule_out, cause, reason)

    async def correct_cell(self, case_id: str, cause: int, question: int, mark: Mark) -> CaseView:
        return await self._correct(case_id, corrections.correct_cell, cause, question, mark)

    async def correct_answer(self, case_id: str, question: int, text: str) -> CaseView:
        text = _checked(text, "answer")
        return await self._correct(case_id, corrections.correct_answer, question, text)

    async def get(self, case_id: str) -> CaseView:
        """Needs no model."""
        return _view((await self._find(case_id)).diagnosis)

    async def save(self, case_id: str, name: str = "") -> Path:
        case = (await self._find(case_id)).diagnosis.case
        return await casebooks.save(await self.log(), case.id, name)

    async def load(self, name: str | Path) -> CaseView:
        """A fresh copy, whose events the listener is not sent. Needs no model."""
        async with casebooks.open_casebook(name) as casebook:
            if Case.of(await casebook.events()) is None:
                raise SpineError(
                    f"{casebook.path} holds a task and no case. Open it with `spine-tui FILE`."
                )
        journal = await casebooks.load(name, await self.log())
        return await self.get(journal.work.id)

    async def events(self, case_id: str) -> list[Recorded]:
        case = (await self._find(case_id)).diagnosis.case
        return await (await self.log()).events(work_id=case.id)

    async def _correct(self, case_id: str, make: Callable[..., Recorded], *how: object) -> CaseView:
        return await self._step(case_id, lambda d: d.apply(make(d.case, *how)))

    async def _step(self, case_id: str, step: Callable[[Diagnosis], Awaitable[None]]) -> CaseView:
        held = await self._find(case_id)
        async with held.turn:
            try:
                await step(held.diagnosis)
            finally:
                await held.keep()
            return _view(held.diagnosis)

    async def _find(self, case_id: str) -> _Held:
        case_id, log = case_id.strip().lower(), await self.log()
        async with self._finding:
            if held := self._held.get(case_id):
                file = held.file
                if file and file.path and file.changed_elsewhere and not held.turn.locked():
                    return await self._take_back(file.path)
                return held
            if case_id and await log.events(work_id=case_id, kinds=[CaseOpened]):
                journal = await log.open(case_id)
                return await self._hold_recorded(journal, _new_file(journal))
            if case_id and (path := await keeping.find(case_id)):
                return await self._take_back(path)
        raise _no_case(case_id)

    async def _take_back(self, path: Path) -> _Held:
        log = await self.log()
        journal = await log.open(await keeping.take_back(path, log))
        return await self._hold_recorded(journal, keeping.KeptFile(path, journal.work.seq))

    async def _hold_recorded(self, journal: Journal, file: keeping.KeptFile | None) -> _Held:
        events, probes = await (await self.log()).events(work_id=journal.work.id), None
        case = Case.of(events)
        assert case
        # A file grants nothing: a probe asks afresh, and only where the case was opened.
        journal.work.grants, journal.work.gate = [], None
        if self._is_from_here(events):
            probes = await asyncio.to_thread(self._probes_for, case.symptom, journal)
        return self._hold(journal, case, probes, file)

    def _hold(
        self, journal: Journal, case: Case, probes: Probes | None, file: keeping.KeptFile | None
    ) -> _Held:
        tell, unkept = journal.emit, list[Event]()

        def emit(event: Event) -> None:
            """An answer is shown only once it is safe."""
            (unkept.append if isinstance(event, QuestionAnswered) else tell)(event)

        async def keep() -> None:
            try:
                if file and case.id:
                    await uninterrupted(file.update(await self.log(), case.id, journal.work.seq))
            except SpineError as error:
                tell(Notice(text=f"This case is not being kept: {error}"))
            finally:
                while unkept:
                    tell(unkept.pop(0))

        journal.emit = emit
        diagnosis = Diagnosis(
            journal, Model(self._session.provider, journal), case, probes, keep=keep
        )
        held = self._held[journal.work.id] = _Held(diagnosis, file, keep)
        return held

    @property
    def _origin(self) -> str:
        root = self._session.project.root
        return str(fingerprint(os.fsencode(f"{root}:{root.stat().st_ino}")))[:16]

    def _is_from_here(self, events: list[Recorded]) -> bool:
        return isinstance(events[0], CaseOpened) and events[0].origin == self._origin

    def _probes_for(self, problem: str, journal: Journal) -> Probes | None:
        project, access = self._session.project, self._session.access
        probes = Probes(FileTools(project, journal, access), may_execute=True)
        marked = project.state.is_dir() or (project.root / ".git").exists()
        is_project = marked or find_check(project.root, None) is not None
        return probes if probes.concern(problem, is_project=is_project) else None


def _new_file(journal: Journal) -> keeping.KeptFile | None:
    """It is written at the next event, so that only looking at a loaded case makes none."""
    wanted = casebook_folder.preferences().auto_save and not casebooks.lasting_casebook()
    return keeping.KeptFile(seq=journal.work.seq) if wanted else None


def _no_case(wanted: str) -> SpineError:
    which = f"There is no case {wanted!r}" if wanted else "There is no case to go on with"
    return SpineError(f"{which}. `/spine list` and `spine-tui diagnose --list` show those kept.")


def _view(diagnosis: Diagnosis) -> CaseView:
    case, pending = diagnosis.case, diagnosis.case.pending
    view = CaseView(
        case_id=case.id,
        status=case.closed.status if case.closed else "paused",
        question=None,
        causes=tuple(map(_cause_view, grid.standings(case))),
        symptom=case.symptom,
        conclusion=case.closed.reason if case.closed else "",
    )
    if pending is None or case.closed:
        return view
    status, question = "confirming" if pending.kind == "fix" else "asking", pending.question
    if gate := diagnosis.gate:
        status, question = "permission", "\n".join([gate.question, *gate.details])
    elif pending.kind == "probe":
        question += f"\nThis command would show it: {pending.command}"
    asked = {"status": status, "question": question, "question_id": f"Q{pending.number}"}
    return view.model_copy(update=asked)


def _cause_view(standing: grid.Standing) -> CauseView:
    return CauseView(
        id=f"C{standing.cause.number}",
        text=standing.cause.text,
        belief=round(standing.belief, 3),
        state=standing.state,
        supported_by=tuple(f"Q{number}" for number in standing.supported_by),
        contradicted_by=tuple(f"Q{number}" for number in standing.contradicted_by),
    )


def _checked(text: str, what: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
    text = text.strip().removeprefix("\ufeff").strip().replace("\r\n", "\n")
    if not text:
        hint = ' "I don\'t know" will do.' if what == "answer" else " Describe it in a few words."
        raise SpineError(f"The {what} is empty.{hint}")
    if "\0" in text:
        raise SpineError(f"The {what} is binary or UTF-16. Give it as UTF-8 text.")
    if len(text) > limit:
        raise SpineError(f"The {what} is over the limit of {limit:,} characters. Shorten it.")
    return text

"""The `spine_*` tools. Their docstrings are what a client's model reads."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count

from mcp.server.mcpserver import Context
from pydantic import BaseModel

from spine_tui.events.cases import CaseOpened, QuestionAsked
from spine_tui.events.live import Event, Notice, Waiting
from spine_tui.events.wording import waiting_for
from spine_tui.service.cases import casebook_folder, casebooks
from spine_tui.service.cases.cases import MAX_TEXT_CHARACTERS, Cases, CaseView
from spine_tui.service.session import Session

_PROGRESS_SECONDS = 2
_MAX_CASES_LISTED = 50


class Inbox:
    """The session's listener. It keeps what the next progress report or result should say."""

    def __init__(self) -> None:
        self.activity = "thinking"
        self._notices: list[str] = []

    def __call__(self, event: Event) -> None:
        self.activity = waiting_for(event) if isinstance(event, Waiting) else "thinking"
        if isinstance(event, Notice):
            self._notices.append(event.text)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices


class CaseState(CaseView):
    notes: list[str]


class SavedFile(BaseModel):
    path: str
    name: str


class HeldCase(BaseModel):
    case_id: str
    symptom: str


class Listing(BaseModel):
    casebooks: list[casebooks.Saved]
    examples: list[str]
    cases: list[HeldCase]


class Configuration(BaseModel):
    folder: str
    auto_save: bool
    model: str | None


class CaseTools:
    def __init__(self, session: Session, inbox: Inbox) -> None:
        self._session = session
        self._inbox = inbox
        self._cases = Cases(session)
        self._turn = asyncio.Lock()

    async def spine_open(
        self, problem: str, context: Context, temporary: bool = False
    ) -> CaseState:
        """Open a case on a problem, in code or anywhere else. Give the symptom and what was
        already tried. Returns the possible causes and the first question. It is kept under its
        case_id, also after this server ends, unless the user wants it temporary.
        """
        return await self._step(lambda: self._cases.open(problem, temporary=temporary), context)

    async def spine_answer(self, case_id: str, answer: str, context: Context) -> CaseState:
        """Answer the case's question: yes, no, a description, a command's output, or "I don't
        know". Returns the causes as they now stand, with the next question or the conclusion.
        """
        return await self._step(lambda: self._answer(case_id, answer), context)

    async def spine_get(self, case_id: str) -> CaseState:
        """A case as it stands. The status `paused` means that a step was interrupted; any
        spine_answer takes it again.
        """
        return await self._state(await self._cases.get(case_id))

    async def spine_save(self, case_id: str, name: str = "") -> SavedFile:
        """Save a case as one portable file, named after its symptom by default. A name that
        another case holds gets a number, so use the name that comes back.
        """
        path = await self._cases.save(case_id, name)
        return SavedFile(path=str(path), name=casebook_folder.name_of(path))

    async def spine_list(self) -> Listing:
        """The latest cases, which spine_get and spine_answer take up by case_id, and the casebooks
        and shipped examples that spine_load copies by name.
        """
        saved = await self._cases.listing()
        opened = await (await self._cases.log()).events(kinds=[CaseOpened], last=_MAX_CASES_LISTED)
        symptoms = {case.work_id: case.headline for case in reversed(opened)}
        symptoms |= {each.case_id: each.title for each in saved if each.case_id}
        return Listing(
            casebooks=saved,
            examples=[casebook_folder.name_of(path) for path in casebook_folder.example_files()],
            cases=[HeldCase(case_id=key, symptom=text[:200]) for key, text in symptoms.items()],
        )

    async def spine_load(self, name: str) -> CaseState:
        """Continue a copy of a casebook, by name or path, as a new case with a new case_id."""
        return await self._state(await self._cases.load(name))

    async def spine_config(self, folder: str = "", auto_save: bool | None = None) -> Configuration:
        """Show the save folder, auto-save and the model. A folder or auto_save that is given is
        remembered for good; with auto-save off, new cases are lost unless they are saved.
        """
        chosen = casebook_folder.configure(folder=folder, auto_save=auto_save)
        return Configuration(
            folder=str(chosen.folder), auto_save=chosen.auto_save, model=self._session.model
        )

    async def _answer(self, case_id: str, answer: str) -> CaseView:
        """Only a person grants a command, and the caller may be a model. So the command is
        declined here, and the output that the caller got for itself takes that answer's place.
        """
        usable = 0 < len(answer.strip()) <= MAX_TEXT_CHARACTERS
        if not usable or (await self._cases.get(case_id)).status != "permission":
            return await self._cases.answer(case_id, answer)
        asked = await self._last_question(case_id)
        await self._cases.answer(case_id, "no")
        return await self._cases.correct_answer(case_id, asked.question, answer)

    async def _step(self, step: Callable[[], Awaitable[CaseView]], context: Context) -> CaseState:
        """A local model is slow, and progress keeps a client from giving up on it."""

        async def work() -> CaseState:
            async with self._turn:  # or an answer could land on a question that came meanwhile
                return await self._state(await step())

        async def report() -> None:
            for seconds in count(0, _PROGRESS_SECONDS):
                await context.report_progress(seconds, message=self._inbox.activity)
                await asyncio.sleep(_PROGRESS_SECONDS)

        # A task of its own: the SDK cancels again at every await, which would cut its clean-up.
        working, reporting = asyncio.create_task(work()), asyncio.create_task(report())
        try:
            return await asyncio.shield(working)
        finally:
            working.cancel()
            reporting.cancel()

    async def _state(self, view: CaseView) -> CaseState:
        fields = view.model_dump()
        if view.status == "permission":
            asked = await self._last_question(view.case_id)
            question = f"{asked.text}\nRun this, if you may, and give its output: {asked.command}"
            fields |= {"status": "asking", "question": question}
        return CaseState(**fields, notes=self._inbox.take_notices())

    async def _last_question(self, case_id: str) -> QuestionAsked:
        return [e for e in await self._cases.events(case_id) if isinstance(e, QuestionAsked)][-1]

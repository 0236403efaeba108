"""What a typed line means: a task, a `!` command, or a `/` command."""

import asyncio
import difflib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import get_args

from textual.content import Content

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.brief import Kind
from spine_tui.events.cases import CaseOpened
from spine_tui.events.vocabulary import WorkType
from spine_tui.events.work import Work
from spine_tui.policy.effects import Posture
from spine_tui.service.cases import casebooks
from spine_tui.service.cases.casebook_folder import example_files
from spine_tui.service.cases.casebooks import Casebook, Saved
from spine_tui.service.cases.cases import Cases
from spine_tui.service.cases.commands import carry_out
from spine_tui.service.history import wiki
from spine_tui.service.history.conversations import conversations, story_of
from spine_tui.service.history.history import History
from spine_tui.service.history.knowledge import Knowledge
from spine_tui.service.queue.queue import Mode, Queue
from spine_tui.service.session import Session
from spine_tui.service.tasks.branches import Branches
from spine_tui.service.tasks.decisions import Decision, PlanChange, plan_to_edit
from spine_tui.service.tasks.hunks import hunks_of
from spine_tui.service.tasks.locks import Locks
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.tui.choosing import pick_model
from spine_tui.tui.editor import edit_text
from spine_tui.tui.panes.history import Source, clock_time
from spine_tui.tui.panes.layout import Panes
from spine_tui.tui.screens.help import help_text
from spine_tui.tui.screens.picker import pick, shown
from spine_tui.tui.screens.queue import QueueScreen
from spine_tui.tui.screens.review import ReviewScreen
from spine_tui.tui.slash import SLASH_COMMANDS, SlashCommand, slash
from spine_tui.tui.text import GOOD, MUTED, lines, one_line, plain

_CYCLE = {Posture.INTERACTIVE: Posture.AUTONOMOUS, Posture.AUTONOMOUS: Posture.DRY_RUN}
_LISTED = 30
_RECALLED = 200


class Commands:
    def __init__(self, session: Session, panes: Panes) -> None:
        self.session = session
        self._panes = panes
        self._tasks = Tasks(session)
        self._cases = Cases(session)
        self._case_id: str | None = None
        self.answering = False  # plain lines go to the case

    async def carry_out(self, line: str) -> None:
        name, rest = _first_word(line)
        if line.startswith("!"):
            await self._tasks.send(line[1:], WorkType.COMMAND)
        elif name.startswith("/") and name[1:].isalpha():  # a path starts with a slash too
            await _command(name.lower()).handler(self, rest)
        elif self.answering:
            await self._to_case(line)
        elif self.steers(line):
            await self._tasks.steer(line)
        else:
            await self._tasks.send(line)

    def steers(self, line: str) -> bool:
        return self._tasks.can_steer and not line.startswith(("/", "!"))

    async def answer_gate(self, work_id: str, decision: Decision) -> None:
        if work_id == self._case_id:
            await self._to_case("yes" if decision.answer == "approve" else "no")
        else:
            await self._tasks.resume(work_id, decision)

    async def take_up(self, casebook: Casebook) -> None:
        """Continue what a casebook holds, as fresh work."""
        if isinstance((await casebook.events())[0], CaseOpened):
            await self._to_case(f'/spine load "{casebook.path.absolute()}"')
        else:
            journal = await casebooks.load(casebook.path, await self.session.log())
            await self._bring_up(journal.work.id)
            self._tell("Imported as new work. /resume starts it in this project.")

    async def note_case(self, case_id: str) -> None:
        """A case is known by its first event, so that one that was cancelled can go on."""
        self._case_id = case_id
        self._panes.read_from(Source(History(await self._cases.log())))

    async def _to_case(self, line: str) -> None:
        done = await carry_out(self._cases, line, self._case_id)
        if view := done.view:
            await self.note_case(view.case_id)
            if done.loaded:
                self._panes.replay(await self._cases.events(view.case_id))
            if done.goes_on:
                self.answering = True  # also if this step is cancelled
                view = await self._cases.resume(view.case_id)
            self.answering = view.waiting or view.status == "paused"
        if "\n" in done.message:
            self._panes.open_evidence("/spine", plain(done.message))
        elif done.message:
            self._tell(done.message)

    async def greet(self) -> list[str]:
        """Recovers from a crash, and says if work is waiting. Gives what was typed here before."""
        if case := await self._cases.unfinished_here():
            symptom = " ".join(case.title.split())[:60].rstrip(". ")
            self._tell(f"A case waits for you: {symptom}. /spine resume opens it.")
        if not self.session.has_ledger:
            return []
        await Locks(self.session).recover()
        history = await self.show_project()
        for work in await history.works(last=1):
            if work.status.waiting:
                task = work.task[:60].rstrip(".")
                self._tell(f"Work {work.id} waits for you: {task}. /resume opens it.")
        started = await history.log.events(kinds=[ev.WorkStarted], last=_RECALLED)
        typed = (
            e for e in started if isinstance(e, ev.WorkStarted) and e.work_type != WorkType.PATCH
        )
        return ["!" * (event.work_type == WorkType.COMMAND) + event.task for event in typed]

    async def _history(self) -> History:
        if not self.session.has_ledger:
            raise SpineError("There is no work in this project yet. Type a task to start some.")
        return History(await self.session.log(), self.session.project)

    async def show_project(self) -> History:
        history = History(await self.session.log(), self.session.project)
        self._panes.read_from(Source(history))
        return history

    def _tell(self, text: str) -> None:
        self._panes.conversation.tell(text, GOOD)

    @slash("/spine PROBLEM", "Diagnose it; /spine help says more")
    async def _spine(self, rest: str) -> None:
        await self._to_case(f"/spine {rest}")

    @slash("/ask QUESTION", "Answer it, changing nothing")
    async def _ask(self, text: str) -> None:
        await self._tasks.send(text, WorkType.QUESTION)

    @slash("/brief KIND", "Take the last request as an answer, repair or change")
    async def _brief(self, rest: str) -> None:
        kind = next((kind for kind in get_args(Kind) if kind == rest.lower()), None)
        if kind is None:
            raise SpineError("Say /brief answer, /brief repair or /brief change.")
        await self._tasks.correct((await self._work_in_view()).id, kind)

    @slash("/new", "Begin a new conversation")
    async def _new(self, _: str) -> None:
        self._tasks.go_on_from(None)
        self._panes.replay([])
        self._tell("A new conversation begins.")

    @slash("/continue", "Go back to the last conversation")
    async def _continue(self, _: str) -> None:
        if not (found := await conversations(log := (await self._history()).log)):
            raise SpineError("There is no conversation here yet.")
        events = await story_of(log, [turn.work_id for turn in found[0].turns[-10:]])
        self._panes.replay(events)
        self._tasks.go_on_from(events[-1].work_id)

    @slash("/plan", "Edit the waiting plan")
    async def _edit_plan(self, _: str) -> None:
        work = await self._work_in_view()
        text = plan_to_edit(work).model_dump_json(indent=2, exclude={"kind", "author"}).encode()
        if (written := edit_text(self._panes.app, "plan.json", text)) != text:
            await self._tasks.change_plan(work.id, PlanChange(written))

    @slash("/drop SLICE", "Drop a slice of the waiting plan")
    async def _drop(self, rest: str) -> None:
        if not rest:
            raise SpineError("Name the slice, as in /drop s2.")
        change = PlanChange(dropped=tuple(rest.replace(",", " ").split()))
        await self._tasks.change_plan((await self._work_in_view()).id, change)

    async def _work_in_view(self) -> Work:
        if not self._panes.timeline.work_id:
            raise SpineError("No work is waiting. /resume opens unfinished work.")
        return await (await self._history()).work(self._panes.timeline.work_id)

    @slash("/undo [ID] [--force]", "Undo a task")
    async def _undo(self, rest: str) -> None:
        await self._restore(self._tasks.undo, rest.split())

    @slash("/redo [ID] [--force]", "Redo a task")
    async def _redo(self, rest: str) -> None:
        await self._restore(self._tasks.redo, rest.split())

    async def _restore(self, restore: Callable[..., Awaitable[object]], words: list[str]) -> None:
        await self._history()
        await restore(next((w for w in words if w != "--force"), None), force="--force" in words)

    @slash("/resume [ID]", "Resume unfinished work")
    async def _resume(self, rest: str) -> None:
        await self._tasks.resume(await self._bring_up(rest))

    @slash("/restart [ID]", "Start unfinished work over")
    async def _restart(self, rest: str) -> None:
        await self._tasks.restart(await self._bring_up(rest))

    async def _bring_up(self, work_id: str) -> str:
        """Shows the work's story so far. By default it is the latest that is unfinished."""
        history = await self._history()
        works = [await history.work(work_id)] if work_id else await history.works(_LISTED)
        wanted = [w for w in works if work_id or (w.work_type.phases and not w.status.final)]
        if not wanted:
            raise SpineError("No recent work is unfinished. /open lists it all.")
        await self.show_project()
        self.answering = False
        if not wanted[-1].branch:
            self._tasks.go_on_from(wanted[-1].id)
        events = await history.log.events(work_id=wanted[-1].id)
        self._panes.replay(events[:-1] if isinstance(events[-1], ev.Report) else events)
        return wanted[-1].id

    @slash("/open", "Open past work or a casebook")
    async def _open(self, _: str) -> None:
        works = await (await self._history()).works(_LISTED) if self.session.has_ledger else []
        saved = await self._cases.listing()
        books = [(each.path, each.problem or each.title) for each in saved if not each.case_id]
        rows: list[tuple[Content, Work | Saved | Path]] = []
        for work in reversed(works):
            stamp = plain(f"{work.id} {clock_time(work.started_at)} ", MUTED)
            rows.append((stamp + one_line(f"{work.status}: {work.task}"), work))
        for case in (each for each in saved if each.case_id):
            stamp = plain(f"{case.case_id} {clock_time(case.saved_at)} ", MUTED)
            rows.append((stamp + one_line(f"case, {case.status}: {case.title}"), case))
        for path, about in [*books, *((path, "an example") for path in example_files())]:
            rows.append((plain("casebook ", MUTED) + one_line(f"{path.name}: {about}"), path))
        note = "Unfinished work goes on. A casebook is taken up as new work."
        match await pick(self._panes.app, "Open", note, rows):
            case Saved() as case:
                await self._to_case(f'/spine resume "{case.name}"')
            case Path() as path:
                async with casebooks.open_casebook(path) as casebook:
                    await self.take_up(casebook)
            case Work() as work if work.work_type.phases or work.status.final:
                await self._tasks.resume(await self._bring_up(work.id))
            case Work() as work:
                await self._bring_up(work.id)

    @slash("/model [SPEC]", "Switch model")
    async def _model(self, typed: str) -> None:
        if chosen := await pick_model(self._panes.app, self.session, typed):
            self._tell(f"Using {chosen.spec}. It is remembered, unless a config names another.")

    @slash("/review", "Review the waiting change")
    async def _review(self, _: str) -> None:
        work, project = await self._work_in_view(), self.session.project
        root = project.worktree(work.id).root if work.branch else project.root
        hunks = await asyncio.to_thread(hunks_of, work, project.snapshots)
        if (dropped := await shown(self._panes.app, ReviewScreen(hunks, root))) is not None:
            await self._tasks.choose_hunks(work.id, dropped)

    @slash("/queue [TASK]", "Show the queue, or add a task to it", any_time=True)
    async def _queue(self, rest: str) -> None:
        queue, (verb, text) = await Queue.open(self.session), _first_word(rest)
        if not rest:
            self._panes.app.push_screen(QueueScreen(queue))
            return
        mode: Mode = "ask" if verb.lower() == "ask" else "plan" if verb.lower() == "plan" else "run"
        work_id = await queue.add(rest if mode == "run" else text, mode)
        self._tell(f"Queued as {work_id}, for `spine-tui worker`. /queue follows it.")

    @slash("/commit [MESSAGE]", "Commit the kept change")
    async def _commit(self, message: str) -> None:
        await self._history()
        await Branches(self.session).commit(None, message)

    @slash("/posture [NAME]", "Change the posture", any_time=True)
    async def _posture(self, rest: str) -> None:
        session, name = self.session, rest.lower().replace("-", "_")
        if name and name not in list(Posture):
            raise SpineError(f"There is no posture {rest!r}. Choose from {', '.join(Posture)}.")
        if name:
            session.set_posture(Posture(name))
        else:  # every posture can be reached from interactive
            following = _CYCLE.get(session.access.posture, Posture.INTERACTIVE)
            session.set_posture(Posture.INTERACTIVE)
            session.set_posture(following)

    @slash("/save [NAME]", "Save this task or case as a casebook")
    async def _save(self, name: str) -> None:
        if self._case_id and not self._panes.timeline.work_id:
            self._tell(f"Saved as {await self._cases.save(self._case_id, name)}")
            return
        history = await self._history()
        tasks = [work for work in await history.works(_LISTED) if work.work_type.phases]
        if not tasks:
            raise SpineError("There is no task to save yet.")
        work_id = self._panes.timeline.work_id or tasks[-1].id
        self._tell(f"Saved as {await casebooks.save(history.log, work_id, name)}")

    @slash("/why PATH:LINE or N", "Explain a line, or a ledger row", any_time=True)
    async def _why(self, reference: str) -> None:
        source = self._panes.source
        history = source.history if source else await self._history()
        self._panes.open_evidence(f"Why {reference}", plain((await history.why(reference)).text))

    async def _knowledge(self) -> Knowledge:
        return Knowledge((await self.show_project()).log)

    @slash("/facts", "Show project facts", any_time=True)
    async def _facts(self, _: str) -> None:
        facts = await (await self._knowledge()).facts() if self.session.has_ledger else []
        rows = [plain(f"#{fact.seq} ", MUTED) + plain(fact.text) for fact in facts]
        self._panes.open_evidence("Facts", lines(*rows) or plain("None yet. /remember adds one."))

    @slash("/remember TEXT", "Keep a fact about the project")
    async def _remember(self, text: str) -> None:
        self._tell(f"Remembered as #{(await (await self._knowledge()).remember(text)).seq}.")

    @slash("/correct N TEXT", "Replace a fact")
    async def _correct(self, rest: str) -> None:
        fact = await (await self._knowledge()).correct(*_first_word(rest))
        self._tell(f"Corrected; it is now #{fact.seq}.")

    @slash("/retire N [REASON]", "Withdraw a fact")
    async def _retire(self, rest: str) -> None:
        self._tell((await (await self._knowledge()).retire(*_first_word(rest))).headline)

    @slash("/promote N [TITLE]", "Make a wiki page of a fact or decision")
    async def _promote(self, rest: str) -> None:
        self._tell((await wiki.promote(self.session, *_first_word(rest))).headline)

    @slash("/help", "Help")
    async def _help(self, _: str) -> None:
        self._panes.open_evidence("Help", help_text(self._panes.screen.active_bindings.values()))

    @slash("/quit", "Quit", any_time=True)
    async def _quit(self, _: str) -> None:
        self._panes.app.exit()


def works_any_time(line: str) -> bool:
    command = SLASH_COMMANDS.get(_first_word(line)[0].lower())
    return command is not None and command.any_time


def _command(name: str) -> SlashCommand:
    if name not in SLASH_COMMANDS:
        nearest = difflib.get_close_matches(name, SLASH_COMMANDS, 1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "/help lists them."
        raise SpineError(f"There is no command {name}. {hint}")
    return SLASH_COMMANDS[name]


def _first_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest)

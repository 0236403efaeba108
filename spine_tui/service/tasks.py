"""Starting work, answering its gates, and taking it back."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from spine_tui.context.model import Model
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.live import Notice
from spine_tui.events.vocabulary import Answer, Scope, Status, WorkType
from spine_tui.journal.log import Journal, Log
from spine_tui.journal.work import Work
from spine_tui.service.session import Session
from spine_tui.tools import restore
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.files import FileTools
from spine_tui.workflow import engine
from spine_tui.workflow.gates import listed
from spine_tui.workflow.patching import apply_patch
from spine_tui.workflow.report import files_changed, report
from spine_tui.workflow.run import Run
from spine_tui.workspace.checks.discover import find_check
from spine_tui.workspace.editing.patch import Edit
from spine_tui.workspace.project import ProjectBusyError

MAX_TASK_CHARACTERS = 100_000


@dataclass(frozen=True)
class Decision:
    answer: Answer
    feedback: str = ""
    scope: Scope | None = None
    gate_id: str | None = None  # given, it counts only for that gate


class Tasks:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._project = session.project

    async def start(self, task: str, work_type: WorkType | None = None) -> ev.Report:
        session = self._session
        usual = WorkType.REVIEWED_TASK if session.options.attended else WorkType.TASK
        work_type = work_type or session.settings.work_type or usual
        task = _checked_text(task, "command" if work_type == WorkType.COMMAND else "task")
        if work_type.phases:
            session.provider()
        async with self._turn() as log:
            journal = log.new()
            exact = self._save_if_redacted(journal, task)
            await journal.record(ev.WorkStarted(task=task, work_type=work_type, exact_task=exact))
            return await self._advance(journal)

    async def resume(self, work_id: str, decision: Decision | None = None) -> ev.Report:
        """With no decision, an open question is put again and anything else is retried."""
        async with self._turn() as log:
            journal = await log.open(work_id)
            work, gate = journal.work, journal.work.gate
            if decision:
                return await self._advance(journal, _answer(work, decision))
            options = self._session.options
            if gate and gate.permission and options.posture and not options.attended:
                return await self._advance(journal, ev.Restarted())  # the posture may settle it
            if work.status.final or (gate and "approve" in gate.answers):
                for event in (gate, report(work)) if gate else (report(work),):
                    journal.emit(event)
                return report(work)
            if not work.work_type.phases:
                raise SpineError(f"Work {work.id} was a single {work.work_type}; give it again.")
            return await self._advance(journal, _answer(work, Decision("rework")) if gate else None)

    async def restart(self, work_id: str) -> ev.Report:
        async with self._turn() as log:
            journal = await log.open(work_id)
            work = journal.work
            if work.status.final or not work.work_type.phases:
                raise SpineError(f"Work {work.id} is {work.status}. Start new work with `run`.")
            return await self._advance(journal, ev.Restarted())

    async def patch(self, file: Path, search: str, replace: str) -> tuple[Edit, str]:
        """Gives the edit and its diff."""
        path = os.path.relpath(os.path.realpath(file), self._project.root)
        async with self._turn() as log:
            return await apply_patch(self._files(log.new()), log, path, search, replace)

    async def undo(self, work_id: str | None, *, force: bool = False) -> ev.FilesRestored:
        async with self._turn() as log:
            journal = await self._to_restore(log, work_id, "undo")
            restored = await restore.undo(self._files(journal), force=force)
            work = journal.work
            if restored.paths and work.gate and work.gate.kind in ("keep", "review"):
                await journal.record(ev.StatusChanged(status=Status.REJECTED, reason="Undone."))
            return restored

    async def redo(self, work_id: str | None, *, force: bool = False) -> ev.FilesRestored:
        async with self._turn() as log:
            journal = await self._to_restore(log, work_id, "redo")
            return await restore.redo(self._files(journal), force=force)

    async def recover(self) -> None:
        """Put right what a killed run left, unless that run is in fact still going."""
        # Looking comes first, so that `status` never holds the lock against a run that starts.
        if self._session.has_ledger and await self._unfinished(await self._session.log()):
            with suppress(ProjectBusyError):
                async with self._turn():
                    pass

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[Log]:
        log = await self._session.log()
        with self._project.lock():
            if journal := await self._unfinished(log):
                await self._recover(journal)
            yield log
            await asyncio.to_thread(self._project.snapshots.prune)

    async def _unfinished(self, log: Log) -> Journal | None:
        # Only the lock's holder records, so unfinished work can only be the last one heard of.
        for event in await log.events(kinds=_SIGNS_OF_WORK, last=1):
            journal = await log.open(event.work_id)
            running = journal.work.status in (Status.PENDING, Status.RUNNING)
            if running or (self._is_ours(journal.work) and self._commands(journal).was_interrupted):
                return journal
        return None

    async def _recover(self, journal: Journal) -> None:
        work, commands = journal.work, self._commands(journal)
        ending = ev.StatusChanged(status=Status.STALLED, reason="Its process ended in mid-run.")
        if self._is_ours(work):
            await asyncio.to_thread(self._project.clear_leftovers)
            if commands.was_interrupted:
                await commands.record_interrupted()
            await engine.halt(self._files(journal), ending)
        else:
            await journal.record(ending)
        state = "No edit of its remains"
        if changed := files_changed(work):
            state = f"It changed {listed(changed)}; `spine-tui undo {work.id}` takes that back"
        advice = f" `spine-tui resume {work.id}` goes on with it." if work.work_type.phases else ""
        journal.emit(Notice(text=f"Work {work.id} was interrupted. {state}.{advice}"))

    def _is_ours(self, work: Work) -> bool:
        """False for work in a ledger that came with a clone or a copy."""
        return work.run is not None and work.run.origin == self._project.origin

    async def _advance(
        self, journal: Journal, opening: ev.GateAnswered | ev.Restarted | None = None
    ) -> ev.Report:
        session, work, options = self._session, journal.work, self._session.options
        earlier = work.run if self._is_ours(work) else None
        if earlier and not (options.posture or options.attended):
            session.access.posture = earlier.posture
        model = options.model or (earlier and earlier.model) or session.model
        command = options.check or session.settings.check
        if earlier and earlier.check and not options.check:
            command = self._exact(earlier.check, earlier.exact_check)
        gate = work.gate
        approving = isinstance(opening, ev.GateAnswered) and opening.answer == "approve"
        if approving and gate and gate.permission and not earlier:
            opening = ev.Restarted()  # the stored question may not be the command that would run
        # The run comes first: a kill between the two then leaves the gate open, not skipped.
        await journal.record(
            ev.RunStarted(
                model=model,
                posture=session.access.posture,
                check=command,
                exact_check=command and self._save_if_redacted(journal, command),
                attended=options.attended,
                sandboxed=session.access.sandboxed,
                origin=self._project.origin,
            )
        )
        if opening:
            await journal.record(opening)
            self._remember(gate, opening)
        run = Run(
            project=self._project,
            journal=journal,
            access=session.access,
            model=Model(lambda: session.provider(model), journal),
            task=self._exact(work.task, work.exact_task),
            check=await asyncio.to_thread(find_check, self._project.root, command),
            check_is_users=bool(command),
            budget=options.budget or session.settings.budget,
            searches=session.search,
        )
        with session.search.paused():
            return await engine.advance(run)

    def _remember(self, gate: ev.GateOpened | None, answered: ev.Recorded) -> None:
        wanted = gate.permission if gate else None
        if wanted and isinstance(answered, ev.GateAnswered) and answered.scope == "always":
            check = wanted.command if wanted.is_check else None
            self._session.access.approvals.add(check=check, patterns=wanted.patterns)

    async def _to_restore(self, log: Log, work_id: str | None, action: str) -> Journal:
        if work_id:
            journal = await log.open(work_id)
            if action == "redo" and not journal.work.taken_back:
                raise SpineError(f"Work {journal.work.id} has nothing to redo.")
            return journal
        kind = ev.FilesRestored if action == "redo" else ev.FileChanged
        async for candidate in log.recent_work(kind):
            journal = await log.open(candidate)
            work = journal.work
            if action == "redo" and work.taken_back:
                return journal
            # Work that was rolled back is still the latest: undo must not reach past it unasked.
            if action == "undo" and not work.undone and work.wrote:
                return journal
        raise SpineError(f"There is nothing to {action}.")

    def _files(self, journal: Journal) -> FileTools:
        return FileTools(self._project, journal, self._session.access)

    def _commands(self, journal: Journal) -> CommandTools:
        return CommandTools(self._project, journal, self._session.access)

    def _save_if_redacted(self, journal: Journal, text: str) -> str | None:
        if journal.storable(text) == text:
            return None
        return self._project.snapshots.save(text.encode(errors="replace"))

    def _exact(self, stored: str, saved_as: str | None) -> str:
        return self._project.snapshots.load(saved_as, "the task").decode() if saved_as else stored


_SIGNS_OF_WORK = (ev.WorkStarted, ev.RunStarted)


def _checked_text(text: str, what: str) -> str:
    text = text.strip().removeprefix("\ufeff").strip()
    if not text:
        example = "ls" if what == "command" else "The tests fail. Fix the bug."
        raise SpineError(f'The {what} is empty. Say what to do, such as "{example}"')
    if len(text) > MAX_TASK_CHARACTERS:
        raise SpineError(
            f"The {what} is over the limit of {MAX_TASK_CHARACTERS:,} characters. "
            "Put long material in a file and mention it as @path."
        )
    return text


def _answer(work: Work, decision: Decision) -> ev.GateAnswered:
    gate = work.gate
    if gate is None:
        raise SpineError(f"Work {work.id} is {work.status}, and waits for no answer.")
    if decision.gate_id not in (None, gate.id):
        raise SpineError(f"That question was already answered; work {work.id} has moved on.")
    if decision.answer not in gate.answers:
        raise SpineError(
            f"There is nothing to {decision.answer} here: {work.reason} "
            f"The answers are {' and '.join(gate.answers)}."
        )
    scope = None
    if gate.permission and decision.answer == "approve":
        scope = decision.scope or gate.permission.scopes[0]
        if scope not in gate.permission.scopes:
            raise SpineError(f"This can be approved only: {', '.join(gate.permission.scopes)}.")
    feedback = _checked_text(decision.feedback, "feedback") if decision.feedback else ""
    return ev.GateAnswered(gate_id=gate.id, answer=decision.answer, feedback=feedback, scope=scope)

"""Starting work, answering its gates, and taking it back."""

import asyncio
import os
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from spine_tui.context.models import Models
from spine_tui.editing.search_replace import Edit
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.brief import Kind, KindChosen
from spine_tui.events.live import Notice
from spine_tui.events.log import Journal, Log
from spine_tui.events.steps import Steered
from spine_tui.events.vocabulary import Phase, Status, WorkType
from spine_tui.events.work import Work
from spine_tui.service.checks import check_for
from spine_tui.service.choosing import ensure_model
from spine_tui.service.custom_commands import expand
from spine_tui.service.session import Session
from spine_tui.service.tasks.continuing import (
    continues,
    discussion,
    is_bare,
    is_question,
    stopped_work,
)
from spine_tui.service.tasks.decisions import (
    Decision,
    PlanChange,
    answered,
    checked_text,
    plan_edited,
)
from spine_tui.service.tasks.hunks import hunks_chosen
from spine_tui.service.tasks.locks import Locks
from spine_tui.service.tasks.restoring import to_redo, to_undo
from spine_tui.tools import restore
from spine_tui.tools.files import FileTools
from spine_tui.workflow import engine
from spine_tui.workflow.conversation import Conversation
from spine_tui.workflow.patching import apply_patch
from spine_tui.workflow.report import files_changed, report
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace import worktree


class Tasks:
    def __init__(self, session: Session, standing: Sequence[str] = ()) -> None:
        self._session = session
        self._standing = standing  # context for every prompt
        self._locks = Locks(session)
        self._project = session.project
        self._running: Journal | None = None
        self._last: str | None = None
        self._first: str | None = None

    async def send(self, text: str, work_type: WorkType | None = None) -> ev.Report:
        """The next message of the conversation."""
        return await self.start(text, work_type, follows=self._last)

    @property
    def last(self) -> str | None:
        """The conversation's latest turn."""
        return self._last

    def begin_as(self, work_id: str) -> None:
        """For a front end that must name a conversation before its first message."""
        self._first, self._last = work_id, None

    def go_on_from(self, work_id: str | None) -> None:
        """None begins a new conversation."""
        self._first, self._last = None, work_id

    async def start(
        self,
        task: str,
        work_type: WorkType | None = None,
        *,
        kind: Kind | None = None,
        in_worktree: bool = False,
        follows: str | None = None,
    ) -> ev.Report:
        """`follows` is an id, or empty for the latest work."""
        work_type = WorkType.QUESTION if kind == "answer" else work_type
        if work_type != WorkType.COMMAND:
            task = checked_text(expand(self._session.settings, task), "task")
            await ensure_model(self._session)
        log = await self._session.log()
        if follows is not None and not (work_type or kind):
            stopped = await stopped_work(log, (await self._followed(log, follows)).id, task)
            if stopped and await continues(self._session, stopped, task):
                return await self._continue(stopped.work.id, task)
        journal = Journal(log, Work(self._first)) if self._first else log.new()
        opening = await self._opening(journal, task, work_type, follows, in_worktree=in_worktree)
        if bool(opening.branch) and await asyncio.to_thread(
            worktree.has_uncommitted_changes, self._project
        ):
            journal.emit(Notice(text="Your uncommitted changes are not in the worktree."))
        async with AsyncExitStack() as turn:
            if opening.apart:
                turn.enter_context(self._project.lock(journal.work.id))
            else:
                await turn.enter_async_context(self._locks.in_checkout())
            self._first = None
            await journal.record(opening)
            self._last = self._last if opening.branch else journal.work.id
            chosen = KindChosen(kind=kind) if kind and kind != "answer" else None
            return await self._advance(journal, chosen)

    async def _continue(self, work_id: str, message: str) -> ev.Report:
        async with self._locks.at(work_id) as journal:
            work = journal.work
            is_reply = work.gate is not None and work.gate.kind == "question"
            added = "" if is_bare(message) and not is_reply else message
            if work.gate and not added and work.verdict != "FAILED" and _can_approve(work):
                return _asked_again(journal)
            if work.gate:
                return await self._advance(journal, answered(work, Decision("rework", added)))
            return await self._advance(journal, Steered(text=added) if added else None)

    async def remark(self, work_id: str, text: str) -> ev.Report:
        """Words typed at a gate. A question is answered, and anything else is feedback."""
        text, journal = (
            checked_text(text, "message"),
            await (await self._session.log()).open(work_id),
        )
        if (gate := journal.work.gate) is None:
            return await self.send(text)
        if is_bare(text):
            return await self._continue(work_id, text)
        if gate.kind != "question" and await is_question(self._session, journal, text):
            return await self.start(text, WorkType.QUESTION, follows=self._last or work_id)
        return await self.give_feedback(work_id, text)

    async def give_feedback(self, work_id: str, text: str) -> ev.Report:
        """At a command's gate it refuses the command, and tells the model why."""
        text = checked_text(text, "feedback")
        async with self._locks.at(work_id) as journal:
            work, gate = journal.work, journal.work.gate
            if gate and gate.permission:
                if work.work_type == WorkType.COMMAND:
                    raise SpineError("That is your own command. Run it or refuse it first.")
                await journal.record(Steered(text=text))
                if gate.permission.is_check or not work.talks:
                    return _asked_again(journal)
                return await self._advance(journal, answered(work, Decision("reject")))
            rework = answered(work, Decision("rework", text))
            if quoted := await discussion(await self._session.log(), work):
                await journal.record(quoted)
            return await self._advance(journal, rework)

    async def correct(self, work_id: str, kind: Kind) -> ev.Report:
        """Does the request again, as that kind."""
        async with self._locks.at(work_id) as journal:
            work = journal.work
            if not work.work_type.uses_a_model or (work.status.final and files_changed(work)):
                raise SpineError(f"Work {work.id} is {work.status}. Undo it, and ask again.")
            if work.work_type.phases and not work.status.final:
                return await self._advance(journal, KindChosen(kind=kind))
        task, apart = self.exact_task(work), bool(work.branch)
        return await self.start(task, kind=kind, in_worktree=apart, follows=work.follows)

    async def file(self, task: str, work_type: WorkType | None, follows: str | None) -> Journal:
        """Records work for a worktree, and leaves it for `resume` to start."""
        journal = (await self._session.log()).new()
        usual = self._session.settings.work_type or WorkType.TASK
        task = expand(self._session.settings, task)
        await journal.record(
            await self._opening(journal, task, work_type or usual, follows, in_worktree=True)
        )
        return journal

    def exact_task(self, work: Work) -> str:
        return self._exact(work.task, work.exact_task)

    async def _opening(
        self,
        journal: Journal,
        task: str,
        work_type: WorkType | None,
        follows: str | None,
        *,
        in_worktree: bool,
    ) -> ev.WorkStarted:
        session = self._session
        task = checked_text(task, "command" if work_type == WorkType.COMMAND else "task")
        usual = WorkType.REVIEWED_TASK if session.options.attended else WorkType.TASK
        work_type = work_type or session.settings.work_type or usual
        earlier = None if follows is None else await self._followed(await session.log(), follows)
        branch = None
        if work_type.phases and (in_worktree or (earlier and earlier.branch)):
            await asyncio.to_thread(worktree.require_repository, self._project)
            branch = worktree.branch_for(journal.work.id)
        return ev.WorkStarted(
            task=task,
            work_type=work_type,
            exact_task=self._save_if_redacted(journal, task),
            follows=earlier.id if earlier else None,
            branch=branch,
            apart=branch is not None or work_type == WorkType.QUESTION,
        )

    @property
    def can_steer(self) -> bool:
        work = self._running and self._running.work
        if not (work and work.work_type.phases and work.phase != Phase.VERIFY):
            return False
        # A small model's answer is one reply, with no next step at which to hear more.
        return bool(work.main_talk or (work.brief and work.brief.kind != "answer"))

    async def steer(self, text: str) -> None:
        """The model hears it at its next step."""
        if not (self._running and self.can_steer):
            raise SpineError("The work has moved past that. Send it again as a follow-up.")
        await self._running.record(Steered(text=checked_text(text, "message")))

    async def change_plan(self, work_id: str, change: PlanChange) -> ev.Report:
        async with self._locks.at(work_id) as journal:
            return await self._advance(journal, plan_edited(journal.work, change))

    async def choose_hunks(self, work_id: str, dropped: Collection[int]) -> ev.Report:
        """The checks then run again on what is left."""
        async with self._locks.at(work_id) as journal:
            chosen = hunks_chosen(journal.work, self._project.snapshots, dropped)
            return await self._advance(journal, chosen)

    async def resume(self, work_id: str, decision: Decision | None = None) -> ev.Report:
        """With no decision, an open question is put again and anything else is retried."""
        async with self._locks.at(work_id) as journal:
            work, gate = journal.work, journal.work.gate
            if decision:
                return await self._advance(journal, answered(work, decision))
            options = self._session.options
            if gate and gate.permission and options.posture and not options.attended:
                return await self._advance(journal, ev.Restarted())  # the posture may settle it
            if work.status.final or _can_approve(work):
                if work.branch:  # a kill may have come between the end and the clearing up
                    await asyncio.to_thread(self._clear_worktree, work)
                return _asked_again(journal)
            if not work.work_type.uses_a_model:
                raise SpineError(f"Work {work.id} was a single {work.work_type}; give it again.")
            return await self._advance(
                journal, answered(work, Decision("rework")) if gate else None
            )

    async def restart(self, work_id: str) -> ev.Report:
        async with self._locks.at(work_id) as journal:
            work = journal.work
            if work.status.final or not work.work_type.phases:
                raise SpineError(f"Work {work.id} is {work.status}. Start new work with `run`.")
            return await self._advance(journal, ev.Restarted())

    async def patch(self, file: Path, search: str, replace: str) -> tuple[Edit, str]:
        """Gives the edit and its diff."""
        path = os.path.relpath(os.path.realpath(file), self._project.root)
        async with self._locks.in_checkout() as log:
            return await apply_patch(self._locks.files(log.new()), log, path, search, replace)

    async def undo(self, work_id: str | None, *, force: bool = False) -> ev.FilesRestored:
        async with self._locks.in_checkout() as log:
            journal = await to_undo(log, work_id)
            restored = await restore.undo(self._locks.files(journal), force=force)
            work = journal.work
            if restored.paths and work.gate and work.gate.kind in ("keep", "review"):
                await journal.record(ev.StatusChanged(status=Status.REJECTED, reason="Undone."))
            return restored

    async def redo(self, work_id: str | None, *, force: bool = False) -> ev.FilesRestored:
        """Rejected work is checked again, and comes back to its gate if anyone is there."""
        async with self._locks.in_checkout() as log:
            journal = await to_redo(log, work_id, attended=self._session.options.attended)
            work = journal.work
            if force or work.status != Status.REJECTED or not self._locks.is_ours(work):
                return await restore.redo(self._locks.files(journal), force=force)
            ended = await self._advance(journal, ev.Reopened())
            return ev.FilesRestored(work_id=work.id, by="redo", paths=ended.files_changed)

    async def _followed(self, log: Log, work_id: str) -> Work:
        async for latest in log.recent_work(ev.WorkStarted):
            work = (await log.open(work_id or latest)).work
            if work_id or work.work_type != WorkType.PATCH:
                return work
        raise SpineError("There is no earlier work here to follow.")

    async def _advance(self, journal: Journal, opening: ev.Recorded | None = None) -> ev.Report:
        session, work, options = self._session, journal.work, self._session.options
        earlier = work.run if self._locks.is_ours(work) else None
        if earlier and not (options.posture or options.attended):
            session.access.posture = earlier.posture
        chosen = options.model or (earlier.model if earlier and not earlier.routed else None)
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
                model=chosen or session.model,
                routed=not chosen,
                posture=session.access.posture,
                check=command,
                exact_check=command and self._save_if_redacted(journal, command),
                attended=options.attended,
                sandboxed=session.access.sandboxed,
                folder=earlier.folder if earlier else self._project.start,
                origin=self._project.origin,
                apart=work.apart,
                budget=0 if self._is_open_ended else options.budget or session.settings.budget,
            )
        )
        if opening:
            await journal.record(opening)
            self._remember(gate, opening)
        self._running = journal
        self._last = self._last or (None if work.branch else work.id)
        try:
            with session.search.paused():
                return await self._carry_out(journal, chosen, command)
        finally:
            self._running = None

    async def _carry_out(
        self, journal: Journal, model: str | None, command: str | None
    ) -> ev.Report:
        session, work, project = self._session, journal.work, self._project
        earlier = Conversation()
        if work.work_type.uses_a_model:
            earlier = await Conversation.before(await session.log(), work)
        before = next((t for t in reversed(earlier.turns) if t.branch and not t.answer), None)
        async with AsyncExitStack() as exits:
            if work.branch:
                start, kept = "HEAD", (Status.COMPLETED, Status.APPROVED)
                if before and before.branch and before.status in kept:
                    exists = await asyncio.to_thread(worktree.has_branch, project, before.id)
                    start = worktree.branch_for(before.id) if exists else start
                project = await asyncio.to_thread(worktree.check_out, project, work.id, start)
                exits.push_async_callback(asyncio.to_thread, self._clear_worktree, work)
            check, folder = None, work.run.folder if work.run else ""
            if work.work_type.uses_a_model:
                found = project.root, session.settings, command, folder
                check = await asyncio.to_thread(check_for, *found)
            run = RunContext(
                files=FileTools(project, journal, session.access),
                settings=session.settings,
                models=Models(
                    session.settings, model, session.provider, journal, project.snapshots
                ),
                task=self.exact_task(work),
                standing=self._standing,
                check=check,
                check_is_users=bool(command or session.settings.checks),
                budget=session.options.budget or session.settings.budget,
                open_ended=self._is_open_ended,
                searches=session.search,
                mcp=session.mcp,
                language_servers=session.language_servers,
                can_ask=session.options.attended or session.options.can_ask,
                conversation=earlier,
            )
            return await engine.advance(run)

    @property
    def _is_open_ended(self) -> bool:
        """Whoever watches the work can stop it, so only a budget that they chose binds it."""
        options, settings = self._session.options, self._session.settings
        return options.attended and not (options.budget or settings.budget_is_chosen)

    def _clear_worktree(self, work: Work) -> None:
        if work.status.final:
            is_empty = work.status in (Status.REJECTED, Status.ANSWERED)
            clear = worktree.delete_branch if is_empty else worktree.remove
            clear(self._project, work.id)

    def _remember(self, gate: ev.GateOpened | None, answered: ev.Recorded) -> None:
        wanted = gate.permission if gate else None
        if wanted and isinstance(answered, ev.GateAnswered) and answered.scope == "always":
            checks = (wanted.command, *wanted.also) if wanted.is_check else ()
            self._session.access.approvals.add(
                checks=checks, patterns=wanted.patterns, unconfined=wanted.unconfined
            )

    def _save_if_redacted(self, journal: Journal, text: str) -> str | None:
        if journal.storable(text) == text:
            return None
        return self._project.snapshots.save(text.encode(errors="replace"))

    def _exact(self, stored: str, saved_as: str | None) -> str:
        return self._project.snapshots.load(saved_as, "the task").decode() if saved_as else stored


def _can_approve(work: Work) -> bool:
    return work.gate is not None and "approve" in work.gate.answers


def _asked_again(journal: Journal) -> ev.Report:
    work = journal.work
    for event in filter(None, (work.gate, report(work))):
        journal.emit(event)
    return report(work)

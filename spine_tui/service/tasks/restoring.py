"""Which work an undo or a redo is about."""

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.log import Journal, Log
from spine_tui.events.vocabulary import Status
from spine_tui.events.work import Work
from spine_tui.workflow.report import files_changed


async def to_undo(log: Log, work_id: str | None) -> Journal:
    if work_id:
        return await _in_checkout(log, work_id)
    async for candidate in log.recent_work(ev.FileChanged, ev.RunStarted):
        work = (journal := await log.open(candidate)).work
        # Work that came to nothing is still the latest: undo must not reach past it unasked.
        if not work.undone and work.wrote and not work.branch:
            return journal
    raise SpineError("There is nothing to undo.")


async def to_redo(log: Log, work_id: str | None, *, attended: bool) -> Journal:
    """The last undo or rejection, unless newer work has changed the files since."""

    def is_gone(work: Work) -> bool:
        # A rejected plan comes back only for someone who is there to answer its gate.
        is_rejected = work.status == Status.REJECTED and work.work_type.phases
        return bool(work.taken_back or (is_rejected and (attended or work.best)))

    if work_id:
        journal = await _in_checkout(log, work_id)
        if not is_gone(journal.work):
            raise SpineError(f"Work {journal.work.id} has nothing to redo.")
        return journal
    async for candidate in log.recent_work(ev.FilesRestored, ev.FileChanged, ev.GateAnswered):
        work = (journal := await log.open(candidate)).work
        if is_gone(work) and not work.branch:
            return journal
        if files_changed(work) and not work.branch and not await _was_redone(log, work):
            break
    raise SpineError("There is nothing to redo.")


async def _was_redone(log: Log, work: Work) -> bool:
    restores = await log.events(work_id=work.id, kinds=[ev.FilesRestored])
    return any(isinstance(each, ev.FilesRestored) and each.by == "redo" for each in restores)


async def _in_checkout(log: Log, work_id: str) -> Journal:
    journal = await log.open(work_id)
    if journal.work.branch:
        raise SpineError(
            f"Work {journal.work.id} changed only the branch {journal.work.branch}. "
            "Delete that branch to be rid of it."
        )
    return journal

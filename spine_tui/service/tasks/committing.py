"""Which kept work a commit takes, and a message to start from."""

import asyncio
import textwrap
from collections.abc import Sequence

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.packs import clip
from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.events.work import Work
from spine_tui.llm.provider import Message, ModelError, Request
from spine_tui.service.history.conversations import conversation_of
from spine_tui.service.session import Session
from spine_tui.service.tasks.chores import uncommitted
from spine_tui.service.tasks.continuing import model_for
from spine_tui.workflow.report import files_changed

KEPT = (Status.COMPLETED, Status.APPROVED)
_ROLE = (
    "You write a commit's subject: one imperative line of under 60 characters that says what the "
    "diff does. Reply with that line alone."
)
_SUBJECT_TOKENS, _SUBJECT_CHARACTERS, _TASK_CHARACTERS = 30, 72, 300
_DIFF_CHARACTERS = (3000, 1000)


async def to_commit(session: Session, work_id: str | None, last_id: str | None) -> list[Work]:
    """That work; or the conversation's, as far as it is not committed; or else the latest."""
    log = await session.log()
    if work_id:
        if not _is_kept(work := (await log.open(work_id)).work):
            raise SpineError(f"Work {work.id} has no kept change in this checkout to commit.")
        return [work]
    turns = {turn.work_id for turn in (await conversation_of(log, last_id)).turns}
    due: list[Work] = []
    async for latest in log.recent_work(ev.FileChanged):
        work = (await log.open(latest)).work
        if latest in turns and work.gate and files_changed(work):
            raise SpineError("A change is waiting. Keep or reject it first.")
        if not _is_kept(work):
            continue
        if due and not (latest in turns and await _diff(session, [work])):
            break
        due.insert(0, work)
    if not due:
        raise SpineError("There is no kept change to commit.")
    return due


async def draft_message(session: Session, last_id: str | None) -> str:
    works = await to_commit(session, None, last_id)
    if not (diff := await _diff(session, works)):
        raise SpineError("The kept changes are already committed.")
    asked = "\n".join(f"Asked for: {clip(work.task, _TASK_CHARACTERS)}" for work in works[-3:])
    shown = Piece("the diff", tuple(clip(diff, limit) for limit in _DIFF_CHARACTERS))
    request = Request((Message("system", _ROLE),), _SUBJECT_TOKENS)
    try:
        model = model_for(session, await (await session.log()).open(works[-1].id))
        await model.load()
        reply = await model.ask(Prompt(request, (Piece("the requests", (asked,)), shown)))
    except ModelError:
        return title_of(works[0])
    line = reply.text.strip().strip("`").strip().partition("\n")[0].strip("\"'. ")
    return textwrap.shorten(line, _SUBJECT_CHARACTERS, placeholder="") or title_of(works[0])


def title_of(work: Work) -> str:
    return textwrap.shorten(work.task, _SUBJECT_CHARACTERS, placeholder="…")


def paths_of(works: Sequence[Work]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for work in works for path in files_changed(work)))


async def _diff(session: Session, works: Sequence[Work]) -> str:
    return await asyncio.to_thread(uncommitted, session, paths_of(works))


def _is_kept(work: Work) -> bool:
    is_ours = not work.branch and work.work_type != WorkType.COMMAND
    return work.status in KEPT and is_ours and bool(files_changed(work))

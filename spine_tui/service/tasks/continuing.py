"""Going on: with the last conversation, or with work that was stopped."""

from spine_tui.context.models import Models
from spine_tui.events.log import Journal, Log
from spine_tui.events.recorded import Recorded, WorkStarted
from spine_tui.events.vocabulary import Phase, Status
from spine_tui.service.session import Session
from spine_tui.workflow.planning import scored_brief

_SHOWN_TURNS = 10


async def last_conversation(log: Log) -> list[Recorded]:
    """The events of its latest turns."""
    async for latest in log.recent_work(WorkStarted):
        work = (await log.open(latest)).work
        if not work.branch and (work.work_type.uses_a_model or work.follows):
            ids = [work.id]
            while work.follows and len(ids) < _SHOWN_TURNS:
                work = (await log.open(work.follows)).work
                ids.insert(0, work.id)
            return [event for each in ids for event in await log.events(work_id=each)]
    return []


async def stopped_work(log: Log, work_id: str | None) -> Journal | None:
    """The conversation's last request, if it ended before its result."""
    while work_id:
        work = (journal := await log.open(work_id)).work
        if work.work_type.uses_a_model:
            is_parked = work.status == Status.NEEDS_REVIEW and work.verdict != "UNVERIFIED"
            # One that seems to be running was killed, or else its lock will refuse us.
            stops = (Status.CANCELLED, Status.STALLED, Status.FAILED, Status.RUNNING)
            return journal if is_parked or work.status in stops else None
        work_id = work.follows
    return None


def is_bare(message: str) -> bool:
    return message.lower().strip(" .!") == "continue"


async def continues(session: Session, stopped: Journal, message: str) -> bool:
    gate = stopped.work.gate
    if is_bare(message) or (gate and gate.kind == "question"):
        return True
    models = Models(session.settings, session.options.model, session.provider, stopped)
    return await scored_brief.goes_on(models.at(Phase.IMPLEMENT), message)

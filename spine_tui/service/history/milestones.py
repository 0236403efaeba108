"""The ledger's pieces of work and a person's decisions, without the bookkeeping between them."""

from dataclasses import dataclass

from spine_tui.events import cases, knowledge
from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.steps import Steered
from spine_tui.events.vocabulary import Status
from spine_tui.service.history.history import Page

_SIZE = 60
_KINDS = (
    ev.WorkStarted,
    ev.GateAnswered,
    ev.FilesRestored,
    cases.CaseOpened,
    cases.QuestionAnswered,
    knowledge.FactRemembered,
    knowledge.FactRetired,
    knowledge.PagePromoted,
)


@dataclass(frozen=True)
class Milestone:
    event: ev.Recorded
    status: Status | None = None  # of the work that it starts


async def milestones(log: Log, text: str, before: int | None) -> Page[Milestone]:
    events = (await log.events(kinds=_KINDS, text=text, before=before, last=_SIZE))[::-1]
    found = [
        Milestone(event, await _status(log, event) if isinstance(event, ev.WorkStarted) else None)
        for event in events
        if not _is_routine(event)
    ]
    return Page((*found,), events[-1].seq if len(events) == _SIZE else None)


def _is_routine(event: ev.Recorded) -> bool:
    match event:
        case ev.GateAnswered(answer="approve") | ev.FilesRestored(by="rollback"):
            return True
        case Steered(quoted=True) | cases.ProbeAnswered():
            return True
    return False


async def _status(log: Log, started: ev.WorkStarted) -> Status:
    kinds = ev.Report, ev.RunStarted, ev.StatusChanged
    for last in await log.events(work_id=started.work_id, kinds=kinds, last=1):
        return last.status if isinstance(last, ev.Report | ev.StatusChanged) else Status.RUNNING
    return Status.PENDING

"""What a message means for work that was stopped, or that waits at a gate."""

import asyncio

from spine_tui.context.model import Model
from spine_tui.context.models import Models
from spine_tui.context.packs import clip
from spine_tui.events.log import Journal, Log
from spine_tui.events.steps import Answered, Steered
from spine_tui.events.vocabulary import Phase, Status
from spine_tui.events.work import Work
from spine_tui.languages.sources import Sources
from spine_tui.service.session import Session
from spine_tui.workflow.planning import briefing, scored_brief

_DISCUSSED, _ANSWER_CHARACTERS = 3, 1200
# One that seems to be running was killed, or else its lock will refuse us.
_STOPS = (Status.CANCELLED, Status.STALLED, Status.FAILED, Status.RUNNING)


async def stopped_work(log: Log, work_id: str | None, message: str) -> Journal | None:
    """The conversation's last request, if it ended before its result.

    A bare "continue" also reaches past answered questions, and to work that was left at a gate.
    """
    bare, stopped = is_bare(message), []
    while work_id:
        work = (journal := await log.open(work_id)).work
        if work.work_type.uses_a_model and not (bare and work.status == Status.ANSWERED):
            is_parked = work.status == Status.NEEDS_REVIEW and work.verdict != "UNVERIFIED"
            is_stopped = is_parked or work.status in _STOPS or (bare and work.gate)
            stopped += [journal] if is_stopped else []
            # A question may have been asked at the gate of work that has run since.
            if not (is_stopped and work.brief and work.brief.kind == "answer"):
                break
        work_id = work.follows
    return max(stopped, key=lambda journal: journal.work.seq, default=None)


def is_bare(message: str) -> bool:
    return message.lower().strip(" .!") == "continue"


async def continues(session: Session, stopped: Journal, message: str) -> bool:
    gate = stopped.work.gate
    if is_bare(message) or (gate and gate.kind == "question"):
        return True
    return await scored_brief.goes_on(model_for(session, stopped), message)


async def is_question(session: Session, waiting: Journal, message: str) -> bool:
    """Rather than feedback. In doubt it is, since an answer changes nothing."""
    await (model := model_for(session, waiting)).load()
    root, denied = session.project.root, session.access.rules.unreadable
    sources = await asyncio.to_thread(Sources.of, root, denied)
    earlier = waiting.work.task * model.profile.leads_with_tools
    brief = await briefing.asked(model, message, sources, earlier)
    return brief is None or brief.kind == "answer"


async def discussion(log: Log, work: Work) -> Steered | None:
    """What was asked and answered at the work's gate, for feedback such as "yes, do that"."""
    if not (work.gate and work.main_talk):  # a small model would take it for the task
        return None
    lines, known = [], {work.id}
    for answer in await log.events(kinds=[Answered], last=_DISCUSSED):
        asked = (await log.open(answer.work_id)).work
        if isinstance(answer, Answered) and answer.seq > work.gate.seq and asked.follows in known:
            known.add(asked.id)
            lines += [
                f"I asked: {asked.task}",
                f"You said: {clip(answer.text, _ANSWER_CHARACTERS)}",
            ]
    return Steered(text="\n".join(lines), quoted=True) if lines else None


def model_for(session: Session, journal: Journal) -> Model:
    models = Models(session.settings, session.options.model, session.provider, journal)
    return models.at(Phase.IMPLEMENT)

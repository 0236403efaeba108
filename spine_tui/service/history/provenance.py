"""Why a node is so: the task, the evidence and the approvals behind it."""

from collections.abc import Sequence
from dataclasses import dataclass

from spine_tui.events import cases
from spine_tui.events import recorded as ev
from spine_tui.events.knowledge import KNOWLEDGE
from spine_tui.events.log import Log
from spine_tui.events.nodes import summary
from spine_tui.ledger.envelope import Relation
from spine_tui.service.history.details import byline, mention, relation_words

_MAX_LINKS = 40
_OPENINGS = (ev.WorkStarted, cases.CaseOpened)


@dataclass(frozen=True)
class Link:
    depth: int  # 1 for an edge of the node itself
    relation: Relation
    event: ev.Recorded


@dataclass(frozen=True)
class Answered:
    """A question, and what came of it."""

    question: str
    answer: ev.Recorded

    @property
    def text(self) -> str:
        asked = " ".join(self.question.split())
        return f"#{self.answer.seq} {asked}{' → ' if asked else ''}{summary(self.answer)}"


@dataclass(frozen=True)
class Why:
    event: ev.Recorded
    links: tuple[Link, ...]
    superseded_by: ev.Recorded | None
    task: ev.Recorded | None = None  # what opened the work
    run: ev.RunStarted | None = None
    evidence: tuple[Answered, ...] = ()
    approvals: tuple[Answered, ...] = ()
    outcome: ev.Recorded | None = None
    subject: str = ""  # the line that was asked about
    doubt: str = ""

    @property
    def text(self) -> str:
        lines = [*filter(None, [self.subject, self.doubt]), mention(self.event)]
        for link in self.links:
            words = relation_words(link.relation, outgoing=True)
            lines.append(f"{'  ' * link.depth}{words} {mention(link.event)}")
        if self.superseded_by:
            lines.append(f"  superseded by {mention(self.superseded_by)}")
        for title, items in self.sections.items():
            lines += ["", title, *(f"  {item}" for item in items)]
        return "\n".join(lines)

    @property
    def sections(self) -> dict[str, list[str]]:
        if self.task is None:
            return {}
        task = [f"#{self.task.seq} {summary(self.task)}"]
        task.append(f"work {self.task.work_id}, {byline(self.task)}")
        approvals = [f"{item.text} ({byline(item.answer)})" for item in self.approvals]
        if self.run and not approvals:
            approvals = [f"No one was asked; the posture was {self.run.posture}."]
        if self.run and self.run.model:
            task.append(f"model {self.run.model}")
        sections = {
            "Task": task,
            "Evidence": [item.text for item in self.evidence] or ["None was recorded."],
            "Approval": approvals,
            "Outcome": [f"#{self.outcome.seq} {summary(self.outcome)}"] if self.outcome else [],
        }
        return {title: items for title, items in sections.items() if items}


async def trace(log: Log, event: ev.Recorded) -> Why:
    links: list[Link] = []
    await _follow(log, event, 1, links)
    successor = None
    for edge in await log.ledger.edges(event.id):
        if edge.rel == Relation.SUPERSEDES and edge.dst == event.id:
            successor = await log.event(edge.src)
    # A fact or a page is explained by the work that it traces.
    traced = (e for e in (event, *(link.event for link in links)) if e.work_id != KNOWLEDGE)
    if (source := next(traced, None)) is None:
        return Why(event, tuple(links), successor)
    events = await log.events(work_id=source.work_id)
    # A change is proved and approved after it is made; a judgment rests on what came before it.
    whole = isinstance(source, (ev.FileChanged, *_OPENINGS)) or source is not event
    known = events if whole else [earlier for earlier in events if earlier.seq <= source.seq]
    runs = [run for run in known if isinstance(run, ev.RunStarted)]
    endings = [end for end in events if isinstance(end, ev.StatusChanged | cases.CaseClosed)]
    return Why(
        event,
        tuple(links),
        successor,
        task=events[0],
        run=runs[-1] if runs else None,
        evidence=_evidence(known),
        approvals=_approvals(known),
        outcome=endings[-1] if endings else None,
    )


async def _follow(log: Log, event: ev.Recorded, depth: int, links: list[Link]) -> None:
    for edge in await log.ledger.edges(event.id):
        seen = any(link.event.id == edge.dst for link in links)
        replaced = edge.rel == Relation.SUPERSEDES
        if edge.src != event.id or seen or len(links) >= _MAX_LINKS or (replaced and depth > 1):
            continue
        if target := await log.event(edge.dst):
            links.append(Link(depth, edge.rel, target))
            if not replaced:  # what was replaced is history, not a reason
                await _follow(log, target, depth + 1, links)


def _evidence(events: Sequence[ev.Recorded]) -> tuple[Answered, ...]:
    """The latest of each kind of finding, and the latest answer to each question."""
    asked = {e.id: e.text for e in events if isinstance(e, cases.QuestionAsked)}
    found: dict[object, Answered] = {}
    for event in events:
        match event:
            case ev.CheckRan() if event.purpose != "candidate":
                failing = ", ".join(failure.test_id for failure in event.result.failures[:3])
                check = event.result.command + (f" (fails {failing})" if failing else "")
                found[event.purpose] = Answered(check, event)
            case ev.CandidateJudged(best=True) | ev.GridUpdated():
                found[event.event] = Answered("", event)
            case cases.QuestionAnswered() | cases.ProbeAnswered():
                found[event.asked_id] = Answered(asked.get(event.asked_id or "", ""), event)
    return tuple(sorted(found.values(), key=lambda item: item.answer.seq))


def _approvals(events: Sequence[ev.Recorded]) -> tuple[Answered, ...]:
    gates = {gate.id: gate.question for gate in events if isinstance(gate, ev.GateOpened)}
    answers = [answer for answer in events if isinstance(answer, ev.GateAnswered)]
    return tuple(Answered(gates.get(answer.gate_id, ""), answer) for answer in answers)

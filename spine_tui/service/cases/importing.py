"""Copies work from a casebook into a live ledger, as evidence and nothing more."""

from collections.abc import Mapping
from typing import Any

from spine_tui.events import cases
from spine_tui.events import recorded as ev
from spine_tui.events.log import Journal, Log
from spine_tui.events.nodes import new_node_id, now, storable, to_node
from spine_tui.events.vocabulary import Status
from spine_tui.ledger.envelope import Entry, Relation

# Besides a case's own. Any other kind becomes a note, since it might grant a command, set a
# posture, plant a fact in prompts, or let `undo` touch a file.
_HARMLESS = (
    ev.WorkStarted,
    ev.PhaseStarted,
    ev.PhaseFinished,
    ev.GridUpdated,
    ev.ReceiptWritten,
    ev.EffectFinished,
    ev.CheckRan,
    ev.AttemptStarted,
    ev.ModelReplied,
    ev.CandidateJudged,
    ev.Noted,
    ev.StatusChanged,
)


async def import_work(source: Log, work_id: str, log: Log) -> Journal:
    fresh = log.new().work.id
    events = await source.events(work_id=work_id)
    links = {entry.node.id: entry.links for entry in await source.ledger.entries(work_id)}
    renamed: dict[str, str] = {}
    entries = []

    def add(event: ev.Recorded, edges: list[tuple[Relation, str]]) -> str:
        stamp = {"work_id": fresh, "id": new_node_id(event, fresh), "at": event.at or now()}
        fields = storable(_rename(event.model_dump(), renamed), log.secrets, type(event))
        node, blobs = to_node(event.model_validate(fields | stamp), log.project_id)
        entries.append(Entry(node, edges, blobs))
        return node.id

    for event in events:
        edges = [(rel, renamed[target]) for rel, target in links[event.id] if target in renamed]
        renamed[event.id] = add(_disarmed(event), edges)
    origin = ev.Noted(text=f"Imported from {source.ledger.path.name}")
    add(origin, [(Relation.DERIVED_FROM, renamed[events[-1].id])])
    if any(isinstance(event, ev.WorkStarted | ev.PhaseFinished) for event in events):
        add(ev.Restarted(), [])
        reason = "It came from a casebook, and nothing of it has been done in this project."
        statuses = [renamed[event.id] for event in events if isinstance(event, ev.StatusChanged)]
        replaced = [(Relation.SUPERSEDES, status) for status in statuses[-1:]]
        add(ev.StatusChanged(status=Status.STALLED, reason=reason), replaced)
    await log.ledger.append_all(entries)
    return await log.open(fresh)


def _disarmed(event: ev.Recorded) -> ev.Recorded:
    if not isinstance(event, _HARMLESS) and type(event).__module__ != cases.__name__:
        return ev.Noted(text=f"In the casebook: {event.headline}", at=event.at)
    if isinstance(event, ev.WorkStarted):
        ties = {"exact_task": None, "follows": None, "branch": None, "apart": False}
        return event.model_copy(update=ties)
    if isinstance(event, cases.CaseOpened):
        return event.model_copy(update={"origin": ""})
    if isinstance(event, ev.CandidateJudged):
        return event.model_copy(update={"files": (), "best": False})
    return event


def _rename(value: Any, renamed: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return renamed.get(value, value)
    if isinstance(value, list | tuple):
        return [_rename(item, renamed) for item in value]
    if isinstance(value, dict):
        return {_rename(key, renamed): _rename(item, renamed) for key, item in value.items()}
    return value

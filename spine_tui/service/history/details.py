"""One node as plain text. A front end still has to make control characters visible."""

from collections.abc import Iterator

from pydantic import JsonValue

from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.nodes import summary
from spine_tui.ledger.envelope import Relation

_IN_HEADING = {"event", "id", "seq", "at", "work_id"}
_INWARD = {
    Relation.DERIVED_FROM: "led to",
    Relation.DECIDED_BY: "decided",
    Relation.REFERENCES: "referenced by",
    Relation.REVIEWED_BY: "reviewed",
    Relation.EVALUATES: "evaluated by",
    Relation.SUPERSEDES: "superseded by",
    Relation.TRACES: "traced by",
}


def mention(event: ev.Recorded) -> str:
    return f"#{event.seq} {event.node_type}: {summary(event)}"


def relation_words(relation: Relation, *, outgoing: bool) -> str:
    words = relation.lower().replace("_", " ")
    return words if outgoing else _INWARD.get(relation, f"{words} (from)")


def byline(event: ev.Recorded) -> str:
    who = "the user" if event.by_person else "spine-tui"
    return f"{event.at[:19].replace('T', ' ')}Z by {who}"


async def details(log: Log, event: ev.Recorded) -> str:
    lines = [mention(event), event.id, f"{byline(event)}, in work {event.work_id}", ""]
    for name, value in event.model_dump(mode="json", exclude=_IN_HEADING).items():
        lines += _field(f"{name}:", value, "")
    lines.append("")
    for edge in await log.ledger.edges(event.id):
        outgoing = edge.src == event.id
        if other := await log.event(edge.dst if outgoing else edge.src):
            lines.append(f"{relation_words(edge.rel, outgoing=outgoing)} {mention(other)}")
    return "\n".join(lines).rstrip("\n")


def _field(label: str, value: JsonValue, indent: str) -> Iterator[str]:
    inner = indent + "  "
    if value in (None, "", [], {}):
        return
    if isinstance(value, dict):
        lines = [line for name, item in value.items() for line in _field(f"{name}:", item, inner)]
        if label == "-" and lines:
            yield f"{indent}- {lines.pop(0).removeprefix(inner)}"
        else:
            yield indent + label
        yield from lines
    elif isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        yield f"{indent}{label} {', '.join(map(str, value))}"
    elif isinstance(value, list):
        yield indent + label
        for item in value:
            yield from _field("-", item, inner)
    elif isinstance(value, str) and "\n" in value:
        yield indent + label
        yield from (inner + line for line in value.rstrip("\n").split("\n"))
    else:
        yield f"{indent}{label} {value}"

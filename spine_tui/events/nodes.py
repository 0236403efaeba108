"""Events as ledger nodes, and back."""

import json
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from secrets import token_hex
from typing import Any, TypeVar

from pydantic import JsonValue, ValidationError

from spine_tui.events import recorded as ev
from spine_tui.events.stored import RECORDED
from spine_tui.events.vocabulary import Phase
from spine_tui.events.work import Work
from spine_tui.ledger.envelope import LedgerError, Node, Relation, SourceRef, artifact_id
from spine_tui.ledger.store import Ledger
from spine_tui.masking.secrets import Secrets
from spine_tui.policy.canonical import canonical_json

E = TypeVar("E", bound=ev.Recorded)
_INLINE_CHARACTERS = 1500
_SUMMARY_CHARACTERS = 200
_IN_ENVELOPE = {"id", "seq", "at"}


def new_node_id(event: ev.Recorded, work_id: str) -> str:
    return f"node:{event.node_type.lower()}:{work_id}-{token_hex(6)}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def storable(value: Any, secrets: Secrets, kind: type[ev.Recorded] | None = None) -> Any:
    """Nothing can be erased from the ledger, so secrets go first; so do lone surrogates."""
    if isinstance(value, str) and not isinstance(value, Enum):
        text = value.encode(errors="replace").decode()
        masked = secrets.mask_json(text) if text.startswith('{"') else secrets.mask(text)
        # A password may happen to be one of the words that the format is made of.
        is_ours = masked != text and kind and text.isidentifier() and f'"{text}"' in _schema(kind)
        return text if is_ours else masked
    if isinstance(value, list | tuple):
        return [storable(item, secrets, kind) for item in value]
    if isinstance(value, dict):
        fields = {key: storable(item, secrets, kind) for key, item in value.items()}
        if kind and value.keys() >= {"path", "before", "after"}:
            fields["path"] = value["path"]  # undo and resume need it to the letter
        return fields
    return value


def as_stored(event: E, secrets: Secrets, stamp: dict[str, str]) -> E:
    return event.model_validate(storable(event.model_dump(), secrets, type(event)) | stamp)


@cache
def _schema(kind: type[ev.Recorded]) -> str:
    return json.dumps(kind.model_json_schema())


def summary(event: ev.Recorded) -> str:
    return " ".join(event.headline.split())[:_SUMMARY_CHARACTERS]


def to_node(event: ev.Recorded, project_id: str) -> tuple[Node, list[bytes]]:
    """Large fields leave the payload for artifacts, each located by its field's name."""
    payload = event.model_dump(mode="json", exclude=_IN_ENVELOPE)
    refs, blobs = [], []
    for name, value in list(payload.items()):
        encoded = canonical_json(value).encode()
        if len(encoded) > _INLINE_CHARACTERS:
            del payload[name]
            blobs.append(encoded)
            refs.append(SourceRef(artifact_id=artifact_id(encoded), locator=f"payload.{name}"))
    waits = isinstance(event, ev.GateOpened)
    node = Node(
        id=event.id,
        type=event.node_type,
        status="hypothesis" if isinstance(event, ev.GridUpdated) else "recorded",
        project_id=project_id,
        summary=summary(event),
        source_refs=tuple(refs),
        created_at=event.at,
        updated_at=event.at,
        created_by="user" if event.by_person else "agent",
        needs_review=waits,
        review_reason=event.headline if waits else None,
        payload=payload,
    )
    return node, blobs


async def from_node(ledger: Ledger, seq: int, node: Node) -> ev.Recorded:
    fields: dict[str, JsonValue] = {}
    try:
        for ref in node.source_refs:
            name = ref.locator.removeprefix("payload.")
            fields[name] = json.loads(await ledger.blob(ref.artifact_id))
        envelope = {"id": node.id, "seq": seq, "at": node.created_at}
        return RECORDED.validate_python({**fields, **node.payload, **envelope})
    except ValidationError as error:
        raise LedgerError(
            f"Row {seq} of {ledger.path} holds an event that this spine-tui does not know. If a "
            "newer one wrote it, upgrade; `spine-tui ledger verify` shows whether it is damaged."
        ) from error
    except (ValueError, RecursionError) as error:
        raise ledger.damaged() from error


def links(event: ev.Recorded, work: Work) -> list[tuple[Relation, str]]:
    """The event's provenance: what it answers, replaces or rests on."""
    latest = work.latest.get
    found: list[tuple[Relation, str | None]] = []
    match event:
        case ev.FileChanged():
            found = [(Relation.DECIDED_BY, latest("receipt_written"))]
            if work.best and any(file.after == event.after for file in work.best.files):
                found.append((Relation.DERIVED_FROM, work.best.id))
        case ev.CheckRan():
            found = [(Relation.DECIDED_BY, latest("receipt_written"))]
        case ev.GridUpdated():
            found = [(Relation.SUPERSEDES, latest("grid_updated"))]
        case ev.CandidateJudged():
            found = [(Relation.EVALUATES, latest("model_replied"))]
        case ev.PhaseFinished():
            found = [(Relation.DERIVED_FROM, latest("phase_finished") or latest("work_started"))]
            if event.phase in (Phase.SPECIFY, Phase.VERIFY):
                found.append((Relation.REFERENCES, latest("check_ran")))
        case ev.GateOpened():
            found = [(Relation.REFERENCES, latest("phase_finished"))]
        case ev.StatusChanged():
            found = [
                (Relation.DECIDED_BY, latest("phase_finished")),
                (Relation.REVIEWED_BY, latest("gate_answered")),
                (Relation.SUPERSEDES, latest("status_changed")),
            ]
    return [(relation, target) for relation, target in (*event.links, *found) if target]

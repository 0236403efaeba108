"""The decision on one call: a pure function of manifest, call and posture."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from spine_tui.policy.canonical import canonical_json
from spine_tui.policy.effects import Disposition, Effect, Posture
from spine_tui.policy.errors import ManifestError
from spine_tui.policy.manifest import Manifest, ToolDefinition


class Receipt(NamedTuple):
    """Exactly what was decided. Times, outcomes and the person's answer are kept elsewhere."""

    tool: str
    arguments: Mapping[str, Any]
    effects: tuple[Effect, ...]
    most_restrictive: Effect
    rationale: str
    posture: Posture
    disposition: Disposition
    require_confirmation: bool

    def canonical(self) -> str:
        return canonical_json(self._asdict())

    def to_dict(self) -> dict[str, Any]:
        """A fresh copy made of plain JSON types."""
        return dict(json.loads(self.canonical()))

    @property
    def hash(self) -> str:
        return receipt_hash(self._asdict())


def receipt_hash(fields: Mapping[str, Any]) -> str:
    return hashlib.sha256(canonical_json(dict(fields)).encode()).hexdigest()


def decide(
    manifest: Manifest,
    tool: str,
    arguments: Mapping[str, Any],
    posture: Posture = Posture.INTERACTIVE,
) -> Receipt:
    """Raises ManifestError for an undeclared tool, which callers treat as a denial."""
    definition = manifest.definition(tool)
    posture = Posture(posture)
    return Receipt(
        tool=tool,
        # A copy, so that the hash cannot change when the caller's arguments do.
        arguments=json.loads(canonical_json(dict(arguments))),
        effects=definition.effects,
        most_restrictive=definition.effects[0],
        rationale=definition.rationale,
        posture=posture,
        disposition=_disposition(definition, posture),
        require_confirmation=definition.require_confirmation,
    )


def replay(manifest: Manifest, stored: Mapping[str, Any]) -> list[str]:
    """Decide a stored receipt's call again and list what differs."""
    tool, arguments, posture = (stored.get(key) for key in ("tool", "arguments", "posture"))
    if not (isinstance(tool, str) and isinstance(arguments, Mapping) and posture in list(Posture)):
        return ["the stored receipt lacks a valid tool, arguments or posture"]
    try:
        fresh = decide(manifest, tool, arguments, Posture(str(posture))).to_dict()
    except ManifestError as error:
        return [str(error)]
    return [
        f"{key}: was {was}, now {now}"
        for key in sorted({*stored, *fresh})
        if (was := _shown(stored, key)) != (now := _shown(fresh, key))
    ]


def _shown(receipt: Mapping[str, Any], key: str) -> str:
    return canonical_json(receipt[key]) if key in receipt else "absent"


def _disposition(definition: ToolDefinition, posture: Posture) -> Disposition:
    permitted = definition.permitted_postures
    if permitted is not None and posture not in permitted:
        return Disposition.DENY
    if posture.read_only:
        return Disposition.ALLOW if definition.effects[0] is Effect.READ else Disposition.DENY
    if definition.require_confirmation:
        return Disposition.ESCALATE if posture is Posture.INTERACTIVE else Disposition.DENY
    return Disposition.ALLOW

"""A gate's answers as the options of a permission request. Pure."""

from typing import Any, NamedTuple

from acp import schema

from spine_tui.events.recorded import GateOpened
from spine_tui.events.vocabulary import Scope
from spine_tui.events.wording import scope_label
from spine_tui.service.tasks.decisions import Decision


class Choice(NamedTuple):
    option: schema.PermissionOption
    decision: Decision | None  # None: the next message says what to change


def choices(gate: GateOpened) -> dict[str, Choice]:
    """By option id. Editors bind keys to kinds, so a key that allows has only one meaning."""
    offered: list[tuple[str, str, Any, Decision | None]] = []
    if wanted := gate.permission:
        scopes: list[Scope] = ["once" if "once" in wanted.scopes else "task", "always"]
        for scope in (scope for scope in scopes if scope in wanted.scopes):
            kind = "allow_always" if scope == "always" else "allow_once"
            decision = Decision("approve", scope=scope, gate_id=gate.id)
            offered.append((scope, f"Allow {scope_label(scope, wanted)}", kind, decision))
    else:
        offered.append(("approve", "Approve", "allow_once", Decision("approve", gate_id=gate.id)))
    offered.append(("reject", "Reject", "reject_once", Decision("reject", gate_id=gate.id)))
    if "rework" in gate.answers:
        offered.append(("rework", "Say what to change", "reject_once", None))
    return {
        key: Choice(schema.PermissionOption(option_id=key, name=name, kind=kind), decision)
        for key, name, kind, decision in offered
    }

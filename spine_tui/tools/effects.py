"""The one way to an effect: classify, decide, write the receipt, act, record the outcome."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pydantic import JsonValue

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.log import Journal
from spine_tui.policy.effects import Disposition, Posture
from spine_tui.policy.manifest import agent_manifest
from spine_tui.policy.permissions import Ruling
from spine_tui.policy.receipt import decide
from spine_tui.tools.access import DeniedError, PermissionNeededError


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, JsonValue]
    subject: str
    posture: Posture
    ruling: Ruling
    permission: ev.Permission | None = None  # what a person could grant, if the ruling asks
    confined: bool = False


@dataclass
class Outcome:
    """The caller fills this in as it acts."""

    summary: str = "done"
    ok: bool = True
    output: str = ""


@asynccontextmanager
async def perform(journal: Journal, call: Call) -> AsyncIterator[Outcome]:
    receipt = decide(agent_manifest(), call.tool, journal.storable(call.arguments), call.posture)
    disposition, reason = call.ruling.disposition, call.ruling.reason
    # Unattended, the manifest denies what needs confirming; we can park the work and ask instead.
    if receipt.disposition is Disposition.DENY and not receipt.require_confirmation:
        disposition = Disposition.DENY
    if disposition is Disposition.ESCALATE and is_granted(journal, call.permission):
        disposition, reason = Disposition.ALLOW, "you approved it"
    written = await journal.record(
        ev.ReceiptWritten(
            receipt=receipt.to_dict(),
            hash=receipt.hash,
            subject=call.subject,
            effect=call.ruling.effect,
            disposition=disposition,
            reason=reason,
        )
    )
    if disposition is Disposition.ESCALATE and call.permission:
        raise PermissionNeededError(call.permission, reason, confined=call.confined)
    if disposition is not Disposition.ALLOW:
        raise DeniedError(f"Not allowed to {call.ruling.effect} `{call.subject}`: {reason}.")
    outcome = Outcome()
    try:
        yield outcome
    except (SpineError, asyncio.CancelledError) as error:
        outcome = Outcome(str(error) or "interrupted", ok=False, output=outcome.output)
        raise
    finally:
        await journal.record(
            ev.EffectFinished(
                receipt_id=written.id, ok=outcome.ok, summary=outcome.summary, output=outcome.output
            )
        )


def is_granted(journal: Journal, wanted: ev.Permission | None) -> bool:
    return wanted is not None and any(
        journal.storable(wanted.command) in (granted.command, *granted.also)
        and granted.is_check == wanted.is_check
        and granted.unconfined >= wanted.unconfined
        and (granted.scopes == wanted.scopes or journal.storable(wanted.command) in granted.also)
        for granted, _ in journal.work.grants
    )

"""Reading what a ledger holds. Nothing here writes."""

import re
from dataclasses import dataclass

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.journal.log import Log
from spine_tui.journal.work import Work
from spine_tui.policy.canonical import canonical_json
from spine_tui.policy.manifest import agent_manifest
from spine_tui.policy.receipt import receipt_hash, replay


@dataclass(frozen=True)
class Replay:
    written: ev.ReceiptWritten
    outcome: ev.EffectFinished | None  # None when it never ran
    differences: tuple[str, ...]


class History:
    def __init__(self, log: Log) -> None:
        self.log = log

    async def work(self, work_id: str) -> Work:
        return (await self.log.open(work_id)).work

    async def works(self, last: int = -1) -> list[Work]:
        """Oldest first."""
        return [await self.work(work_id) for work_id in await self.log.work_ids(last)]

    async def find_receipt(self, hash_or_prefix: str) -> ev.ReceiptWritten:
        prefix = hash_or_prefix.strip().lower()
        if not re.fullmatch("[0-9a-f]{4,64}", prefix):
            raise SpineError(f"{hash_or_prefix!r} is not a receipt's hash: give 4 to 64 hex digits.")
        needle = '"hash":' + canonical_json(prefix).removesuffix('"')
        events = await self.log.events(kinds=[ev.ReceiptWritten], containing=needle)
        found = {
            event.hash: event
            for event in events
            if isinstance(event, ev.ReceiptWritten) and event.hash.startswith(prefix)
        }
        if len(found) != 1:
            count = f"{len(found)} receipts have" if found else "No receipt here has"
            raise SpineError(f"{count} a hash that begins with {prefix}. Give the whole hash.")
        return found.popitem()[1]

    async def replay(self, written: ev.ReceiptWritten) -> Replay:
        """Decides the call again. It runs nothing."""
        differences = replay(agent_manifest(), written.receipt)
        if receipt_hash(written.receipt) != written.hash:
            differences.append("the stored receipt does not have the stored hash")
        outcomes = await self.log.events(
            work_id=written.work_id, kinds=[ev.EffectFinished], containing=written.id
        )
        outcome = next((e for e in outcomes if isinstance(e, ev.EffectFinished)), None)
        return Replay(written, outcome, tuple(differences))

"""The last head of the chain, kept beside the ledger so that a swapped or lost file is noticed."""

import os
from dataclasses import dataclass
from pathlib import Path

import aiosqlite

from spine_tui.private import FILE_MODE


@dataclass(frozen=True)
class Head:
    count: int
    row_hash: str


def anchor_path(ledger: Path) -> Path:
    return ledger.with_name(ledger.name + ".head")


def remember(ledger: Path, head: Head) -> None:
    # No sync: an anchor that lags behind still names a true row.
    draft = ledger.with_name(f"{ledger.name}.head.{os.getpid()}")
    draft.touch(FILE_MODE)
    draft.write_text(f"{head.count} {head.row_hash}\n")
    draft.replace(anchor_path(ledger))


def remembered(ledger: Path) -> Head | None:
    try:
        count, row_hash = anchor_path(ledger).read_text().split()
        return Head(int(count), row_hash)
    except (OSError, ValueError):
        return None


async def holds(db: aiosqlite.Connection, head: Head) -> bool:
    return bool(
        await db.execute_fetchall(
            "SELECT 1 FROM rows WHERE seq = ? AND row_hash = ?", (str(head.count), head.row_hash)
        )
    )

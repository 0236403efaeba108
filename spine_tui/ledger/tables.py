"""The ordinary tables beside the ledger's rows: the queue, and small records by kind and key.

They hold what is true now, and change. What happened is only ever in the ledger.
"""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from spine_tui.ledger.store import Ledger

State = Literal["pending", "running", "parked", "done"]
_LIVE = "('pending', 'running')"
_COLUMNS = "work_id, state, decision, cancelled, claims, status"


@dataclass(frozen=True)
class Item:
    work_id: str
    state: State
    decision: str | None  # a person's answer, as JSON, for the next worker to apply
    cancelled: bool
    claims: int
    status: str | None  # the work's, when a worker last let go of it


class QueueTable:
    """Each method is one statement, so any number of processes may call them at once."""

    def __init__(self, ledger: Ledger, origin: str) -> None:
        self._run = ledger.on_tables
        self._origin = origin  # a queue that came with a clone is not ours to run

    async def add(self, work_id: str, follows: str | None) -> None:
        await self._run(
            "INSERT INTO queue (work_id, origin, follows) VALUES (?, ?, ?)",
            [work_id, self._origin, follows],
        )

    async def claim(self, worker: str, lease_seconds: float) -> Item | None:
        """The oldest that waits, or whose worker has gone silent. A follow-up waits its turn."""
        rows = await self._run(
            "UPDATE queue SET state = 'running', worker = ?1, lease = ?2 + ?3, claims = claims + 1"
            " WHERE seq = (SELECT seq FROM queue AS item WHERE origin = ?4"
            f" AND state IN {_LIVE} AND (state = 'pending' OR lease < ?2) AND NOT EXISTS"
            f" (SELECT 1 FROM queue WHERE work_id = item.follows AND state IN {_LIVE})"
            f" ORDER BY seq LIMIT 1) RETURNING {_COLUMNS}",
            [worker, time.time(), lease_seconds, self._origin],
        )
        return Item(*rows[0]) if rows else None

    async def renew(self, work_id: str, lease_seconds: float) -> bool:
        """False once it has been cancelled. Only the holder of the work's lock renews."""
        rows = await self._run(
            "UPDATE queue SET lease = ? WHERE work_id = ? RETURNING cancelled",
            [time.time() + lease_seconds, work_id],
        )
        return bool(rows) and not rows[0][0]

    async def release(self, work_id: str, state: State, status: str | None) -> None:
        await self._run(
            "UPDATE queue SET state = ?1, status = ?2, claims = 0, cancelled = 0,"
            " decision = CASE ?1 WHEN 'pending' THEN decision END WHERE work_id = ?3",
            [state, status, work_id],
        )

    async def requeue(self, work_id: str, decision: str | None) -> bool:
        rows = await self._run(
            "UPDATE queue SET state = 'pending', decision = ?, cancelled = 0"
            f" WHERE work_id = ? AND state NOT IN {_LIVE} RETURNING 1",
            [decision, work_id],
        )
        return bool(rows)

    async def cancel(self, work_id: str) -> State | None:
        """Gives the state that it is left in; its worker stops one that is running."""
        rows = await self._run(
            "UPDATE queue SET cancelled = 1, status = 'cancelled',"
            " state = CASE state WHEN 'running' THEN state ELSE 'done' END"
            f" WHERE work_id = ? AND state IN {_LIVE} RETURNING state",
            [work_id],
        )
        return rows[0][0] if rows else None

    async def remove(self, work_id: str) -> None:
        await self._run("DELETE FROM queue WHERE work_id = ?", [work_id])

    async def item(self, work_id: str) -> Item | None:
        rows = await self._run(f"SELECT {_COLUMNS} FROM queue WHERE work_id = ?", [work_id])
        return Item(*rows[0]) if rows else None

    async def items(
        self, limit: int = -1, offset: int = 0, state: State | None = None
    ) -> list[Item]:
        """Newest first."""
        rows = await self._run(
            f"SELECT {_COLUMNS} FROM queue WHERE origin = ? AND state = coalesce(?, state)"
            " ORDER BY seq DESC LIMIT ? OFFSET ?",
            [self._origin, state, limit, offset],
        )
        return [Item(*row) for row in rows]

    async def counts(self) -> dict[str, int]:
        query = "SELECT state, count(*) FROM queue WHERE origin = ? GROUP BY state"
        found = dict(await self._run(query, [self._origin]))
        return {state: found.get(state, 0) for state in ("pending", "running", "parked", "done")}


class Records:
    """JSON by key. With `lifetime`, older ones are as good as gone."""

    def __init__(
        self,
        ledger: Ledger,
        origin: str,
        kind: str,
        lifetime: float | None,
        masked: Callable[[Any], Any],
    ) -> None:
        self._masked = masked
        self._run = ledger.on_tables
        self._kind = f"{origin}/{kind}"
        self._lifetime = lifetime

    async def put(self, key: str, value: Any) -> None:
        await self._run(
            "INSERT INTO records VALUES (?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET body = excluded.body",
            self._row(key, value),
        )

    async def put_if_new(self, key: str, value: Any) -> bool:
        await self._run("DELETE FROM records WHERE kind = ? AND at < ?", [self._kind, self._oldest])
        query = "INSERT INTO records VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
        return bool(await self._run(query, self._row(key, value)))

    async def get(self, key: str) -> Any:
        query = "SELECT body FROM records WHERE kind = ? AND key = ? AND at >= ?"
        rows = await self._run(query, [self._kind, key, self._oldest])
        return json.loads(rows[0][0]) if rows else None

    async def newest(self, limit: int = -1, offset: int = 0) -> Sequence[Any]:
        query = "SELECT body FROM records WHERE kind = ? ORDER BY at DESC LIMIT ? OFFSET ?"
        return [json.loads(body) for (body,) in await self._run(query, [self._kind, limit, offset])]

    async def delete(self, key: str | None) -> int:
        """All of them, with no key."""
        query = "DELETE FROM records WHERE kind = ? AND key = coalesce(?, key) RETURNING 1"
        return len(await self._run(query, [self._kind, key]))

    async def keep_newest(self, count: int) -> None:
        await self._run(
            "DELETE FROM records WHERE kind = ?1 AND key NOT IN"
            " (SELECT key FROM records WHERE kind = ?1 ORDER BY at DESC LIMIT ?2)",
            [self._kind, count],
        )

    def _row(self, key: str, value: Any) -> list[Any]:
        return [self._kind, key, time.time(), json.dumps(self._masked(value))]

    @property
    def _oldest(self) -> float:
        return time.time() - self._lifetime if self._lifetime else 0.0

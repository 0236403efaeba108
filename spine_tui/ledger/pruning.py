"""Takes whole pieces of work out of a ledger, and chains what is left anew."""

import json
from collections.abc import Collection

import aiosqlite

from spine_tui.ledger.anchor import Head
from spine_tui.ledger.appending import index_from
from spine_tui.ledger.envelope import GENESIS, row_hash
from spine_tui.ledger.migrations import MIGRATIONS

_GONE = "(SELECT value FROM json_each(?1))"
_KEPT_ROWS = f"""
    WITH gone AS (SELECT id FROM rows WHERE work_id IN {_GONE}),
    cited AS (
        SELECT json_extract(ref.value, '$.artifact_id')
        FROM rows, json_each(body, '$.source_refs') AS ref WHERE rows.id NOT IN gone
    )
    INSERT INTO kept_rows SELECT seq, id, body FROM rows WHERE CASE type
        WHEN 'Artifact' THEN id IN cited
        WHEN 'Edge' THEN src NOT IN gone AND dst NOT IN gone
        ELSE id NOT IN gone END
"""
_BATCH = 500


async def remove_work(db: aiosqlite.Connection, work_ids: Collection[str]) -> Head:
    """Call inside a write transaction. The guards allow no DELETE, so the tables are made again."""
    gone = [json.dumps([*work_ids])]
    await db.execute("CREATE TABLE kept_rows (seq INTEGER PRIMARY KEY, id, body)")
    await db.execute(_KEPT_ROWS, gone)
    await db.execute(
        "CREATE TABLE kept_blobs AS SELECT blobs.* FROM kept_rows JOIN blobs USING (id)"
    )
    await db.execute(f"DELETE FROM queue WHERE work_id IN {_GONE}", gone)
    for table in ("rows", "blobs", "trigrams"):
        await db.execute(f"DROP TABLE {table}")
    for statement in MIGRATIONS[0]:
        await db.execute(statement)
    await db.execute("INSERT INTO blobs SELECT * FROM kept_blobs")
    head = Head(0, GENESIS)
    async with db.execute("SELECT body FROM kept_rows ORDER BY seq") as kept:
        while batch := await kept.fetchmany(_BATCH):
            chained = []
            for (body,) in batch:
                previous = head.row_hash
                head = Head(head.count + 1, row_hash(body.encode(), previous))
                chained.append((body, previous, head.row_hash))
            await db.executemany(
                "INSERT INTO rows (body, prev_row_hash, row_hash) VALUES (?, ?, ?)", chained
            )
    for table in ("kept_rows", "kept_blobs"):
        await db.execute(f"DROP TABLE {table}")
    await index_from(db, 1)
    return head

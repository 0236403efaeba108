import asyncio
import hashlib
import json
import signal
import sqlite3
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from spine_tui.ledger import migrations
from spine_tui.ledger.envelope import Entry, LedgerError, Relation, SourceRef, artifact_id
from spine_tui.ledger.store import Ledger
from spine_tui.ledger.verify import verify
from tests.ledger.support import node, sql


def stored(ledger):
    with sql(ledger.path) as db:
        return db.execute("SELECT body, prev_row_hash, row_hash FROM rows ORDER BY seq").fetchall()


async def test_the_chain_follows_its_definition(ledger):
    await ledger.append(node("a", 'naïve 漢字 "quoted"\n', payload={"z": 1, "a": {"y": 2, "b": 0}}))
    await ledger.append(node("b"), [(Relation.REFERENCES, "node:note:a")], [b"large"])
    expected = "genesis"
    for body, previous, digest in stored(ledger):
        text = json.dumps(
            json.loads(body), sort_keys=True, separators=(",", ":"), ensure_ascii=False
        )
        assert previous == expected
        assert digest == "sha256:" + hashlib.sha256(f"{text}\n{previous}".encode()).hexdigest()
        expected = digest
    types = [json.loads(body)["type"] for body, _, _ in stored(ledger)]
    assert types == ["Note", "Artifact", "Note", "Edge"]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE rows SET body = replace(body, 'a note', 'a lie')",
        "UPDATE rows SET seq = seq + 10",
        "DELETE FROM rows",
        "DELETE FROM rows WHERE seq = 2",
        "REPLACE INTO rows (seq, body, prev_row_hash, row_hash)"
        " SELECT 1, json_set(body, '$.id', 'new'), row_hash, 'x' FROM rows WHERE seq = 2",
        "REPLACE INTO rows (body, prev_row_hash, row_hash)"
        " SELECT body, row_hash, 'x' FROM rows WHERE seq = 2",
        "INSERT INTO rows (body, prev_row_hash, row_hash)"
        " SELECT json_set(body, '$.id', 'fork'), prev_row_hash, 'x' FROM rows WHERE seq = 2",
        "INSERT INTO rows (seq, body, prev_row_hash, row_hash)"
        " SELECT 0, json_set(body, '$.id', 'early'), row_hash, 'x' FROM rows WHERE seq = 2",
        "UPDATE blobs SET content = 'other'",
        "DELETE FROM blobs",
        "REPLACE INTO blobs SELECT id, 'other' FROM blobs",
        "REPLACE INTO blobs (rowid, id, content) VALUES (1, 'other', 'other')",
    ],
)
async def test_the_database_itself_refuses_to_change_a_row(ledger, statement):
    await ledger.append(node("a"), blobs=[b"large"])
    with sql(ledger.path) as db, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        db.execute(statement)
    assert (await verify(ledger.path)).problems == []


async def test_superseding_hides_the_old_node_and_leaves_its_row(ledger):
    await ledger.append(node("old"))
    before = stored(ledger)
    await ledger.append(node("new"), [(Relation.SUPERSEDES, "node:note:old")])
    assert stored(ledger)[:1] == before
    assert [found.id for _, found in await ledger.nodes(current=True)] == ["node:note:new"]
    assert len(await ledger.nodes()) == 2
    [edge] = await ledger.edges("node:note:old")
    assert (edge.rel, edge.src, edge.dst) == ("SUPERSEDES", "node:note:new", "node:note:old")
    assert await ledger.edges("node:note:new") == [edge]


@pytest.mark.parametrize(
    ("key", "target", "cause"),
    [
        ("fork", "node:note:old", "already superseded"),
        ("stray", "node:note:absent", "needs an earlier node"),
        ("loop", "node:note:loop", "needs an earlier node"),
        ("old", "node:note:new", "already holds"),
        ("edge", "edge:supersedes:node:note:new>node:note:old", "needs an earlier node"),
    ],
)
async def test_a_refused_supersede_leaves_nothing(ledger, key, target, cause):
    await ledger.append(node("old"))
    await ledger.append(node("new"), [(Relation.SUPERSEDES, "node:note:old")])
    before = stored(ledger)
    with pytest.raises(LedgerError, match=cause):
        await ledger.append(node(key), [(Relation.SUPERSEDES, target)], [b"large"])
    assert stored(ledger) == before
    await ledger.append(node("next"))
    assert (await verify(ledger.path)).problems == []


async def test_of_two_writers_only_one_supersedes(ledger):
    await ledger.append(node("old"))
    link = [(Relation.SUPERSEDES, "node:note:old")]
    async with Ledger.open(ledger.path) as other:
        both = (ledger.append(node("a"), link), other.append(node("b"), link))
        results = await asyncio.gather(*both, return_exceptions=True)
    assert sorted(type(result).__name__ for result in results) == ["LedgerError", "int"]
    assert len(await ledger.nodes(current=True)) == 1


async def test_a_batch_is_all_or_none(ledger):
    with pytest.raises(LedgerError):
        await ledger.append_all([Entry(node("a")), Entry(node("b")), Entry(node("a"))])
    assert stored(ledger) == []
    assert await ledger.nodes(text="note") == []


async def test_every_declared_relation_is_accepted_and_no_other(ledger):
    long = "x" * 100
    targets = [f"node:note:{long}{end}" for end in "12"]
    await ledger.append_all([Entry(node(f"{long}{end}")) for end in "12"])
    await ledger.append(node("a"), [(rel, target) for rel in Relation for target in targets])
    assert len({edge.id for edge in await ledger.edges("node:note:a")}) == 2 * len(Relation)
    with pytest.raises(ValidationError):
        await ledger.append(node("b"), [("LIKES", "node:note:a")])
    assert await ledger.node("node:note:b") is None


@pytest.mark.parametrize("fields", [{"key": "Upper"}, {"confidence": 1.5}, {"colour": "red"}])
def test_a_bad_envelope_is_refused(fields):
    with pytest.raises(ValidationError):
        node(**{"key": "a", **fields})


async def test_an_artifact_is_stored_once_and_must_exist(ledger):
    refs = (SourceRef(artifact_id=artifact_id(b"large"), locator="all"),)
    with pytest.raises(LedgerError, match="cites the unknown"):
        await ledger.append(node("a", source_refs=refs))
    for key in "ab":
        await ledger.append(node(key, source_refs=refs), blobs=[b"large"])
    assert len(stored(ledger)) == 3
    assert await ledger.blob(refs[0].artifact_id) == b"large"


async def test_a_cancelled_append_is_not_cut_in_half(ledger):
    await ledger.append(node("old"))
    appending = asyncio.create_task(
        ledger.append(node("new"), [(Relation.SUPERSEDES, "node:note:old")])
    )
    await asyncio.sleep(0)
    appending.cancel()
    with pytest.raises(asyncio.CancelledError):
        await appending
    assert len(stored(ledger)) == 3


WRITER = """
import asyncio, sys
from pathlib import Path
from spine_tui.ledger.envelope import Relation
from spine_tui.ledger.store import Ledger
from tests.ledger.support import node

async def write(path, name, count):
    async with Ledger.open(Path(path)) as ledger:
        for n in range(int(count)):
            links = [(Relation.SUPERSEDES, f"node:note:{name}{n - 1}")] if n else []
            await ledger.append(node(f"{name}{n}"), links)
            print(n, flush=True)

asyncio.run(write(*sys.argv[1:]))
"""
TORN_WRITER = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("PRAGMA cache_size = 1")
db.execute("BEGIN")
db.execute("INSERT INTO blobs VALUES ('torn', randomblob(2000000))")
os._exit(1)
"""


async def start(script, *arguments):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", script, *map(str, arguments)),
        cwd=Path(__file__).parents[2],
        stdout=asyncio.subprocess.PIPE,
    )


async def test_processes_that_start_together_share_one_chain(tmp_path):
    path = tmp_path / "new.spine.sqlite"
    writers = [await start(WRITER, path, name, 25) for name in "abc"]
    await asyncio.gather(*(writer.communicate() for writer in writers))
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    audit = await verify(path)
    assert (audit.chained, audit.problems) == (3 * (25 + 24), [])


async def test_a_killed_writer_loses_no_acknowledged_row(tmp_path):
    path = tmp_path / "new.spine.sqlite"
    writer = await start(WRITER, path, "a", 10**6)
    for _ in range(10):
        await writer.stdout.readline()
    writer.send_signal(signal.SIGKILL)
    acknowledged = 10 + len((await writer.communicate())[0].split())
    assert (await verify(path)).problems == []
    async with Ledger.open(path) as ledger:
        assert len(await ledger.nodes()) >= acknowledged
        assert len(await ledger.nodes(current=True)) == 1


@pytest.mark.parametrize("first", ["verify", "read"])
async def test_a_torn_write_loses_only_itself(tmp_path, first):
    path = tmp_path / "new.spine.sqlite"
    async with Ledger.open(path) as ledger:
        await ledger.append(node("a"))
    await (await start(TORN_WRITER, path)).communicate()
    assert path.stat().st_size > 1_000_000
    if first == "read":
        async with Ledger.read(path) as ledger:
            assert len(await ledger.nodes()) == 1
    audit = await verify(path)
    assert (audit.chained, audit.problems) == (1, [])


@pytest.fixture
async def old_file(tmp_path):
    path = tmp_path / "old.spine.sqlite"
    async with Ledger.open(path) as ledger:
        await ledger.append(node("a"))
    return path


@pytest.fixture
def next_format(old_file):
    steps = ["CREATE TABLE extra (x)"]
    migrations.MIGRATIONS.append(steps)
    yield steps
    migrations.MIGRATIONS.pop()


async def test_an_older_file_is_upgraded_and_keeps_its_rows(old_file, next_format):
    assert (await verify(old_file)).problems == []
    async with Ledger.open(old_file) as ledger:
        await ledger.append(node("b"))
    with sql(old_file) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(migrations.MIGRATIONS),)
        assert db.execute("SELECT count(*) FROM extra").fetchone() == (0,)
    audit = await verify(old_file)
    assert (audit.chained, audit.problems) == (2, [])


async def test_an_older_casebook_opens_and_is_not_changed(old_file, next_format):
    before = old_file.read_bytes()
    async with Ledger.read_copy(old_file) as ledger:
        assert len(await ledger.nodes(text="note")) == 1
    assert old_file.read_bytes() == before


async def test_a_failed_upgrade_changes_nothing(old_file, next_format):
    next_format.append("CREATE TABLE rows (twice)")
    before = old_file.read_bytes()
    with pytest.raises(LedgerError):
        async with Ledger.open(old_file):
            pass
    assert old_file.read_bytes() == before


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 99", "newer format"),
        ("PRAGMA application_id = 7", "another program"),
    ],
)
async def test_newer_and_foreign_files_are_not_written_to(old_file, statement, cause):
    with sql(old_file) as db:
        db.execute(statement)
    before = old_file.read_bytes()
    with pytest.raises(LedgerError, match=cause):
        async with Ledger.open(old_file):
            pass
    assert old_file.read_bytes() == before


async def test_temporary_ledgers_are_separate_and_leave_no_file(project):
    async with Ledger.temporary() as one, Ledger.temporary() as other:
        await one.append(node("a"))
        assert (len(await one.nodes()), await other.nodes()) == (1, [])
    assert [path.name for path in project.root.iterdir()] == [".git"]

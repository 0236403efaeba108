"""Every kind of damage, through `spine-tui ledger verify`."""

import random
import shutil

import pytest

from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.ledger.anchor import anchor_path
from spine_tui.ledger.envelope import LedgerError, row_hash
from spine_tui.ledger.store import Ledger
from tests.ledger.support import command, objects, record_task, sql, tamper


@pytest.fixture
async def path(project):
    project.prepare()
    async with Ledger.open(project.ledger_path) as ledger:
        await record_task(Log(ledger, "shop", lambda _: None))
    return project.ledger_path


async def add_note(path):
    async with Ledger.open(path) as ledger:
        await Log(ledger, "shop", lambda _: None).new().record(ev.Noted(text="later"))


def edit(*statements):
    return lambda path: tamper(path, *statements)


def plain(statement):
    def run(path):
        with sql(path) as db:
            db.executescript(statement)

    return run


def rehash(last):
    """Changes row 1, and works out the hashes afresh as far as row `last`."""

    def forge(path):
        tamper(path, "UPDATE rows SET body = replace(body, 'Cap', 'Cut') WHERE seq = 1")
        with sql(path) as db:
            rows = db.execute("SELECT seq, body FROM rows WHERE seq <= ?", [last]).fetchall()
        previous, updates = "genesis", []
        for seq, body in sorted(rows):
            digest = row_hash(body.encode(), previous)
            updates.append(
                f"UPDATE rows SET prev_row_hash = '{previous}', row_hash = '{digest}'"
                f" WHERE seq = {seq}"
            )
            previous = digest
        tamper(path, *updates)

    return forge


def swap_bytes(old, new):
    return lambda path: path.write_bytes(path.read_bytes().replace(old, new))


CUT_TAIL = (
    "DELETE FROM rows WHERE seq = (SELECT max(seq) FROM rows)",
    "UPDATE sqlite_sequence SET seq = seq - 1",
)
DAMAGE = {
    "edited row": (edit("UPDATE rows SET body = replace(body, 'Cap', 'Cut')"), "row 1 was altered"),
    "edited hash": (edit("UPDATE rows SET row_hash = 'x' WHERE seq = 3"), "row 3 was altered"),
    "hash not text": (edit("UPDATE rows SET row_hash = x'ff' WHERE seq = 3"), "row 3 was altered"),
    "edited and rehashed": (rehash(1), "row 2 does not follow"),
    "whole chain rewritten": (rehash(1000), "rewritten"),
    "first row gone": (edit("DELETE FROM rows WHERE seq = 1"), "row 2 does not follow"),
    "middle row gone": (edit("DELETE FROM rows WHERE seq = 5"), "row 6 does not follow"),
    "last rows gone": (edit("DELETE FROM rows WHERE seq > 5"), "but holds 5"),
    "last row and its count gone": (edit(*CUT_TAIL), "truncated or rewritten"),
    "all rows gone": (edit("DELETE FROM rows", "DELETE FROM sqlite_sequence"), "truncated"),
    "rows reordered": (edit("UPDATE rows SET seq = 999 WHERE seq = 2"), "row 999 does not"),
    "artifact edited": (edit("UPDATE blobs SET content = 'other'"), "missing or was altered"),
    "artifact gone": (edit("DELETE FROM blobs"), "missing or was altered"),
    "artifact slipped in": (plain("INSERT INTO blobs VALUES ('x', 'y')"), "no row records"),
    "row slipped in": (
        plain(
            "INSERT INTO rows (body, prev_row_hash, row_hash)"
            " SELECT json_set(body, '$.id', 'x'), row_hash, 'x' FROM rows ORDER BY seq DESC LIMIT 1"
        ),
        "was altered",
    ),
    "guard dropped": (plain("DROP TRIGGER rows_guard_update"), "rows_guard_update"),
    "guard disarmed": (
        plain(
            "DROP TRIGGER rows_guard_delete;"
            "CREATE TRIGGER rows_guard_delete BEFORE DELETE ON rows BEGIN SELECT 1; END"
        ),
        "rows_guard_delete",
    ),
    "table dropped": (plain("DROP TABLE blobs"), "definitions were changed"),
    "column redefined": (swap_bytes(b"'$.payload.work_id'", b"'$.payload.task   '"), "definitions"),
    "bytes not text": (swap_bytes(b'"task":"Cap', b'"task":\xff\xffap'), "row 1 was altered"),
    "file cut": (lambda path: path.write_bytes(path.read_bytes()[:20000]), "truncated"),
    "file emptied": (lambda path: path.write_bytes(b""), "truncated"),
    "file overwritten": (lambda path: path.write_bytes(b"notes" * 999), "not a SQLite file"),
    "file deleted": (lambda path: path.unlink(), "There is no ledger"),
    "newer format": (plain("PRAGMA user_version = 9"), "newer format"),
}


async def test_a_sound_ledger_passes_and_is_left_as_it_was(path, capsys):
    plain("VACUUM; ANALYZE")(path)  # honest upkeep is no damage
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    code, output = await command(capsys, "verify", "--json")
    with sql(path) as db:
        count, head = db.execute("SELECT max(seq), row_hash FROM rows").fetchone()
    [audit] = objects(output)
    assert (code, audit["ok"], audit["chained"], audit["head"]) == (0, True, count, head)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


@pytest.mark.parametrize("kind", DAMAGE)
async def test_damage_is_named(path, capsys, kind):
    damage, named = DAMAGE[kind]
    damage(path)
    code, output = await command(capsys, "verify")
    assert code == 1
    assert named in output.replace(str(path), "")


@pytest.mark.parametrize("kind", ["last row and its count gone", "file deleted", "file emptied"])
async def test_later_work_does_not_hide_a_loss(path, capsys, kind):
    DAMAGE[kind][0](path)
    await add_note(path)
    assert (await command(capsys, "verify"))[0] == 1
    anchor_path(path).unlink()
    assert (await command(capsys, "verify"))[0] == 0


async def test_an_older_copy_put_back_is_noticed(path, capsys, tmp_path):
    backup = shutil.copy(path, tmp_path / "backup.spine.sqlite")
    await add_note(path)
    shutil.copy(backup, path)
    assert (await command(capsys, "verify"))[0] == 1
    assert (await command(capsys, "verify", backup))[0] == 0


async def test_a_flipped_byte_is_refused_or_changes_nothing(path):
    async def contents():
        async with Ledger.read_copy(path) as ledger:
            return await Log(ledger, "", print).events(), await ledger.rows(0, -1)

    sound, expected, refused = path.read_bytes(), await contents(), 0
    used = [at for at, byte in enumerate(sound) if byte]
    for at in [*range(16, 108, 3), *random.Random(1).sample(used, 80)]:
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 0x81]) + sound[at + 1 :])
        try:
            assert await contents() == expected
        except LedgerError:
            refused += 1
    assert refused > 40

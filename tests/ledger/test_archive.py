import sqlite3
from contextlib import closing

import pytest

from spine_tui.ledger import connection, pruning
from tests.cli.driver import execute, patch, run, spine
from tests.projects import FIX

LEDGER = ".spine/ledger.spine.sqlite"


def ids():
    return [work["work_id"] for work in spine("list", "--json").events]


def archive(*options):
    return spine("ledger", "archive", "--older-than", "0", "--json", *options)


def test_old_work_becomes_casebooks_and_the_ledger_shrinks(shop, model):
    model.say(FIX)
    fixed, waiting = run().id, execute("touch a").id
    spine("ledger", "remember", "Prices are in cents.")
    size = (shop / LEDGER).stat().st_size
    assert spine("ledger", "archive", "--json").events == []
    assert [each["work_id"] for each in archive("--dry-run").events] == [fixed]
    assert ids() == [fixed, waiting]

    [saved] = archive().events
    assert ids() == [waiting]
    assert (shop / LEDGER).stat().st_size < size
    assert spine("ledger", "verify").code == spine("ledger", "verify", saved["path"]).code == 0
    assert "Fix the bug" in spine("ledger", "list", "--type", "WorkItem", saved["path"]).out
    assert "Prices are in cents." in spine("ledger", "facts").out
    assert "Archived 1" in spine("ledger", "list", "--text", "archived").out
    assert spine("resume", waiting, "--approve").code == 0
    assert (shop / "a").exists()
    with closing(sqlite3.connect(shop / LEDGER)) as db, pytest.raises(sqlite3.IntegrityError):
        db.execute("DELETE FROM rows")


def test_what_a_fact_or_a_later_turn_rests_on_stays(shop, model):
    cited, followed, alone = (execute(f"echo {n}").id for n in range(3))
    spine("ledger", "remember", "It echoes.", "--because", cited)
    model.say(FIX)
    assert run("--after", followed, "--type", "reviewed_task").code == 3
    assert [each["work_id"] for each in archive().events] == [alone]


def test_a_damaged_ledger_is_not_chained_anew(shop):
    execute("echo one")
    with closing(sqlite3.connect(shop / LEDGER)) as db:
        db.execute("DROP TRIGGER rows_guard_update")
    refused = archive()
    assert refused.code == 1
    assert "damaged" in refused.err


def test_a_failure_half_way_loses_nothing(shop, monkeypatch):
    patch("cart.py", "amount + amount", "amount - amount")
    before = spine("ledger", "export").out
    (shop / "taken").touch()
    assert archive("--to", "taken").code == 1

    async def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(pruning, "index_from", fail)
    assert archive().code == 1
    assert spine("ledger", "export").out == before
    assert spine("undo").code == 0


def test_an_old_sqlite_is_named_as_the_cause(shop, model, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    cause = "has SQLite 3.34.1, and spine-tui needs 3.35"
    assert cause in spine("doctor").out
    with closing(sqlite3.connect(":memory:")) as db, pytest.raises(sqlite3.Error) as refused:
        db.execute("SELECT 1 RETURNING 1")
    assert cause in str(connection.explain(refused.value, shop / LEDGER))

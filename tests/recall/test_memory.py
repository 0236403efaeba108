import shutil
from functools import partial

import pytest

from spine_tui.ledger.envelope import Entry, LedgerError, Node, Relation
from spine_tui.ledger.store import Ledger
from spine_tui.recall.memory import Filters, text_repr
from spine_tui.service.search import Search, search_ledger_file
from spine_tui.settings.resolve import load_settings
from spine_tui.workspace.project import Project
from tests.recall.test_index import AWKWARD


def node(key, summary, type="DecisionTrace", **fields):
    at = "2026-03-01T00:00:00Z"
    fields = {"project_id": "shop", "created_at": at, "updated_at": at, **fields}
    return Node(id=f"node:n:{key}", type=type, summary=summary, **fields)


async def append(path, *entries):
    async with Ledger.open(path) as ledger:
        for entry in entries:
            await ledger.append(*entry) if isinstance(entry, tuple) else await ledger.append(entry)


def keys(found):
    return [hit.node.id.removeprefix("node:n:") for hit in found]


@pytest.fixture(params=["in a project", "on its own"])
def opened(request, tmp_path):
    if request.param == "on its own":
        path = tmp_path / "case.spine.sqlite"
        return path, partial(search_ledger_file, path)
    (tmp_path / "work").mkdir()
    project = Project(tmp_path / "work")
    project.prepare()
    return project.ledger_path, Search(project, load_settings(project)).ledger


async def test_superseded_nodes_leave_search_but_stay_as_history_and_neighbours(opened):
    path, search = opened
    await append(path, node("old", "Cache in Redis"), node("other", "Use tabs"))
    assert keys(await search("caching")) == ["old"]
    new = node("new", "Changed", payload={"decision": "cache in SQLite"}, confidence=0.85)
    await append(path, (new, [(Relation.SUPERSEDES, "node:n:old")]))
    [hit] = await search("caching")
    assert (hit.node, hit.band) == (new, "high")
    [near] = hit.neighbours
    assert (near.relation, near.outgoing, near.node.id) == ("SUPERSEDES", True, "node:n:old")
    history = await search("caching", Filters(history=True))
    assert sorted((hit.node.summary, hit.current) for hit in history) == [
        ("Cache in Redis", False),
        ("Changed", True),
    ]


async def test_filters_come_before_the_cut_and_the_newest_wins_a_tie(opened):
    path, search = opened
    rare = node("rare", "coupon, among many other words", "Fact", status="hypothesis")
    crowd = [node(n, "coupon", payload={"work_id": "w"}) for n in range(12)]
    await append(path, rare, *crowd)
    assert keys(await search("coupon")) == ["11", "10", "9", "8", "7"]
    for filters in Filters(["Fact"]), Filters(statuses=["Hypothesis"]), Filters(not_work="w"):
        assert keys(await search("coupon", filters)) == ["rare"]
    assert await search("coupon", Filters(project_id="elsewhere")) == []
    assert keys(await search("", k=2)) == ["11", "10"]
    for query in filter(str.strip, AWKWARD):
        assert await search(query) == []


async def test_a_swapped_ledger_is_read_afresh(opened, tmp_path):
    path, search = opened
    await append(path, node("a", "apples"))
    assert keys(await search("apples")) == ["a"]
    await append(tmp_path / "second.sqlite", node("b", "pears"), node("c", "plums"))
    shutil.copy(tmp_path / "second.sqlite", path)
    shutil.copy(tmp_path / "second.sqlite.head", f"{path}.head")
    assert keys(await search("apples pears")) == ["b"]
    path.write_text("not a ledger")
    with pytest.raises(LedgerError, match="not a spine-tui ledger"):
        await search("pears")


async def test_a_lone_ledger_gets_no_files_beside_it(tmp_path):
    await append(path := tmp_path / "case.spine.sqlite", node("a", "apples"))
    before = set(tmp_path.iterdir())
    assert keys(await search_ledger_file(path, "apples")) == ["a"]
    assert set(tmp_path.iterdir()) == before


async def test_rare_words_and_short_nodes_rank_first_however_old(opened):
    path, search = opened
    wanted = [node("rare", "parseCoupon overflows"), node("short", "The total")]
    crowd = [node(n, f"The total of order {n} is wrong") for n in range(700)]
    async with Ledger.open(path) as ledger:
        await ledger.append_all([Entry(each) for each in (*wanted, *crowd)])
    assert keys(await search("totals with coupons", k=3)) == ["rare", "short", "699"]


def test_text_repr():
    payload = {"detail": "d" * 2000, "decision": "yes", "other": "no"}
    text = text_repr(node("a", "Sum", payload=payload))
    assert text.startswith("DecisionTrace | Sum | yes | ddd")
    assert len(text) == 1200

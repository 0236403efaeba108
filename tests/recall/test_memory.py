import shutil
from contextlib import closing

import pytest

from spine_tui.ledger.envelope import Node, Relation
from spine_tui.ledger.store import Ledger
from spine_tui.recall.memory import Filters, Memory, text_repr
from spine_tui.recall.options import RecallError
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
    (tmp_path / "work").mkdir()
    project = Project(tmp_path / "work")
    project.prepare()
    within = request.param == "in a project"
    path = project.ledger_path if within else tmp_path / "case.spine.sqlite"
    with closing(Memory(path, project if within else None)) as memory:
        yield path, memory


async def test_superseded_nodes_leave_search_but_stay_as_history_and_neighbours(opened):
    path, memory = opened
    await append(path, node("old", "Cache in Redis"), node("other", "Use tabs"))
    assert keys(memory.search("caching")) == ["old"]
    new = node("new", "Changed", payload={"decision": "cache in SQLite"}, confidence=0.85)
    await append(path, (new, [(Relation.SUPERSEDES, "node:n:old")]))
    [hit] = memory.search("caching")
    assert (hit.node, hit.band) == (new, "high")
    [near] = hit.neighbours
    assert (near.relation, near.outgoing, near.node.id) == ("SUPERSEDES", True, "node:n:old")
    history = memory.search("caching", Filters(history=True))
    assert sorted((hit.node.summary, hit.current) for hit in history) == [
        ("Cache in Redis", False),
        ("Changed", True),
    ]


async def test_filters_come_before_the_cut_and_the_newest_wins_a_tie(opened):
    path, memory = opened
    rare = node("rare", "coupon, among many other words", "Fact", status="hypothesis")
    crowd = [node(n, "coupon", payload={"work_id": "w"}) for n in range(12)]
    await append(path, rare, *crowd)
    assert keys(memory.search("coupon")) == ["11", "10", "9", "8", "7"]
    for filters in Filters(["fact"]), Filters(statuses=["Hypothesis"]), Filters(not_work="w"):
        assert keys(memory.search("coupon", filters)) == ["rare"]
    assert memory.search("coupon", Filters(project_id="elsewhere")) == []
    assert keys(memory.search("", k=2)) == ["11", "10"]
    for query in filter(str.strip, AWKWARD):
        assert memory.search(query) == []


async def test_a_swapped_ledger_is_read_afresh(opened, tmp_path):
    path, memory = opened
    await append(path, node("a", "apples"))
    assert keys(memory.search("apples")) == ["a"]
    await append(tmp_path / "second.sqlite", node("b", "pears"), node("c", "plums"))
    shutil.copy(tmp_path / "second.sqlite", path)
    assert keys(memory.search("apples pears")) == ["b"]
    path.write_text("not a ledger")
    with pytest.raises(RecallError, match="not a spine-tui ledger"):
        memory.search("pears")


async def test_a_lone_ledger_gets_no_files_beside_it(tmp_path):
    await append(path := tmp_path / "case.spine.sqlite", node("a", "apples"))
    before = set(tmp_path.iterdir())
    with closing(Memory(path)) as memory:
        assert keys(memory.search("apples")) == ["a"]
    assert set(tmp_path.iterdir()) == before


def test_text_repr():
    payload = {"detail": "d" * 2000, "decision": "yes", "other": "no"}
    text = text_repr(node("a", "Sum", payload=payload))
    assert text.startswith("DecisionTrace | Sum | yes | ddd")
    assert len(text) == 1200

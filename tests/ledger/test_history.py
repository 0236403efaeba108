import random

import pytest

from spine_tui.errors import SpineError
from spine_tui.events import cases
from spine_tui.events import recorded as ev
from spine_tui.events.log import Journal
from spine_tui.events.work import Work
from spine_tui.policy.effects import Disposition
from spine_tui.service.cases.casebooks import open_casebook, save
from spine_tui.service.history.blame import _line_before
from spine_tui.service.history.history import History
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.workspace.diff import unified_diff
from tests.ledger.support import AFTER, BEFORE, receipt, record_task


@pytest.fixture
def history(log, project):
    return History(log, project)


async def notes(log, *texts):
    journal = log.new()
    return [await journal.record(ev.Noted(text=text)) for text in texts]


@pytest.mark.parametrize("text", ["", "no", "note"])
@pytest.mark.parametrize("size", [1, 4, 5, 12, 13])
async def test_pages_cover_each_event_once_while_more_arrive(log, history, size, text):
    written = await notes(log, *map(str, range(12)))
    page = await history.page(size=size, text=text)
    seen = list(page.items)
    while page.older:
        await notes(log, "meanwhile")
        page = await history.page(size=size, text=text, before=page.older)
        assert page.items
        seen += page.items
    assert seen == written[::-1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("COUPON", [0, 1]),
        ("coupon cap", [0]),
        ("oupo", [0, 1]),
        ("STRASSE größe", [2]),
        ("打印", [3]),
        ("打印机卡", [3]),
        ('"100%" a_b', [4]),
        ("%", [4]),
        ("NOT (x*", [4]),
        ("abcd", []),
        ("work_id", []),
        ("\0\udcff?zz", []),
    ],
)
async def test_a_text_filter_is_plain_words(log, history, text, expected):
    written = await notes(
        log,
        "Cap the coupon",
        "coupons",
        "Straße GRÖSSE",
        "打印机卡纸",
        '"100%" a_b NOT (x* abc bcd',
    )
    for work_id in (None, written[0].work_id):
        page = await history.page(text=text, work_id=work_id)
        assert sorted(written.index(event) for event in page.items) == expected


async def test_filters_combine(log, history):
    first, _ = [(await record_task(log)).work.id for _ in range(2)]
    assert len((await history.page(types=["review_action", "GATE"])).items) == 8
    assert len((await history.page(types=["receipt"], text="pytest")).items) == 2
    [gate] = (await history.page(types=["Gate"], text="keep", work_id=first[:6])).items
    assert (gate.work_id, gate.kind) == (first, "keep")
    with pytest.raises(SpineError, match="The types are"):
        await history.page(types=["Gates"])


async def test_receipts_come_with_their_outcomes(log, history):
    journal = await record_task(log)
    await journal.record(receipt("rm -rf x", disposition=Disposition.DENY))
    denied, ran = (await history.receipts(size=2)).items
    assert (denied.written.subject, denied.outcome) == ("rm -rf x", None)
    assert ran.outcome.receipt_id == ran.written.id


async def test_work_opens_by_a_prefix_that_fits_one(log):
    for work_id in ("abc1", "abc12", "abd0"):
        await Journal(log, Work(work_id)).record(ev.Noted(text="x"))
    assert [(await log.open(name)).work.id for name in (" ABD", "abc1")] == ["abd0", "abc1"]
    for name, cause in {"abc": "More than one", "": "No work", "%": "No work"}.items():
        with pytest.raises(SpineError, match=cause):
            await log.open(name)


async def test_a_node_is_found_by_any_of_its_names(log, history):
    work = (await record_task(log)).work
    written = (await history.receipts()).items[0].written
    for name in (f"#{written.seq}", str(written.seq), written.id.upper(), written.hash[:12]):
        assert await history.find(name) == written
    assert (await history.find(work.id)).task == "Cap the coupon"
    for name in ("", "#999", "9" * 40, "node:x:y"):
        with pytest.raises(SpineError, match="Nothing in the ledger"):
            await history.find(name)


async def test_details_hold_every_field_and_edge(log, history):
    await record_task(log)
    outcome = (await history.receipts()).items[0].outcome
    text = await history.details(outcome.id)
    assert text.count("collected 3 items é") == 500
    assert "derived from #" in text
    assert "led to #" in await history.details(outcome.receipt_id)


@pytest.fixture
async def changed(log, project):
    project.snapshots.save(BEFORE)
    project.snapshots.save(AFTER)
    (project.root / "cart.py").write_bytes(AFTER)
    return (await record_task(log)).work


@pytest.fixture
async def tasks(project):
    async with Session.open(Options(), lambda _: None) as session:
        yield Tasks(session)


async def test_why_leads_from_a_line_to_task_evidence_and_approval(history, changed):
    why = await history.why("cart.py:2")
    assert why.task.task == "Cap the coupon"
    assert [item.answer.event for item in why.evidence] == ["candidate_judged", "check_ran"]
    assert [item.question for item in why.approvals] == ["Run pytest?", "Keep it?"]
    assert {link.event.event for link in why.links} == {"receipt_written", "candidate_judged"}
    assert why.outcome.status == "completed"
    assert why.text.startswith("cart.py:2  return max(0, price - coupon)")
    with pytest.raises(SpineError, match="No recorded work wrote line 1"):
        await history.why("cart.py:1")
    with pytest.raises(SpineError, match="has 2 lines"):
        await history.why("cart.py:3")


async def test_why_takes_a_place_as_tools_print_it(history, changed, project, monkeypatch):
    (project.root / "sub").mkdir()
    monkeypatch.chdir(project.root / "sub")
    for place in ("cart.py", "../cart.py:2:5:", f"{project.root}/cart.py#L2", " ./cart.py:2 "):
        assert (await history.why(place)).task.work_id == changed.id


async def test_why_follows_a_line_through_later_edits(history, changed, project, tasks):
    cart = project.root / "cart.py"
    cart.write_bytes(b"# mine\n" + AFTER)
    await tasks.patch(cart, "def total(price, coupon):", "RATE = 2\ndef total(price, coupon):")
    assert (await history.why("cart.py:4")).task.work_id == changed.id
    patched = await history.why("cart.py:2")
    assert (patched.task.work_type, patched.doubt) == ("patch", "")
    assert "No one was asked" in patched.text
    with pytest.raises(SpineError, match="No recorded work wrote"):
        await history.why("cart.py:1")
    await tasks.undo(None)
    cart.write_bytes(cart.read_bytes().replace(b"\n", b"\r\n"))
    assert (await history.why("cart.py:3")).task.work_id == changed.id


async def test_why_credits_neither_a_hand_edit_nor_undone_work(history, changed, project, tasks):
    cart = project.root / "cart.py"
    cart.write_bytes(AFTER.replace(b"max(0", b"max(1"))
    with pytest.raises(SpineError, match="No recorded work wrote"):
        await history.why("cart.py:2")
    await tasks.undo(None, force=True)
    with pytest.raises(SpineError, match="No recorded change"):
        await history.why("cart.py:2")


async def test_why_says_when_its_copies_are_gone(history, changed, project):
    project.snapshots.prune(0, needed=())
    assert "No copy" in (await history.why("cart.py:1")).doubt


async def test_why_works_in_a_casebook_with_no_project(log, changed):
    async with open_casebook(await save(log, changed.id)) as casebook:
        assert len((await casebook.history.why("cart.py:2")).approvals) == 2
        with pytest.raises(SpineError, match="No recorded work wrote"):
            await casebook.history.why("cart.py:1")


@pytest.mark.parametrize("path", ["a.py", "a b.py", 'a"b.py'])
def test_a_diff_alone_maps_each_line_back(path):
    chance = random.Random(path)
    for _ in range(30):
        old = [f"++ {n}" for n in range(40)]
        new = [line for line in old if chance.random() > 0.1]
        for n in range(3):
            new.insert(chance.randrange(len(new)), f"++ b/other{n}")
        diff = unified_diff("other", b"x\n", b"y\nz\n") + unified_diff(
            path, "\n".join([*old, "end"]).encode(), "\n".join([*new, "END"]).encode()
        )
        expected = [old.index(line) + 1 if line in old else None for line in [*new, "END"]]
        assert [_line_before(diff, path, n + 1) for n in range(len(expected))] == expected


async def test_why_a_case_closed_cites_the_corrected_answer(log, history):
    record = log.new().record
    await record(cases.CaseOpened(symptom="The printer drops off"))
    asked = await record(cases.QuestionAsked(question=1, kind="closed", text="Only at night?"))
    wrong = await record(cases.QuestionAnswered(question=1, text="no", asked_id=asked.id))
    right = await record(
        cases.QuestionAnswered(question=1, text="yes", asked_id=asked.id, supersedes=wrong.id)
    )
    closed = await record(cases.CaseClosed(status="confirmed", reason="a timer plug"))
    why = await history.why(f"#{closed.seq}")
    assert [(item.question, item.answer) for item in why.evidence] == [("Only at night?", right)]
    assert (await history.why(wrong.id)).superseded_by == right

"""Whole cases, through the service and the command line."""

import json

import pytest

from spine_tui.errors import SpineError
from spine_tui.ledger.envelope import Relation
from spine_tui.service.cases.cases import Cases
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from tests.cli.driver import run, spine
from tests.diagnosis.adviser import CAUSES, PROBLEM, advise, reply_to
from tests.projects import FIX, PYTHON, WRONG


@pytest.fixture
def folder(tmp_path, monkeypatch, model):
    (tmp_path / "folder").mkdir()
    monkeypatch.chdir(tmp_path / "folder")
    model.say(advise)
    return tmp_path / "folder"


@pytest.fixture
def opened(folder):
    return Session.open(Options(), lambda event: None)


async def converse(cases, view, reply):
    asked = []
    while view.waiting:
        asked.append(view.question)
        view = await cases.answer(view.case_id, reply(view.question))
    return view, asked


async def test_a_case_ends_with_a_confirmed_fix_and_leaves_no_file_in_the_folder(opened, folder):
    async with opened as session:
        cases = Cases(session)
        first = await cases.open(PROBLEM)
        assert sorted(cause.text for cause in first.causes) == sorted(CAUSES)
        view, asked = await converse(cases, first, reply_to)
    assert (view.status, view.causes[0].text) == ("confirmed", "Damp paper")
    assert "Did that fix it?" in asked[-1]
    assert len(set(asked)) == len(asked)
    assert not [*folder.iterdir()]


async def test_with_no_answers_it_says_unresolved_rather_than_guess(opened):
    async with opened as session:
        cases = Cases(session)
        view, asked = await converse(cases, await cases.open(PROBLEM), lambda _: "I don't know")
    assert view.status == "unresolved"
    assert len(asked) <= 12
    assert not any("Did that fix it?" in question for question in asked)


async def test_a_fix_that_fails_rules_its_cause_out(opened):
    async with opened as session:
        cases = Cases(session)
        view, _ = await converse(
            cases, await cases.open(PROBLEM), lambda q: "no" if "fix it" in q else reply_to(q)
        )
    assert view.status == "unresolved"
    assert {cause.text: cause.state for cause in view.causes}["Damp paper"] == "ruled_out"


async def test_each_correction_takes_effect_and_supersedes(opened):
    async with opened as session:
        cases = Cases(session)
        view = await cases.open(PROBLEM)
        case, number = view.case_id, int(view.question_id[1:])
        await cases.answer(case, "yes")
        await cases.correct_answer(case, number, "no")
        await cases.correct_cell(case, 3, number, "contradicts")
        await cases.correct_cell(case, 3, number, "supports")
        await cases.add_cause(case, "A paper clip inside")
        view = await cases.rule_out(case, 1, "They are new.")
        with pytest.raises(SpineError, match="no cause C99"):
            await cases.rule_out(case, 99)
        events = await cases.events(case)
    causes = {cause.id: cause for cause in view.causes}
    assert (causes["C1"].state, causes["C4"].text) == ("ruled_out", "A paper clip inside")
    assert f"Q{number}" in causes["C3"].supported_by
    replaced = {t for event in events for r, t in event.links if r == Relation.SUPERSEDES and t}
    assert {e.event for e in events if e.id in replaced} == {"question_answered", "cell_corrected"}


def test_the_command_saves_a_case_and_another_carries_it_on(folder):
    saved = spine("diagnose", PROBLEM, "--json", "--save", "printer", stdin="I don't know\r\n")
    loaded = spine("diagnose", "--load", "printer", "--json")
    assert (saved.code, loaded.code) == (3, 3)
    before, after = saved.all("case")[-1], loaded.all("case")[-1]
    assert (after["question"], after["causes"]) == (before["question"], before["causes"])
    assert after["case_id"] != before["case_id"]


def test_probes_are_ruled_on_and_never_change_a_file(folder):
    (folder / "report.py").write_text("raise SystemExit('no paper')\n")
    (folder / "notes").write_text("mine")
    result = spine("diagnose", f"`{PYTHON} report.py` fails.", "--json", stdin="no\n" * 20)
    receipts = result.all("receipt_written")
    assert any("report.py" in answer["text"] for answer in result.all("probe_answered"))
    assert {r["effect"] for r in receipts if r["disposition"] == "allow"} == {"read"}
    assert "escalate" in {receipt["disposition"] for receipt in receipts}
    assert (folder / "notes").read_text() == "mine"


def test_a_task_that_keeps_failing_opens_a_case_whose_cause_returns(shop, model):
    def reply(prompt):
        if "root cause" in prompt:
            return advise(prompt)
        return FIX if "A likely cause" in prompt else WRONG

    model.say(reply)
    result = run()
    assert result.outcome == (0, "completed")
    assert len(result.all("case_escalated")) == 1


def test_the_method_prints_without_a_model():
    printed = json.loads(spine("diagnose", "--prompt", "--json", "It hums.").out)["text"]
    assert "one question at a time" in printed
    assert printed.endswith("It hums.")

"""A case is kept however it ends, and goes on from where it was."""

import asyncio
import os
import signal
import stat
import subprocess
from contextlib import asynccontextmanager

import pytest

from spine_tui.events.cases import QuestionAnswered, QuestionAsked
from spine_tui.service.cases import casebook_folder, casebooks
from spine_tui.service.cases.cases import Cases
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from tests.cli.driver import spine, started
from tests.diagnosis.adviser import PROBLEM, advise, reply_to
from tests.projects import PYTHON
from tests.scripted import Pause

ANSWER = "It began on a Tuesday, after rain."


@pytest.fixture(autouse=True)
def _advised(shop, model):
    model.say(advise)


@asynccontextmanager
async def opened():
    async with Session.open(Options(), lambda event: None) as session:
        yield Cases(session)


def listed():
    return spine("diagnose", "--list", "--json").events


async def answers(name):
    async with casebooks.open_casebook(name) as casebook:
        return [e.text for e in await casebook.events() if isinstance(e, QuestionAnswered)]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
async def test_an_answer_outlasts_a_kill_while_the_model_weighs_it(model, ending):
    pause = Pause("")
    with started("diagnose", PROBLEM, stdin=subprocess.PIPE) as process:
        next(line for line in process.stdout if line.startswith("Q"))
        model.say(pause, advise)
        print(ANSWER, file=process.stdin, flush=True)
        pause.wait()
        process.send_signal(ending)
        process.wait()
    async with opened() as cases:
        [saved] = await cases.listing()
        assert await answers(saved.path) == [ANSWER]
        view = await cases.resume((await cases.bring_back()).case_id)
        while view.waiting:
            view = await cases.answer(view.case_id, reply_to(view.question))
        [after] = await cases.listing()
    assert (after.case_id, after.status, after.path) == (saved.case_id, view.status, saved.path)
    assert (await answers(after.path))[0] == ANSWER


def test_the_command_lists_and_resumes_what_the_end_of_input_left(user_home):
    umask = os.umask(0)
    try:
        first = spine("diagnose", PROBLEM, stdin=f"{ANSWER}\n")
    finally:
        os.umask(umask)
    [saved] = listed()
    assert (first.code, saved["status"]) == (3, "open")
    assert f"--resume {saved['case_id']}" in first.err
    assert {stat.S_IMODE(p.stat().st_mode) for p in (user_home / "data").rglob("*")} == {
        0o700,
        0o600,
    }
    for name in ([], [saved["case_id"]], [saved["name"]]):
        again = spine("diagnose", "--json", "--resume", *name).all("case")[-1]
        assert (again["case_id"], again["question"] in first.out) == (saved["case_id"], True)
    assert listed() == [saved]
    assert "There is no case 'other'" in spine("diagnose", "--resume", "other").err


def test_a_case_is_temporary_only_when_asked(user_home):
    spine("diagnose", PROBLEM, "--temporary", stdin=f"{ANSWER}\n/spine --temporary It hums.\n")
    casebook_folder.configure(auto_save=False)
    assert spine("diagnose", PROBLEM, stdin=f"{ANSWER}\n").code == 3
    assert not (user_home / "data").exists()


def test_cases_in_spine_db_are_listed_and_resumed(tmp_path, monkeypatch):
    monkeypatch.setenv("SPINE_DB", str(tmp_path / "all.spine.sqlite"))
    case = spine("diagnose", PROBLEM, "--json", stdin=f"{ANSWER}\n").all("case")[-1]
    assert [saved["case_id"] for saved in listed()] == [case["case_id"]]
    assert spine("diagnose", "--resume", "--json").all("case") == [case]


async def test_two_programs_take_turns_at_one_case_in_one_file():
    async with opened() as one, opened() as other:
        case_id = (await one.open(PROBLEM)).case_id
        for cases, text in ((other, "I am unsure"), (one, "I forget"), (other, "Who knows")):
            await cases.answer(case_id, text)
        [saved] = await one.listing()
    assert await answers(saved.path) == ["I am unsure", "I forget", "Who knows"]


async def test_a_resumed_probe_asks_afresh_and_only_in_its_own_project(shop, tmp_path, monkeypatch):
    shop.write({"report.py": "print('no paper')"})
    async with opened() as cases:
        view = await cases.open(f"`{PYTHON} report.py` fails.")
        while view.status != "permission":
            view = await cases.answer(view.case_id, "I don't know")
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        async with opened() as cases:
            assert (await cases.resume(view.case_id)).status == "asking"
    async with opened() as cases:
        assert await cases.resume(view.case_id) == view
        await cases.answer(view.case_id, "yes")
        events = await cases.events(view.case_id)
    assert any(e.event == "probe_answered" and e.text == "no paper" for e in events)


async def test_a_probe_from_a_file_never_writes(shop):
    async with opened() as cases:
        view = await cases.open("cart.py gives the wrong total.")
        journal = await (await cases.log()).open(view.case_id)
        await journal.record(QuestionAsked(question=99, kind="probe", text="?", command="touch a"))
        await cases.save(view.case_id, "altered")
    arguments = "diagnose", "--resume", "altered", "--json", "--posture", "autonomous"
    result = await asyncio.to_thread(spine, *arguments)
    assert result.all("probe_answered")[0]["text"] == "a probe may only look"
    assert not (shop / "a").exists()

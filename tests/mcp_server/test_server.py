import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from spine_tui.mcp_server.server import open_server
from spine_tui.service.history.knowledge import Knowledge
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from tests.ledger.support import record_task
from tests.scripted import PATIENCE, Pause

PROBLEM = "The office printer drops off the network every morning."
CAUSES = "a loose cable\n2. an old driver\n3. a timer plug\n4. an expired lease"


def reply(prompt):
    if "different possible causes" in prompt:
        return CAUSES
    return json.dumps("yes") if "yes or no" in prompt else "Does it depend on the weather?"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "here"


class Caller:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def in_process():
    async with open_server(Options()) as server, Client(server) as client:
        yield Caller(client)


@asynccontextmanager
async def over_stdio(log, *arguments):
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "spine_tui", "mcp", *arguments], env=dict(os.environ)
    )
    with log.open("a") as errors:
        async with Client(stdio_client(command, errlog=errors), read_timeout_seconds=600) as client:
            yield Caller(client)


@pytest.mark.real_model
async def test_a_real_client_opens_answers_saves_and_loads(tiny_gguf, tmp_path, folder):
    log = tmp_path / "stderr"
    async with over_stdio(log, "--model", str(tiny_gguf)) as call:
        await call("spine_config", folder=str(tmp_path / "books"))
        opened = await call("spine_open", problem=PROBLEM)
        assert len(opened["causes"]) >= 3
        assert (opened["status"], opened["question_id"]) == ("asking", "Q1")
        case_id = opened["case_id"]
        answered = await call("spine_answer", case_id=case_id, answer="We added a timer plug.")
        assert answered["question_id"] == "Q2"
        assert answered["question"] != opened["question"]
        saved = await call("spine_save", case_id=case_id, name="printer")
        assert saved["path"] == str(tmp_path / "books" / "printer.spine.sqlite")
    async with over_stdio(log, "--model", str(tiny_gguf)) as call:
        assert await call("spine_get", case_id=case_id) == answered
        loaded = await call("spine_load", name="printer")
        assert loaded["case_id"] != case_id
        assert loaded == answered | {"case_id": loaded["case_id"]}
        further = await call("spine_answer", case_id=loaded["case_id"], answer="I don't know")
        assert further["question"] != loaded["question"]
    assert "Traceback" not in log.read_text()
    assert not list(folder.iterdir())


async def test_the_tools_keep_the_contract():
    async with in_process() as call:
        tools = {tool.name: tool for tool in (await call.client.list_tools()).tools}
    assert {name: tool.input_schema.get("required", []) for name, tool in tools.items()} == {
        "spine_open": ["problem"],
        "spine_answer": ["case_id", "answer"],
        "spine_get": ["case_id"],
        "spine_save": ["case_id"],
        "spine_list": [],
        "spine_load": ["name"],
        "spine_config": [],
        "recall": ["query"],
        "ledger_search": ["query"],
        "ledger_why": ["subject"],
    }
    for name in ("spine_open", "spine_answer", "spine_get", "spine_load"):
        fields = tools[name].output_schema["properties"].keys()
        assert fields >= {"case_id", "status", "question", "causes"}


async def test_bad_input_is_explained_and_the_server_goes_on(model, tmp_path):
    model.say(reply)
    (tmp_path / "cut.spine.sqlite").write_bytes(b"SQLite format 3\0")
    async with in_process() as call:
        case = await call("spine_open", problem=PROBLEM)
        case_id = case["case_id"]
        for tool, arguments, cause in [
            ("spine_open", {"problem": " "}, "empty"),
            ("spine_answer", {"case_id": case_id, "answer": "x" * 50_000}, "over the limit"),
            ("spine_answer", {"case_id": "nope", "answer": "yes"}, "There is no case"),
            ("spine_save", {"case_id": ""}, "There is no case"),
            ("spine_load", {"name": "absent"}, "There is no casebook"),
            ("spine_load", {"name": str(tmp_path / "cut.spine.sqlite")}, "truncated"),
            ("spine_config", {"folder": str(tmp_path / "cut.spine.sqlite")}, "it is a file"),
            ("ledger_search", {"query": "x", "type": "Thing"}, "The types are"),
            ("ledger_why", {"subject": "a.py:1"}, "No recorded change"),
        ]:
            assert cause in await call.refusal(tool, **arguments)
        assert await call("spine_get", case_id=case_id) == case
        assert await call("spine_answer", case_id=case_id, answer="null") != case


async def test_a_case_outlasts_its_server_unless_it_is_temporary(model):
    model.say(reply)
    async with in_process() as call:
        case_id = (await call("spine_open", problem=PROBLEM))["case_id"]
        answered = await call("spine_answer", case_id=case_id, answer="Nothing that I know of")
        await call("spine_open", problem="It hums.", temporary=True)
    async with in_process() as call:
        listed = await call("spine_list")
        assert listed["cases"] == [{"case_id": case_id, "symptom": PROBLEM}]
        assert await call("spine_get", case_id=case_id) == answered
        further = await call("spine_answer", case_id=case_id, answer="no")
        [saved] = listed["casebooks"]
        copy = await call("spine_load", name=saved["name"])
        assert copy == further | {"case_id": copy["case_id"]}
        assert len((await call("spine_list"))["casebooks"]) == 1
        await call("spine_answer", case_id=copy["case_id"], answer="no")
        assert len((await call("spine_list"))["casebooks"]) == 2


async def test_a_cancelled_call_reported_progress_and_can_be_taken_up(model):
    model.say(pause := Pause(CAUSES), reply)
    progressed = asyncio.Event()

    async def on_progress(*_):
        progressed.set()

    async with in_process() as call:
        opening = asyncio.create_task(
            call.client.call_tool("spine_open", {"problem": PROBLEM}, progress_callback=on_progress)
        )
        await asyncio.to_thread(pause.wait)
        await asyncio.wait_for(progressed.wait(), PATIENCE)
        opening.cancel()
        await asyncio.wait([opening])
        [held] = (await call("spine_list"))["cases"]
        assert (await call("spine_get", case_id=held["case_id"]))["status"] == "paused"
        resumed = await call("spine_answer", case_id=held["case_id"], answer="go on")
        assert resumed["question"]
        assert "unused" in resumed["notes"][0]


@pytest.mark.parametrize("answer", ["yes", "KeyError: 'price'"])
async def test_a_client_cannot_grant_a_command(model, folder, answer):
    model.say(reply)
    (folder / ".git").mkdir()
    (folder / "job.py").write_text("open('ran', 'w')")
    async with in_process() as call:
        case = await call("spine_open", problem="The script fails when I run `python3 job.py`.")
        while "Run this" not in case["question"]:
            case = await call("spine_answer", case_id=case["case_id"], answer="I don't know")
        assert (case["status"], "python3 job.py" in case["question"]) == ("asking", True)
        await call("spine_answer", case_id=case["case_id"], answer=answer)
        book = (await call("spine_save", case_id=case["case_id"]))["path"]
    assert not (folder / "ran").exists()
    assert f'"text":"{answer}"'.encode() in Path(book).read_bytes()


async def test_code_and_ledger_are_searched(shop):
    async with Session.open(Options(), lambda _: None) as session:
        log = await session.log()
        work = (await record_task(log)).work
        await Knowledge(log).remember("Prices are in cents.", [work.id])
    (shop.root / "tax.py").write_text("def add_sales_tax(price):\n    return price * 1.2\n")
    async with in_process() as call:
        best = (await call("recall", query="sales tax", k=3))["hits"][0]
        assert (best["path"], best["symbol"], best["line"]) == ("tax.py", "add_sales_tax", 1)
        [hit] = (await call("ledger_search", query="prices", type="fact"))["hits"]
        assert hit["neighbours"][0]["summary"] == "Cap the coupon"
        assert "Keep it? → approve" in (await call("ledger_why", subject=hit["id"]))["result"]

import hashlib
import json
import subprocess
import sys

import pytest

from spine_tui.events import recorded as ev
from spine_tui.service.cases.casebooks import save
from spine_tui.service.history.knowledge import Knowledge
from tests.ledger.support import AFTER, BEFORE, LONG_OUTPUT, command, objects, record_task

READS = [
    ("verify",),
    ("list",),
    ("show", "1"),
    ("why", "cart.py:2"),
    ("export",),
    ("search", "coupon", "--file"),
]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        *((words.split(), 0) for words in ("verify", "list", "export", "facts", "search x")),
        *((words.split(), 1) for words in ("show 1", "why a.py:1", "retire 1", "promote 1")),
        (["remember", " "], 1),
        (["verify", "absent.spine.sqlite"], 1),
    ],
)
async def test_nothing_is_created_where_there_is_no_ledger(project, capsys, arguments, expected):
    assert (await command(capsys, *arguments))[0] == expected
    assert [path.name for path in project.root.parent.rglob("*")] == ["shop", ".git"]


@pytest.mark.parametrize("arguments", READS)
async def test_a_casebook_is_read_with_no_project(log, capsys, monkeypatch, arguments):
    book = await save(log, (await record_task(log)).work.id)
    monkeypatch.chdir(book.parent)
    code, output = await command(capsys, *arguments, book.name, "--json")
    assert code == 0
    assert objects(output)
    assert arguments == ("verify",) or "Cap the coupon" in output
    assert list(book.parent.iterdir()) == [book]


async def test_no_escape_sequence_reaches_the_terminal(log, project, capsys):
    evil = "coupon \x1b]0;title\x07 \x9b2J \u202e"
    await record_task(log, evil)
    await Knowledge(log).remember(evil)
    project.snapshots.save(BEFORE)
    (project.root / "cart.py").write_bytes(AFTER)
    for arguments in (*READS[1:5], ("search", "coupon"), ("facts",)):
        code, output = await command(capsys, *arguments)
        assert code == 0
        assert "title" in output
        assert not set(output) & set("\x1b\x07\x9b\u202e")


def test_ledger_commands_never_import_textual(project):
    script = (
        "import sys; from spine_tui.cli.main import run\n"
        "assert run(['ledger', 'list']) == 0 and 'textual' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


async def test_list_pages_and_filters(log, capsys):
    await record_task(log)
    everything = objects((await command(capsys, "list", "--json"))[1])
    assert [row["event"] for row in everything] == [e.event for e in await log.events()][::-1]
    _, output = await command(capsys, "list", "-n", "2")
    _, rest = await command(capsys, "list", "--json", *output.split()[-2:])
    assert objects(rest) == everything[2:]
    _, output = await command(capsys, "list", "--type", "receipt", "--text", "PYTEST", "--json")
    assert [row["subject"] for row in objects(output)] == ["pytest"]


async def test_an_export_can_be_verified_without_spine_tui(log, capsys):
    await record_task(log)
    rows = objects((await command(capsys, "export", "--artifacts"))[1])
    contents = {row["of"]: row["content"] for row in rows if row["type"] == "Content"}
    chained = [row for row in rows if row["type"] != "Content"]
    assert objects((await command(capsys, "export"))[1]) == chained
    previous = "genesis"
    for row in chained:
        assert row.pop("prev_row_hash") == previous
        digest = row.pop("row_hash")
        body = json.dumps(row, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        previous = "sha256:" + hashlib.sha256(f"{body}\n{previous}".encode()).hexdigest()
        assert digest == previous
    assert previous in (await command(capsys, "verify"))[1]
    assert LONG_OUTPUT in map(json.loads, contents.values())
    for name, content in contents.items():
        assert name.endswith(hashlib.sha256(content.encode()).hexdigest())


async def test_secrets_never_reach_the_file(log):
    log.secrets.add(["hunter2hunter2"])
    token = "ghp_" + "a1" * 18
    await log.new().record(ev.Noted(text=f"hunter2hunter2 {LONG_OUTPUT} {token}"))
    await Knowledge(log).remember(f"The token is {token}")
    stored = log.ledger.path.read_bytes()
    assert b"REDACTED" in stored
    assert b"hunter2" not in stored
    assert token.encode() not in stored


async def test_a_fact_is_remembered_corrected_and_retired(log, capsys):
    async def one(*arguments):
        code, output = await command(capsys, *arguments, "--json")
        assert code == 0, output
        return objects(output)[0]

    async def found(*flags):
        output = (await command(capsys, "search", "prices", "--type", "fact", "--json", *flags))[1]
        return sorted(hit["summary"] for hit in objects(output))

    work = (await record_task(log)).work
    first = await one("remember", "Prices", "are in euros", "--because", work.id)
    assert (await one("remember", "Prices are in euros"))["id"] == first["id"]
    second = await one("correct", first["seq"], "Prices are in cents")
    assert (await one("facts"))["text"] == "Prices are in cents"
    assert await found() == ["Prices are in cents"]
    assert await found("--history") == ["Prices are in cents", "Prices are in euros"]
    why = (await one("why", second["seq"]))["why"]
    assert [link["relation"] for link in why["links"]] == ["SUPERSEDES", "TRACES"]
    assert why["task"]["work_id"] == work.id
    assert "already corrected" in (await command(capsys, "retire", first["seq"]))[1]
    assert "not a fact" in (await command(capsys, "retire", work.id))[1]
    await one("retire", f"#{second['seq']}", "no shop any more")
    assert await command(capsys, "facts", "--json") == (0, "")
    assert (await command(capsys, "verify"))[0] == 0


async def test_a_promoted_decision_is_a_page_that_traces_back(log, project, capsys):
    work = (await record_task(log)).work
    text = "Totals use total_cents ![x](y) <script>\n# ... rest unchanged"
    fact = await Knowledge(log).remember(text, [work.id])
    mine = project.root / "wiki" / "totals.md"
    mine.parent.mkdir()
    mine.write_text("my own page")
    code, output = await command(capsys, "promote", fact.seq, "--title", "../Totals", "--json")
    assert code == 0, output
    [promoted] = objects(output)
    assert (promoted["path"], mine.read_text()) == ("wiki/totals-2.md", "my own page")
    page = (project.root / promoted["path"]).read_text()
    assert r"total_cents !\[x\](y) \<script\>" in page
    assert all(part in page for part in (fact.id, "Cap the coupon", "Keep it? → approve"))
    [edge] = await log.ledger.edges(promoted["id"])
    assert (edge.rel, edge.dst) == ("TRACES", fact.id)
    await Knowledge(log).retire(fact.id)
    assert "no longer holds" in (await command(capsys, "promote", fact.seq))[1]

"""Output and exit codes that scripts rely on."""

import json
import os
import pty

import pytest

from spine_tui.policy.manifest import load_manifest
from tests.cli.driver import (
    UNASKED,
    execute,
    finish,
    resume,
    run,
    run_arguments,
    spawn,
    spine,
    started,
    status,
)
from tests.projects import FIX, FIXED_CART, TASK, UNITTEST


def test_a_real_run_prints_only_json_and_ends_with_the_report(shop, model):
    model.say(FIX)
    result = spawn(*run_arguments("--model", model.spec))
    report = result.report
    assert (result.outcome, report["files_changed"]) == ((0, "completed"), ["cart.py"])
    assert report["tokens"] == result.all("model_replied")[0]["usage"]
    assert report["tokens"].keys() == {"prompt", "cached", "output"}
    assert report["tokens"]["prompt"] > 0 and report["seconds"] > 0
    assert (result.err, shop.read("cart.py")) == ("", FIXED_CART)


def test_a_person_reads_the_diff_the_outcome_and_the_way_back(shop, model):
    model.say(FIX)
    out = spine("run", TASK, *UNASKED, "--check", UNITTEST).out
    for line in ("+    return amount - amount", "changed cart.py (verified)", "spine-tui undo"):
        assert line in out


def test_status_and_list_follow_the_work_from_any_subfolder(shop, model, monkeypatch):
    model.say(FIX)
    first, second = execute("ls").id, run("--type", "reviewed-task").id
    (shop / "deep").mkdir()
    monkeypatch.chdir(shop / "deep")
    listed = [(work["work_id"], work["status"]) for work in spine("list", "--json").events]
    assert listed == [(first, "completed"), (second, "awaiting_approval")]
    assert status(first[:6].upper())["task"] == "ls"
    assert f"spine-tui resume {second} --approve" in spine("status").out
    resume(second, "--approve")
    spine("undo")
    assert "undone" in spine("list").out.splitlines()[-1]


def test_looking_at_a_new_project_writes_nothing(shop):
    assert (spine("status").code, spine("list").code, spine("list", "--json").out) == (1, 0, "")
    assert not (shop / ".spine").exists()


@pytest.mark.parametrize("arguments", [["--help"], ["status"]])
def test_light_commands_import_no_screen_and_no_model(shop, arguments):
    execute("ls")
    result = spawn(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert (result.code, "spine_tui.cli.main" in imported) == (0, True)
    assert not imported & {"textual", "llama_cpp", "onnxruntime", "huggingface_hub"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["run"],
        ["stauts"],
        ["run", "x", "--budget", "0"],
        ["run", "x", "--type", "command"],
        ["resume", "x", "--approve", "--reject"],
    ],
)
def test_misuse_exits_2(shop, arguments):
    result = spine(*arguments)
    assert (result.code, result.out) == (2, "")


@pytest.mark.parametrize(
    ("arguments", "stdin", "task"),
    [
        (["--", "--fix", "it"], b"", "--fix it"),
        (["-"], b"\xef\xbb\xbfFix it.\r\n", "Fix it."),
        (["-"], b"Fix caf\xe9", "Fix caf\ufffd"),
        (["Fix caf\udce9"], b"", "Fix caf?"),
        (["Исправь ошибку"], b"", "Исправь ошибку"),
    ],
    ids=["dashes", "BOM", "Latin-1 on stdin", "Latin-1 argument", "Cyrillic"],
)
def test_a_task_is_taken_as_people_give_it(shop, model, arguments, stdin, task):
    model.say(FIX)
    result = spine("run", "--json", *UNASKED, "--check", UNITTEST, *arguments, stdin=stdin)
    assert (result.outcome, status()["task"]) == ((0, "completed"), task)


def test_output_cannot_drive_the_terminal(shop):
    shop.write({"note": "\x1b]0;owned\x07[/bold]"})
    out = spine("exec", "cat note").out
    assert "\x1b" not in out and "owned" in out and "[/bold]" in out


@pytest.mark.parametrize(("typed", "code"), [("y\n", 0), ("yes and also\n", 1)])
def test_on_a_terminal_the_question_is_put_at_once(shop, typed, code):
    ours, theirs = pty.openpty()
    with started("exec", "touch made", stdin=theirs, stdout=theirs) as process:
        os.write(ours, typed.encode())
        assert finish(process).code == code
    os.close(ours)
    os.close(theirs)
    assert (shop / "made").exists() == (code == 0)


def test_replay_decides_a_receipt_again_and_runs_nothing(shop):
    execute("ls")
    result = execute("touch made")
    resume(result.id, "--approve")
    (shop / "made").unlink()
    digest = result.all("receipt_written")[0]["hash"]
    replayed = spine("policy", "replay", digest[:10], "--json")
    assert (replayed.code, json.loads(replayed.out)["matches"]) == (0, True)
    assert not (shop / "made").exists()
    for unknown in ("0" * 64, "xyz"):
        assert spine("policy", "replay", unknown).code == 1


def test_replay_notices_a_decision_that_the_manifest_no_longer_gives(shop, monkeypatch):
    digest = execute("ls").all("receipt_written")[0]["hash"]
    manifest = shop / "manifest.json"
    tool = {"name": "bash:read", "effects": ["destructive"]}
    manifest.write_text(json.dumps({"tools": {"bash:read": tool}}))
    monkeypatch.setattr(
        "spine_tui.service.history.history.agent_manifest", lambda: load_manifest(manifest)
    )
    replayed = spine("policy", "replay", digest, "--json")
    assert (replayed.code, json.loads(replayed.out)["matches"]) == (1, False)

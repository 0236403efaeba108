"""Webhooks, dead letters and pull requests. GitHub itself is played by local stand-ins."""

import hashlib
import hmac
import json
import os
import subprocess
import sys

import pytest

from spine_tui.server.comments import Command, command_in
from tests.cli.driver import configure, run, spine
from tests.projects import TASK, UNITTEST, Folder, discount
from tests.server.serving import SECRET, refusal, serving

GH = f"""#!{sys.executable}
import json, pathlib, sys
calls = pathlib.Path(__file__).with_name("calls")
made = calls.exists() and '"create"' in calls.read_text()
with calls.open("a") as file:
    print(json.dumps(sys.argv[1:]), file=file)
if made or "create" in sys.argv:
    print("https://github.invalid/shop/pull/7")
"""


def deliver(
    api, text, login="Ada", role="NONE", name="", secret=SECRET, event="issue_comment", raw=None
):
    payload = {
        "action": "created",
        "sender": {"login": login, "type": "User"},
        "comment": {"body": text, "author_association": role},
        "issue": {"number": 1},
    }
    body = raw or json.dumps(payload).encode()
    headers = {
        "Authorization": "",
        "Cookie": "a=b",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": name or hashlib.sha256(body).hexdigest()[:8] + event,
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }
    return api.post("/github/webhook", content=body, headers=headers)


@pytest.mark.parametrize(
    ("comment", "command"),
    [
        ("/spine fix it", Command("run", "fix it")),
        ("Hello\r\n/Spine ASK why\r\nso?", Command("ask", "why\nso?")),
        ("```\ncode\n```\n/spine plan x", Command("plan", "x")),
        ("/spine agent", Command("run", "")),
        ("try /spine fix", None),
        ("/spineless", None),
        ("> /spine fix", None),
        ("    /spine fix", None),
        ("````\n```\n/spine fix\n````", None),
        ("<!--\n/spine fix\n-->", None),
    ],
)
def test_where_a_command_counts(comment, command):
    assert command_in(comment, "/spine") == command


def test_deliveries_are_checked_in_order_and_dead_letters_really_replay(repository):
    with serving() as api:
        assert refusal(deliver(api, "/spine fix")) == (404, "NOT_FOUND")
    configure("github: {allowed_senders: [ada], allowed_associations: [owner], own_login: Spiny}")
    with serving() as api:
        api.post("/agent/pause")
        assert refusal(deliver(api, "/spine fix", secret="wrong")) == (401, "SIGNATURE_INVALID")
        first = deliver(api, "/spine fix $(touch pwned)", name="one").json()
        assert deliver(api, "/spine other", name="one").json()["status"] == "duplicate"
        assert [
            deliver(api, "/spine x", login).json()["status"] for login in ("a[bot]", "spiny")
        ] == ["skipped"] * 2
        assert deliver(api, "Thanks!").json()["status"] == "ignored"
        second = deliver(api, "/spine ask why?", "Grace", "OWNER").json()
        assert refusal(deliver(api, "/spine fix", "Eve")) == (403, "WEBHOOK_SENDER_DENIED")
        assert refusal(deliver(api, "", raw=b"{")) == (400, "INVALID_FIELD")
        assert refusal(deliver(api, "", raw=b"{}")) == (400, "MISSING_FIELD")
        assert refusal(deliver(api, "/spine")) == (400, "MISSING_FIELD")
        assert refusal(deliver(api, "", event="push")) == (400, "UNSUPPORTED_EVENT")
        letters = {letter["reasonCode"]: letter for letter in api.get("/dead-letter").json()}
        assert len(letters) == 6
        assert (
            not {"cookie", "authorization", "x-hub-signature-256"}
            & letters["unknown"]["headers"].keys()
        )

        def replay(code):
            return api.post(f"/dead-letter/{letters[code]['id']}/replay")

        assert refusal(replay("signature_invalid")) == (400, "NOT_REPLAYABLE")
        assert refusal(replay("unknown")) == (403, "WEBHOOK_SENDER_DENIED")
    started = [
        json.loads(line)
        for line in spine("ledger", "export").out.splitlines()
        if "work_started" in line
    ]
    assert second["runId"] in json.dumps(
        started[-1]
    ) and f'"follows": "{first["runId"]}"' in json.dumps(started[-1])
    configure("github: {allowed_senders: [eve]}")
    with serving() as api:
        assert replay("unknown").json()["status"] == "accepted"
        assert len(api.get("/dead-letter").json()) == 5


@pytest.fixture
def gh(repository, tmp_path, monkeypatch):
    folder = Folder(tmp_path / "bin", {"gh": GH})
    (folder / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder.root}:{os.environ['PATH']}")
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote"], check=True)
    repository.git("remote", "add", "origin", str(tmp_path / "remote"))
    return lambda: [json.loads(line) for line in folder.read("calls").splitlines()]


def test_only_the_works_branch_is_pushed_and_its_words_stay_out_of_the_shell(repository, gh):
    task = f"{TASK} $(touch pwned) '\"`id`"
    work = run("--worktree", task=task)
    assert repository.git("ls-remote", "origin") == ""
    done = spine("pr", work.id, "--json")
    result = done.events[-1]
    assert (result["outcome"], result["pr_existing"], len(result["receipts"])) == (
        "success",
        False,
        3,
    )
    assert repository.git("ls-remote", "origin").split() == [
        result["commit_sha"],
        f"refs/heads/{result['branch']}",
    ]
    assert (task in gh()[-1], "--draft" in gh()[-1], (repository / "pwned").exists()) == (
        True,
        True,
        False,
    )
    assert not any(
        "pwned" in receipt["subject"] for receipt in done.events[:-1] if "subject" in receipt
    )
    assert spine("pr", work.id, "--json").events[-1]["pr_existing"]


def test_a_failed_push_still_reports_the_commit(repository):
    result = spine("pr", run("--worktree").id, "--json")
    assert (result.code, result.events[-1]["outcome"], len(result.events[-1]["commit_sha"])) == (
        1,
        "failed",
        40,
    )


def test_work_in_the_checkout_is_never_pushed(repository, gh):
    assert "no finished branch" in spine("pr", run().id).err


def test_a_worker_proposes_only_when_configured_to(repository, gh):
    configure("github: {open_pull_requests: true, base_branch: trunk}")
    spine("queue", "add", TASK)
    assert "pull/7" in spine("worker", "--until-empty", "--check", UNITTEST).err
    assert gh()[-1][-2:] == ["--base", "trunk"]


def test_a_secret_stays_out_of_the_commit_and_the_pull_request(repository, model, gh, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "made-up-words-of-no-shape")
    work = run("--worktree", task=f"{TASK} I use {secret}.")
    assert spine("pr", work.id).code == 0
    said = repository.git("log", "--all") + str(gh())
    said += repository.read(f".spine/artifacts/{work.id}/pr-body")
    assert (said.count("I use [REDACTED"), "made-up" in said) == (3, False)

    model.say(discount(f"return amount * (1 - percent / 4 / len('{secret}'))"))
    leaking = run("--worktree")
    assert "puts one of your secrets into a file" in spine("pr", leaking.id).err
    assert leaking.id not in repository.git("ls-remote", "origin")

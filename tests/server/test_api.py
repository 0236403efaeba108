"""The HTTP API and its feed, on a real server."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from spine_tui.bundled import bundled_path
from tests.cli.driver import spine
from tests.projects import CART, FIX, FIXED_CART, TASK, Folder
from tests.scripted import PATIENCE, Pause
from tests.server.serving import NARROW, TOKEN, refusal, serving

PHASES = ["specify", "plan", "critic_plan", "implement", "verify"]


def until_report(feed, patience=PATIENCE):
    events = [json.loads(feed.recv(patience))]
    while events[-1]["event"] != "report":
        events.append(json.loads(feed.recv(patience)))
    return events


@pytest.mark.real_model
def test_a_real_model_completes_a_posted_task_on_its_branch(reference_gguf, tmp_path):
    shutil.copytree(bundled_path("casebooks", "demo"), tmp_path / "shop")
    shop = Folder(tmp_path / "shop")
    shop.commit()
    before = shop.state()
    with (
        serving("--model", reference_gguf, "--budget", "900", folder=shop.root) as api,
        connect(api.feed, proxy=None) as feed,
    ):
        run_id = api.start(TASK)
        events = until_report(feed, 900)
        run = api.reaches(run_id, "completed")
    assert [event["phase"] for event in events if event["event"] == "phase_finished"] == PHASES
    assert (shop.state(), shop.git("diff", "--name-only", "HEAD", run["branch"])) == (
        before,
        "cart.py\n",
    )


def test_a_run_from_plan_to_follow_up_with_a_feed_that_resumes(repository, model):
    with serving() as api:
        api.send_json("/inject", label="money", content="Prices are in cents.")
        with connect(api.feed, proxy=None) as feed:
            feed.send("not json")
            assert "error" in [json.loads(feed.recv(PATIENCE))["event"]]
            feed.send(json.dumps({"instruction": TASK, "mode": "plan"}))
            last = until_report(feed)[-1]
        run_id = last["work_id"]
        plan = api.reaches(run_id, "awaiting_approval")["plan"]
        plan["feature_slices"][0]["title"] = "Subtract"
        assert api.send_json(f"/runs/{run_id}/confirm", plan=plan).status_code == 200
        run = api.reaches(run_id, "completed")
        assert run["steps"] == [{"index": 0, "description": "Subtract", "status": "implemented"}]
        assert run["verificationResult"]["overall_status"] == "VERIFIED"
        with connect(f"{api.feed}&after={last['id']}", proxy=None) as feed:
            rest = until_report(feed)
        assert [e["phase"] for e in rest if e["event"] == "phase_finished"] == PHASES[2:]
        assert "money: Prices are in cents." in model.prompts[0]

        model.say("# Store\n\nIt sels things.\n")
        second = api.send_json(f"/runs/{run_id}/followup", instruction="Retitle README.md.").json()[
            "runId"
        ]
        api.reaches(second, "needs_review")
        api.post(f"/runs/{second}/confirm")
        branch = api.reaches(second, "approved")["branch"]
        assert (repository.git("show", f"{branch}:cart.py"), repository.read("cart.py")) == (
            FIXED_CART,
            CART,
        )
        assert refusal(api.post(f"/runs/{second}/confirm")) == (409, "CONFLICT")
        assert 'spine_runs_total{status="completed"} 1.0' in api.get("/metrics").text
        assert [run["runId"] for run in api.get("/runs?limit=1&offset=1").json()] == [run_id]
    assert spine("ledger", "verify").code == 0


def test_a_live_run_is_not_deleted_but_can_be_cancelled_and_resumed(repository, model):
    model.say(pause := Pause(FIX), FIX)
    with serving() as api:
        run_id = api.start(TASK)
        pause.wait()
        assert refusal(api.delete(f"/runs/{run_id}")) == (409, "CONFLICT")
        assert api.post("/cancel").json() == {"cancelled": [run_id]}
        api.reaches(run_id, "cancelled")
        api.post(f"/runs/{run_id}/resume")
        api.reaches(run_id, "completed")
        assert api.delete(f"/runs/{run_id}").status_code == 200
        assert refusal(api.get(f"/runs/{run_id}")) == (404, "NOT_FOUND")


def test_each_bad_request_gets_its_error(repository):
    def bearing(token):
        return {"Authorization": f"Bearer {token}"}

    with serving() as api:
        api.post("/agent/pause")
        assert refusal(api.get("/runs", headers=bearing("wrong"))) == (401, "AUTH_FAILED")
        assert refusal(api.get("/runs", headers=bearing(NARROW))) == (401, "AUTH_FAILED")
        assert (
            api.post("/invoke", json={"instruction": TASK}, headers=bearing(NARROW)).status_code
            == 200
        )
        assert api.get("/health", headers={"Authorization": ""}).json()["status"] == "ok"
        with pytest.raises(InvalidStatus):
            connect(api.feed.replace(TOKEN, "wrong"), proxy=None)
        broken = api.post("/run", content="{", headers={"Content-Type": "application/json"})
        assert refusal(broken) == (400, "INVALID_FIELD")
        assert refusal(api.send_json("/run")) == (400, "MISSING_FIELD")
        assert refusal(api.send_json("/run", instruction=" ")) == (400, "INVALID_FIELD")
        assert refusal(api.send_json("/run", instruction="x" * 100_001)) == (400, "INVALID_FIELD")
        assert refusal(api.post("/run", content=iter([b"x" * 600_000] * 2))) == (
            413,
            "INVALID_FIELD",
        )
        assert refusal(api.send_json("/invoke/batch", items=[{"instruction": "x"}] * 21)) == (
            400,
            "BATCH_TOO_LARGE",
        )
        assert refusal(api.get("/nowhere")) == (404, "NOT_FOUND")
        assert (
            "access-control-allow-origin"
            not in api.get("/health", headers={"Origin": "null"}).headers
        )
        replies = [api.send_json("/run", instruction=TASK) for _ in range(31)]
        assert (refusal(replies[-1]), "retry-after" in replies[-1].headers) == (
            (429, "RATE_LIMITED"),
            True,
        )
        accepted = sum(reply.status_code == 200 for reply in replies)
        assert api.get("/status").json()["queue"]["pending"] == accepted + 1


def test_idempotency_keys_outlast_a_restart_and_retries_are_limited(repository):
    def invoke(api, text):
        return api.post("/invoke", json={"instruction": text}, headers={"X-Idempotency-Key": "k"})

    with serving() as api:
        api.post("/agent/pause")
        first = invoke(api, TASK).json()
    with serving() as api:
        again = invoke(api, TASK)
        assert (again.json(), again.headers["X-Idempotency-Replayed"]) == (first, "true")
        assert refusal(invoke(api, "Another.")) == (409, "IDEMPOTENT_REPLAY")
        tried = api.send_json(
            "/invoke/events/retry-batch", eventIds=[first["eventId"], "x"], dryRun=True
        )
        assert [result["status"] for result in tried.json()["results"]] == [
            "would_retry",
            "rejected",
        ]
        retry = api.post(f"/invoke/events/{first['eventId']}/retry").json()
        assert (retry["retryOf"], retry["runId"] != first["runId"]) == (first["eventId"], True)
        assert refusal(api.post(f"/invoke/events/{retry['eventId']}/retry")) == (
            429,
            "RATE_LIMITED",
        )
        assert api.get("/status").json()["queue"]["pending"] == 2


def test_a_checkpoint_is_rolled_back_and_that_can_be_undone(repository):
    with serving() as api:
        made = api.post("/checkpoints").json()["checkpointId"]
        repository.write({"cart.py": "mine", "README.md": "mine", "new.txt": "new"})
        dry = api.send_json("/checkpoints/rollback", checkpointId=made, dryRun=True)
        assert (dry.json()["files"], repository.read("cart.py")) == (
            ["README.md", "cart.py"],
            "mine",
        )
        api.send_json("/checkpoints/rollback", checkpointId=made, filePaths=["cart.py"])
    assert [repository.read(name) for name in ("cart.py", "README.md")] == [CART, "mine"]
    assert (spine("undo").code, repository.read("cart.py")) == (0, "mine")


def test_a_checkpoint_outlasts_the_pruning_of_saved_copies(repository, monkeypatch):
    monkeypatch.setattr("spine_tui.service.tasks.locks.MAX_STORE_BYTES", 0)
    with serving() as api:
        made = api.post("/checkpoints").json()["checkpointId"]
        repository.write({"cart.py": "mine"})
        spine("exec", "ls")
        api.send_json("/checkpoints/rollback", checkpointId=made)
    assert repository.read("cart.py") == CART


def test_schemathesis_finds_no_server_error(repository, tmp_path):
    # The limiter would answer most of its requests, so this server has none to speak of.
    hook = Folder(tmp_path / "hook", {"sitecustomize.py": UNLIMITED})
    with serving(environment={"PYTHONPATH": f"{hook.root}:{Path(__file__).parents[2]}"}) as api:
        api.post("/agent/pause")
        program = Path(sys.executable).with_name("schemathesis")
        options = "--checks not_a_server_error --max-examples 8 --seed 1 --phases fuzzing"
        command = [program, "run", api.url.replace("/api", "/openapi.json"), *options.split()]
        command += ["-H", f"Authorization: Bearer {TOKEN}", "--exclude-path", "/api/agent/resume"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-3000:]


UNLIMITED = """\
import sys
if "serve" in sys.orig_argv:
    from spine_tui.server import access
    access._PER_MINUTE.update(dict.fromkeys(access._PER_MINUTE, 10**6))
"""


def test_the_server_stops_without_a_traceback(shop, model, capfd):
    shop.commit()
    with serving() as api, connect(api.feed, proxy=None):
        api.process.terminate()
        api.process.wait(PATIENCE)
    assert "Traceback" not in capfd.readouterr().err

"""The queue and its workers, from the command line and the app."""

import shutil

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from bench import worker_soak
from tests.cli.driver import configure, run, spine, started
from tests.llm.stand_in import StandIn
from tests.projects import CART, FIX, FIXED_CART, TASK, UNITTEST, WRONG
from tests.scripted import Pause

WORKER = ("worker", "--until-empty", "--check", UNITTEST)


def add(*words):
    return spine("queue", "add", *words).out.strip()


def statuses():
    return [row["status"] for row in spine("queue", "list", "--json").events]


def test_a_worker_outlives_failures_and_parks_what_needs_a_person(repository, model):
    model.say(lambda prompt: "It adds." if "You explain" in prompt else FIX)
    first = add(TASK)
    add("--plan", TASK), add("--ask", "What does discount do"), add("Do not touch cart.py. Fix it.")
    spine("queue", "cancel", add(TASK))
    assert spine(*WORKER).code == 0
    assert statuses() == ["completed", "awaiting_approval", "answered", "needs_review", "cancelled"]
    assert repository.read("cart.py") == CART
    assert (spine("merge", first).code, repository.read("cart.py")) == (0, FIXED_CART)
    assert (spine("discard", first).code, first in repository.git("branch")) == (0, False)


def test_a_model_that_is_down_fails_the_item_and_not_the_worker(repository, model):
    model.routes.clear()
    add(TASK), add(TASK)
    assert (spine(*WORKER).code, statuses()) == (0, ["failed", "failed"])


def test_an_unproven_or_conflicting_branch_is_not_merged(repository, model):
    proven = run("--worktree").id
    model.say(WRONG)
    unproven = run("--worktree", "--budget", "20").id
    spine("resume", unproven, "--approve")
    assert "No check proved" in spine("merge", unproven).err
    repository.write({"cart.py": CART.replace("/ 100", "/ 101")})
    repository.git("commit", "-qam", "Mine")
    assert ("conflicts" in spine("merge", proven).err, repository.git("status", "--porcelain")) == (
        True,
        "",
    )


def test_the_checkout_stays_free_while_a_worker_works(repository, model):
    model.say(pause := Pause(FIX), FIX)
    add(TASK)
    with started(*WORKER) as worker:
        pause.wait()
        assert run().outcome == (0, "completed")
        pause.release()
        worker.wait(60)
    assert statuses() == ["completed"]


def test_a_queue_that_came_with_a_copy_is_not_run(repository, model, tmp_path, monkeypatch):
    add(TASK)
    shutil.copytree(repository.root, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    assert (spine(*WORKER).code, model.requests) == (0, [])


def test_a_sample_of_the_worker_soak(tmp_path):
    assert (
        worker_soak.soak(
            tmp_path, items=4, workers=2, seconds_between_kills=4, most_kills=2
        ).problems
        == []
    )


def test_spans_go_to_the_named_endpoint_and_carry_no_text(shop, model):
    model.say(FIX)
    with StandIn(raw=True) as collector:
        collector.routes["/v1/traces"] = lambda request: request.begin()
        configure(f"trace_endpoint: {collector.url}")
        run()
        collector.shutdown()
    sent = [ExportTraceServiceRequest.FromString(seen.body) for seen in collector.seen]
    spans = [
        s
        for each in sent
        for r in each.resource_spans
        for scope in r.scope_spans
        for s in scope.spans
    ]
    names = {span.span_id: span.name for span in spans}
    pairs = {(names.get(span.parent_span_id), span.name) for span in spans}
    assert {
        (None, "run"),
        ("run", "phase verify"),
        ("phase implement", "model"),
        ("phase verify", "tool run_checks"),
    } <= pairs
    assert not any(b"cart.py" in seen.body for seen in collector.seen)

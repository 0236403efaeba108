"""One `spine-tui run` on a broken project, with no settings, and what came of it."""

import json
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bench.projects.checkout import Checkout
from bench.projects.project import Bug
from bench.real_bugs.arms import child
from tests.capable import CapableModel, call, edit, results

TASK = "The tests fail. Fix the bug."
_OVERRUN = 300  # seconds past its budget, which waiting for tests need not spend

Event = dict[str, Any]
Patch = Literal["right", "wrong", "model"]


@dataclass(frozen=True)
class Result:
    project: str
    patch: Patch
    status: str
    reason: str
    checks: list[str]
    named: bool  # the failing test is among the baseline's failures
    tried: bool  # the patch reached the checks; a wrong one that did not proves nothing
    green: bool | None  # by the project's own command, once it is `completed`
    strays: list[str]
    coverage: bool
    rank: int | None  # of the broken function among the first suspects
    seconds: float


def run(checkout: Checkout, patch: Patch, model: str | None, budget: float, logs: Path) -> Result:
    project, bug = checkout.project, checkout.project.bug
    log = logs / f"{project.name}-{patch}"
    checkout.reset()
    broken = (checkout.folder / bug.path).read_bytes()
    line = broken.partition(bug.broken.encode())[0].count(b"\n") + 1
    command = [sys.executable, "-P", "-m", "spine_tui", "run", TASK, "--json"]
    command += ["--posture", "autonomous", "--budget", f"{budget:g}"]
    with ExitStack() as stack:
        # None of the user's settings or memories.
        home = stack.enter_context(tempfile.TemporaryDirectory())
        environment = checkout.environment | {"SPINE_LOCAL_SERVERS": ""}
        environment |= {f"XDG_{x.upper()}_HOME": f"{home}/{x}" for x in ("config", "state", "data")}
        if model:
            command += ["--model", model]
        else:
            script = stack.enter_context(CapableModel())
            script.works(lambda body: _next_step(body, bug, line, getattr(bug, patch)))
            environment |= script.environment
        started = time.monotonic()
        with child.started(command, checkout.folder, environment, log) as process:
            child.ended(process, budget + _OVERRUN)
        seconds = time.monotonic() - started

    events = [json.loads(text) for text in log.with_suffix(".out").read_text().split("\n")[:-1]]
    errors = log.with_suffix(".err").read_text().strip()
    crash = {"status": "crashed", "reason": errors.rpartition("\n")[2]}
    report = [crash, *_every(events, "report")][-1]
    strays = checkout.strays()
    green = checkout.run_tests().returncode == 0 if report["status"] == "completed" else None
    checkout.reset()
    checks = _every(events, "check_ran")
    baselines = [check["result"] for check in checks if check["purpose"] == "baseline"]
    failing = [failure["test_id"] for result in baselines for failure in result["failures"]]
    grids = _every(events, "grid_updated")
    return Result(
        project.name,
        patch,
        report["status"],
        report["reason"],
        checks=[*dict.fromkeys(result["command"] for result in baselines)],
        named=any(bug.test in name for name in failing),
        tried=bool(model) or _was_tried(events, getattr(bug, patch)),
        green=green,
        strays=strays,
        coverage=any("ran" in grid["columns"] for grid in grids),
        rank=rank_of(bug, line, grids[0]["rows"] if grids else ()),
        seconds=round(seconds, 1),
    )


def _next_step(body: dict, bug: Bug, line: int, new: str) -> list | str:
    read = call("read_file", file_path=bug.path, start_line=max(1, line - 20), end_line=line + 20)
    steps = [read, edit(bug.path, bug.broken, new), "Done."]
    return steps[min(len(results(body)), len(steps) - 1)]


def _every(events: Sequence[Event], name: str) -> list[Event]:
    return [event for event in events if event["event"] == name]


def _was_tried(events: Sequence[Event], new: str) -> bool:
    judged = _every(events, "candidate_judged")
    return any(new in e["diff"] and e["verdict"] not in ("refused", "unchecked") for e in judged)


def rank_of(bug: Bug, line: int, rows: Sequence[Event]) -> int | None:
    """A suspect counts if it is the function, or lines around the bug; a whole file does not."""
    for rank, target in enumerate((row["target"] for row in rows), 1):
        if not target or target["path"] != bug.path:
            continue
        if symbol := target["symbol"].replace("::", "."):
            if f".{symbol}".endswith(f".{bug.function}"):
                return rank
        elif target["start_line"] <= line <= target["end_line"]:
            return rank
    return None

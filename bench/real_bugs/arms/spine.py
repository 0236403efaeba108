"""spine-tui, through its command line. It is not told where the bug is."""

import json
import os
import re
import sys
from collections.abc import Sequence
from datetime import datetime

from bench.attempts import Event, strategy_of
from bench.real_bugs.arms import child
from bench.real_bugs.tasks import Task
from bench.real_bugs.trial import Outcome, Trial
from bench.real_bugs.truth import rank_of
from spine_tui.events.artifacts import Target
from spine_tui.llm.provider import Usage

OVERRUN = 30  # seconds past its budget, after which it is interrupted


def run(trial: Trial) -> Outcome:
    buggy = (trial.folder / trial.task.path).read_bytes()
    command = [sys.executable, "-P", "-m", "spine_tui", "run", trial.request, "--json"]
    command += ["--model", str(trial.gguf), "--posture", "autonomous"]
    command += ["--budget", f"{trial.limit:g}", "--check", trial.check]
    # None of the user's settings or memories, and no prompt that an earlier trial read.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SPINE_")}
    for kind in ("config", "state", "data"):
        environment[f"XDG_{kind.upper()}_HOME"] = str(trial.home / kind)
    environment["SPINE_PROMPT_CACHE_DIR"] = str(trial.home / "prompts")
    environment["SPINE_LOCAL_SERVERS"] = ""
    with child.started(command, trial.folder, environment, trial.home / "spine") as process:
        child.ended(process, trial.limit + OVERRUN)
    whole_lines = (trial.home / "spine.out").read_text().split("\n")[:-1]
    events = [json.loads(line) for line in whole_lines]
    if not events:
        raise RuntimeError(f"spine-tui did not start:\n{(trial.home / 'spine.err').read_text()}")
    return outcome_of(events, trial.task, buggy)


def outcome_of(events: Sequence[Event], task: Task, buggy: bytes) -> Outcome:
    replies, reports = _every(events, "model_replied"), _every(events, "report")
    status = reports[-1]["status"] if reports else "crashed"
    used = [reports[-1]["tokens"]] if reports else [reply["usage"] for reply in replies]
    rows = [row for grid in _every(events, "grid_updated")[:1] for row in grid["rows"]]
    return Outcome(
        status,
        claimed=status == "completed",
        requests=len(replies),
        tokens=sum(
            (Usage(each["prompt"], each["cached"], each["output"]) for each in used), Usage()
        ),
        loading_seconds=_loading_seconds(events),
        model_seconds=sum(reply["seconds"] for reply in replies),
        command_seconds=_command_seconds(events),
        rank=rank_of((Target(**row["target"]) for row in rows if row["target"]), task, buggy),
        strategy=strategy_of(events),
        doubted=any((report["proof"] or {}).get("side_effect") for report in reports[-1:]),
    )


def _every(events: Sequence[Event], name: str) -> list[Event]:
    return [event for event in events if event["event"] == name]


def _between(first: Event, last: Event) -> float:
    start, end = (datetime.fromisoformat(event["at"]) for event in (first, last))
    return (end - start).total_seconds()


def _loading_seconds(events: Sequence[Event]) -> float:
    """The model loads during the baseline check. The first phase waits for the rest of that."""
    baselines, phases = _every(events, "check_ran"), _every(events, "phase_finished")
    if not baselines or not phases:
        return 0.0
    asked = (e["seconds"] for e in _every(events, "model_replied") if e["seq"] < phases[0]["seq"])
    return max(0.0, _between(baselines[0], phases[0]) - sum(asked))


def _command_seconds(events: Sequence[Event]) -> float:
    began = {
        event["id"]: event
        for event in _every(events, "receipt_written")
        if event["receipt"]["tool"].startswith(("run_checks", "bash"))
    }
    seconds = 0.0
    for end in _every(events, "effect_finished"):
        if end["receipt_id"] in began:
            # A search holds one receipt while the model works too, so it gives its own figure.
            searched = re.match(r"([\d.]+) s in tests", end["output"])
            seconds += float(searched[1]) if searched else _between(began[end["receipt_id"]], end)
    return seconds

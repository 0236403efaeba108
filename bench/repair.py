"""Seeded bugs in real packages: spine-tui, told nothing, against three peers that are told where.

    python -m bench.repair --results FILE [--half reported] [--arms spine-tui aider] [--quick]

A later call with the same FILE goes on where the last one stopped. Use a new FILE for another
limit. All four arms on one half take up to two hours. `--quick` takes every other task, for
tuning. `--half small` and `--half unseen` take the two sets of standalone programs.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import psutil

from bench import repair_peers
from bench.attempts import strategy_of
from bench.plot import plot
from bench.repair_tasks import check_command, lay_out, original_of, passes, tasks_in
from spine_tui.languages.language import is_test_path
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.registry import pull_model
from tests.projects import TASK, Folder


def _between(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def spine_tui(task: dict, folder: Path, gguf: Path, seconds: float) -> dict:
    options = ["--model", gguf, "--posture", "autonomous", "--budget", str(seconds), "--json"]
    command = [sys.executable, "-m", "spine_tui", "run", TASK, *options]
    command += ["--check", check_command(task["package"])]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    events = [json.loads(line) for line in done.stdout.splitlines()]

    def every(name: str) -> list[dict]:
        return [event for event in events if event["event"] == name]

    first_grid = [row["target"] for grid in every("grid_updated")[:1] for row in grid["rows"]]
    places = [(target["path"], target["symbol"]) for target in first_grid]
    bug = task["path"], task["function"]
    began = {
        e["id"]: e["at"] for e in every("receipt_written") if e["receipt"]["tool"] == "run_checks"
    }

    def in_tests(outcome: dict) -> float:
        if searched := re.match(r"([\d.]+) s in tests", outcome["output"]):
            return float(searched[1])
        return _between(began[outcome["receipt_id"]], outcome["at"])

    checks = [outcome for outcome in every("effect_finished") if outcome["receipt_id"] in began]
    return {
        # After the baseline, the first phase waits only for the rest of the model's loading.
        "load_seconds": round(_between(checks[0]["at"], every("phase_finished")[0]["at"]), 1),
        "test_seconds": round(sum(map(in_tests, checks)), 1),
        "status": events[-1]["status"],
        "tokens": events[-1]["tokens"],
        "suspect": places.index(bug) + 1 if bug in places else None,
        "strategy": strategy_of(events),
        "model_seconds": round(sum(event["seconds"] for event in every("model_replied")), 1),
    }


ARMS = {
    "spine-tui": spine_tui,
    "resampled": lambda *given: asyncio.run(repair_peers.prompted(*given)),
    "aider": repair_peers.aider,
}


@contextmanager
def peak_memory():
    """Of this process's descendants together, in MB."""
    peak, ended = [0], threading.Event()

    def watch() -> None:
        while not ended.wait(1):
            with suppress(psutil.Error):
                held = sum(child.memory_info().rss for child in psutil.Process().children(True))
                peak[0] = max(peak[0], held >> 20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        ended.set()
        watcher.join()


def measure(task: dict, arm: str, gguf: Path, limit: float) -> dict:
    with tempfile.TemporaryDirectory(prefix="repair-") as place:
        folder = Path(place)
        lay_out(task, folder)
        Folder(folder).commit()  # with the bug in it, so that git points at nothing
        started = time.monotonic()
        with peak_memory() as peak:
            outcome = ARMS[arm](task, folder, gguf, limit)
        seconds = round(time.monotonic() - started, 1)
        for path in filter(is_test_path, Folder(folder).git("diff", "--name-only").splitlines()):
            Folder(folder).git("checkout", "--", path)  # changing a test fixes nothing
        return {
            "id": task["id"],
            "kind": task["kind"],
            "arm": arm,
            "fixed": passes(task["package"], folder),
            "identical": (folder / task["path"]).read_bytes() == original_of(task),
            "seconds": seconds,
            "peak_mb": peak[0],
            **outcome,
            "patch": Folder(folder).git("diff", "-U0").partition("@@")[2][:600],
        }


def summarise(rows: list[dict]) -> None:
    print("| | Tasks | Fixed | Identical | Seconds | Tokens read | Cached | Written | Peak MB |")
    for arm in dict.fromkeys(row["arm"] for row in rows):
        own = [row for row in rows if row["arm"] == arm]
        tokens = sum((Counter(row["tokens"]) for row in own), Counter())
        totals = [round(sum(row[key] for row in own)) for key in ("fixed", "identical", "seconds")]
        totals += [tokens["prompt"] - tokens["cached"], tokens["cached"], tokens["output"]]
        print("", arm, len(own), *totals, max(row["peak_mb"] for row in own), "", sep=" | ")
    ours = [row for row in rows if row["arm"] == "spine-tui"]
    print("bug among the first 3 suspects:", sum((row["suspect"] or 9) <= 3 for row in ours))
    print("false completed:", sum(r["status"] == "completed" and not r["fixed"] for r in ours))
    parts = ("", "load_", "model_", "test_")
    spent = (round(sum(row[f"{part}seconds"] for row in ours)) for part in parts)
    print("seconds in all, loading the model, in the model and in tests:", *spent)
    print("fixes by strategy:", dict(Counter(row["strategy"] for row in ours if row["fixed"])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--half", choices=["tuning", "reported", "small", "unseen"], default="tuning"
    )
    parser.add_argument("--arms", nargs="+", choices=[*ARMS], default=[*ARMS])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seconds", type=float, default=120.0, help="for each trial")
    parser.add_argument("--model", default=REFERENCE_MODEL)
    parser.add_argument("--results", type=Path, default=Path(os.devnull), metavar="FILE")
    parser.add_argument("--plot", type=Path, metavar="PNG")
    args = parser.parse_args()
    if not 0 < args.seconds < float("inf"):
        parser.error("--seconds must be a positive number")
    gguf = asyncio.run(pull_model(args.model, lambda _: None))
    tasks = tasks_in(args.half)
    if "aider" in args.arms:
        repair_peers.aider_program()
    with args.results.open("a+") as results:
        results.seek(0)
        rows = {(row["id"], row["arm"]): row for row in map(json.loads, results)}
        for task in tasks[:: 1 + args.quick]:
            for arm in (arm for arm in args.arms if (task["id"], arm) not in rows):
                row = measure(task, arm, gguf, args.seconds)
                first = row.pop("bare", None)
                bare = [row | first | {"arm": "bare", "patch": ""}] if first else []
                for each in (*bare, row):
                    rows[task["id"], each["arm"]] = each
                    print(json.dumps(each), file=results, flush=True)
                print(
                    task["id"],
                    arm,
                    "fixed" if row["fixed"] else "not fixed",
                    row["seconds"],
                    flush=True,
                )
    summarise([*rows.values()])
    if args.plot:
        seconds = {arm: [] for _, arm in rows}
        for row in rows.values():
            seconds[row["arm"]] += [row["seconds"]] * row["fixed"]
        plot(seconds, args.seconds, "bugs fixed", args.plot)


if __name__ == "__main__":
    main()

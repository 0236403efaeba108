"""How often a tuning task's report alone becomes a test that upstream's fix passes.

python -m bench.real_bugs.reproducing [TASK ...]
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter

from bench.real_bugs import folders, tasks
from spine_tui.checks.discover import find_check
from spine_tui.checks.run import run_check
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.process.backends import find_confinement
from spine_tui.process.sandbox import Sandbox


def outcome_of(task: tasks.Task) -> tuple[str, str]:
    files = task.files(new_tests=False)
    check = task.check(files)
    command = [sys.executable, "-P", "-m", "spine_tui", "run", task.request(check, new_tests=False)]
    command += ["--json", "--kind", "repair", "--posture", "autonomous", "--check", check]
    command += ["--type", "reviewed_task", "--model", REFERENCE_MODEL]  # it stops at the plan
    with folders.laid_out(task.package, files) as folder, tempfile.TemporaryDirectory() as home:
        env = os.environ | {"XDG_CONFIG_HOME": home, "SPINE_LOCAL_SERVERS": ""}
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        events = [json.loads(line) for line in done.stdout.splitlines()]
        replies = [event for event in events if event["event"] == "model_replied"]
        seconds = f"{sum(reply['seconds'] for reply in replies):.0f} s of the model"
        test = next((event for event in events if event["event"] == "test_written"), None)
        if test is None:
            notes = (event["text"] for event in events if event["event"] == "note")
            return "none", "\n".join([seconds, *notes, *(reply["text"] for reply in replies[1:])])
        subprocess.run(["git", "apply", "-"], cwd=folder, input=test["diff"].encode(), check=True)
        (folder / task.path).write_bytes(task.fixed())
        found, sandbox = find_check(folder, check), Sandbox(find_confinement().backend)
        result = asyncio.run(run_check(found, folder, timeout=60, test_timeout=10, sandbox=sandbox))
    is_right = set(test["must_pass"]) <= set(result.passed_ids)
    return "right" if is_right else "wrong", f"{seconds}\n{test['diff']}"


def main() -> None:
    counts = Counter[str]()
    for task in tasks.split(tasks.load())["tuning"]:
        if task.id in (sys.argv[1:] or [task.id]):
            outcome, detail = outcome_of(task)
            counts[outcome] += 1
            print(f"{task.id}: {outcome}, {detail}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()

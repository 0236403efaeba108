"""Small tasks that need new code: spine-tui against one bare prompt, judged by unseen tests.

    python -m bench.features [--results FILE] [TASK...]

The bare prompt is told which files to change, and gets one reply for each. With --results, a later
call goes on where the last one stopped.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from spine_tui.context.packs import fenced
from spine_tui.context.prompts import code_in
from spine_tui.languages.language import language_of
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.provider import Message, Request
from spine_tui.llm.registry import open_provider
from tests.projects import Folder

TASKS = Path(__file__).with_name("feature_tasks")
SECONDS = 120


def passes(folder: Folder, *command: str) -> bool:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    try:
        done = subprocess.run(
            command, cwd=folder.root, env=environment, capture_output=True, timeout=20
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def judge(case: dict, folder: Folder) -> dict:
    is_node = "package.json" in case["files"]
    suite = ("node", "--test") if is_node else (sys.executable, "-m", "pytest")
    visible = passes(folder, *suite)
    if "hidden_test" in case:
        hidden = passes(
            folder, *(("node", "-e") if is_node else (sys.executable, "-c")), case["hidden_test"]
        )
    else:
        path, right, wrong = case["bug_to_catch"]
        folder.write({path: case["files"][path].replace(right, wrong)})
        hidden = not passes(folder, *suite)
    return {"solved": visible and hidden, "visible_pass": visible}


async def bare(case: dict, folder: Folder, spec: str) -> dict:
    model = open_provider(spec)
    sources = (
        f"{p}:\n{fenced(text.rstrip(), p)}" for p, text in case["files"].items() if language_of(p)
    )
    shown = "\n\n".join(sources)
    try:
        for path in case["files_to_change"]:
            language = language_of(path)
            messages = (
                Message("system", f"You are an expert {language.name} programmer."),
                Message("user", f"{shown}\n\n{case['task']}\nWrite the whole updated {path}."),
            )
            request = Request(messages, 600, prefill=f"```{language.fence}\n", stop=("\n```",))
            reply = await model.generate(request, lambda _: None)
            folder.write({path: code_in(request.prefill + reply.text) + "\n"})
    finally:
        await model.close()
    return {}


def spine_tui(case: dict, folder: Folder, spec: str) -> dict:
    options = ["--model", spec, "--posture", "autonomous", "--budget", str(SECONDS), "--json"]
    command = [sys.executable, "-m", "spine_tui", "run", case["task"], *options]
    done = subprocess.run(command, cwd=folder.root, capture_output=True, text=True)
    report = json.loads(done.stdout.splitlines()[-1])
    return {"status": report["status"], "reason": report["reason"]}


def measure(name: str, spec: str) -> dict:
    case, row = tomllib.loads((TASKS / f"{name}.toml").read_text()), {"task": name}
    for arm, attempt in (("bare", lambda *a: asyncio.run(bare(*a))), ("spine-tui", spine_tui)):
        with tempfile.TemporaryDirectory(prefix="feature-") as place:
            folder, started = Folder(place, case["files"]), time.monotonic()
            outcome = attempt(case, folder, spec)
            row[arm] = (
                outcome | {"seconds": round(time.monotonic() - started, 1)} | judge(case, folder)
            )
    return row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=sorted(path.stem for path in TASKS.iterdir()))
    parser.add_argument("--model", default=REFERENCE_MODEL)
    parser.add_argument("--results", type=Path, default=Path(os.devnull), metavar="FILE")
    args = parser.parse_args()
    with args.results.open("a+") as results:
        results.seek(0)
        rows = {row["task"]: row for row in map(json.loads, results)}
        for name in (name for name in args.tasks if name not in rows):
            rows[name] = measure(name, args.model)
            print(json.dumps(rows[name]), file=results, flush=True)
            print(json.dumps(rows[name]), flush=True)
    for arm in ("bare", "spine-tui"):
        solved, seconds = (
            sum(row[arm][key] for row in rows.values()) for key in ("solved", "seconds")
        )
        print(f"{arm:<10} {solved} of {len(rows)} solved, in {seconds:.0f} s")
    claimed = [
        row["spine-tui"] for row in rows.values() if row["spine-tui"]["status"] == "completed"
    ]
    false = sum(not row["visible_pass"] for row in claimed)
    wrong = sum(not row["solved"] for row in claimed)
    print(f"{len(claimed)} completed: {false} with a visible check failing, {wrong} unsolved")
    return int(bool(false))


if __name__ == "__main__":
    sys.exit(main())

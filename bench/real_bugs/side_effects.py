"""How often a right patch is doubted. A scripted model gives upstream's fix for each tuning task.

python -m bench.real_bugs.side_effects
"""

import json
import os
import subprocess
import sys
import tempfile

from bench.real_bugs import folders, tasks
from tests.capable import CapableModel, edit


def report_on(task: tasks.Task) -> dict:
    files = task.files(new_tests=True)
    check = task.check(files)
    command = [sys.executable, "-P", "-m", "spine_tui", "run", task.request(check, new_tests=True)]
    command += ["--json", "--kind", "repair", "--posture", "autonomous", "--check", check]
    with (
        folders.laid_out(task.package, files) as folder,
        tempfile.TemporaryDirectory() as home,
        CapableModel() as model,
    ):
        model.works(edit(task.path, files[task.path].decode(), task.fixed().decode()), "Done.")
        env = os.environ | model.environment | {"XDG_CONFIG_HOME": home, "SPINE_LOCAL_SERVERS": ""}
        env["SPINE_LANGUAGE_SERVERS"] = "off"
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    completed = doubted = 0
    for task in (half := tasks.split(tasks.load())["tuning"]):
        report = report_on(task)
        doubt = (report.get("proof") or {}).get("side_effect", "")
        print(task.id, report["status"], doubt, flush=True)
        completed, doubted = completed + (report["status"] == "completed"), doubted + bool(doubt)
    print(f"Of {len(half)} right patches, {completed} ended `completed`; {doubted} were doubted.")


if __name__ == "__main__":
    main()

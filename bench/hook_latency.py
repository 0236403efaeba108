"""Times one hook call against Python's own start-up. Exits 1 if it takes over 5 times as long."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 40
LIMIT = 5
PAYLOAD = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git status | head"}})
HOOK = [str(Path(sys.executable).with_name("spine-tui")), "policy", "hook", "--claude-code"]
COMMANDS = {
    "python -c pass": [sys.executable, "-c", "pass"],
    "hook, manifest only": HOOK,
    "hook --inspect": [*HOOK, "--inspect"],
}


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, input=PAYLOAD, text=True, check=True)
    return time.perf_counter() - start


def main() -> int:
    # Taking turns spreads any other load on the machine evenly.
    rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(COMMANDS, medians, strict=True):
        print(f"{name:<20} {median * 1000:6.1f} ms  {median / medians[0]:4.1f}x")
    return int(medians[1] > LIMIT * medians[0])


if __name__ == "__main__":
    sys.exit(main())

"""What a repair costs when the project's tests take five minutes: `python -m bench.slow_suite`.

A scripted model first offers two patches that fail the failing test, then one that passes it but
breaks a slow test, and then the right one. The slow tests sleep, so load hardly changes them.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.capable import CapableModel, edit
from tests.projects import TASK, Folder

SLOW_TESTS = 30
FIXED = "def add(a, b):\n    return a + b\n\n\ndef half(n):\n    return n // 2\n"


def project(seconds: float) -> dict[str, str]:
    return {
        "calc.py": FIXED.replace("a + b", "a - b"),
        "report.py": "import calc\n\n\ndef share(n):\n    return calc.half(n)\n",
        "test_calc.py": "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n",
        "test_report.py": (
            "import time\n\nimport pytest\n\nimport report\n\n\n"
            f"@pytest.mark.parametrize('n', range({SLOW_TESTS}))\ndef test_share(n):\n"
            f"    time.sleep({seconds / SLOW_TESTS})\n"
            f"    assert n < {SLOW_TESTS - 1} or report.share(5) == 2\n"
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300, help="that the suite takes")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as name, CapableModel() as model:
        folder = Folder(Path(name, "project"), project(seconds))
        model.works(
            *(edit("calc.py", "a - b", "a * b"), "Done."),
            *(edit("calc.py", "a * b", "b - a"), "Done."),
            *(edit("calc.py", "b - a", "a + b") + edit("calc.py", "n // 2", "n / 2"), "Done."),
            *(edit("calc.py", "n / 2", "n // 2"), "Done."),
        )
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | model.environment | {"XDG_CONFIG_HOME": name, "PATH": path}
        command = ["spine-tui", "run", TASK, "--posture", "autonomous", "--budget", "120", "--json"]
        started = time.monotonic()
        done = subprocess.run(
            command, cwd=folder.root, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        events = [json.loads(line) for line in done.stdout.splitlines()]
        for event in (event for event in events if event["event"] == "check_ran"):
            result = event["result"]
            counts = f"{len(result['failures'])} failed, {len(result['passed_ids'])} passed"
            print(f"{event['purpose']:<10}{result['seconds']:7.1f} s  {counts}")
        is_right = folder.read("calc.py") == FIXED
        print(f"{events[-1]['status']} in {time.monotonic() - started:.0f} s; right: {is_right}")


if __name__ == "__main__":
    main()

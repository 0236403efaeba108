"""One arm on one task: what the arm is given, what it reports, and the row that comes of it."""

import os
import platform
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.real_bugs import folders, patches, scoring
from bench.real_bugs.results import Key, Row
from bench.real_bugs.tasks import HERE, Task
from bench.repair import peak_memory
from spine_tui.llm.provider import Usage
from spine_tui.process.cores import usable_cores


@dataclass(frozen=True)
class Trial:
    task: Task
    folder: Path
    home: Path  # empty, for the arm's own settings, caches and logs
    request: str
    check: str
    gguf: Path
    limit: float


@dataclass
class Outcome:
    status: str  # in the arm's own words
    claimed: bool = False  # the arm says that it fixed the bug
    requests: int = 0
    tokens: Usage = field(default_factory=Usage)
    loading_seconds: float = 0.0
    model_seconds: float = 0.0
    command_seconds: float = 0.0
    rank: int | None = None  # of the true location, among the arm's suspects
    strategy: str = ""  # that found its patch
    doubted: bool = False  # it warns that its patch changes something else


Arm = Callable[[Trial], Outcome]


def _git(folder: Path, *arguments: str) -> str:
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def conditions() -> Row:
    info = Path("/proc/cpuinfo").read_text()
    cpu = re.search(r"^model name\s*: (.*)", info, re.M)
    return {
        "commit": _git(HERE, "describe", "--always", "--dirty", "--exclude=*"),
        "cpu": f"{cpu[1] if cpu else platform.machine()}, {usable_cores()} cores",
    }


def measure(key: Key, task: Task, arm: Arm, gguf: Path, logs: Path) -> Row:
    new_tests = key.mode == "with-test"
    files, before = task.files(new_tests=new_tests), conditions()
    check = task.check(files)
    with folders.laid_out(task.package, files) as folder:
        # One commit, with the bug in it, so that git points at nothing.
        for step in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Import"]):
            _git(folder, *step)
        request = task.request(check, new_tests=new_tests)
        with folders.arm_home(logs) as home, peak_memory() as peak:
            started = time.monotonic()
            outcome = arm(Trial(task, folder, home, request, check, gguf, key.limit))
            seconds = time.monotonic() - started
        patch = patches.taken_from(folder, task.package, files)
    score = scoring.score(task, patch)
    if score["patch"]:
        saved = patches.saved_at(task.id, score["patch"])
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(patches.diff(patch, files))
    return key._asdict() | score | _costs(outcome, seconds) | {"peak_mb": peak[0]} | before


def _costs(outcome: Outcome, seconds: float) -> Row:
    spent = {
        "loading": outcome.loading_seconds,
        "model": outcome.model_seconds,
        "commands": outcome.command_seconds,
    }
    spent["other"] = max(0, seconds - sum(spent.values()))
    used = outcome.tokens
    return {
        "status": outcome.status,
        "claimed": outcome.claimed,
        "rank": outcome.rank,
        "strategy": outcome.strategy,
        "doubted": outcome.doubted,
        "seconds": round(seconds, 1),
        "time": {name: round(part, 1) for name, part in spent.items()},
        "requests": outcome.requests,
        "tokens": {
            "read": used.prompt - used.cached,
            "cached": used.cached,
            "written": used.output,
        },
    }

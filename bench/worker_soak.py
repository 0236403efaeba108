"""Workers are killed at random while they empty a queue. Each item must finish exactly once.

python -m bench.worker_soak [--items 200] [--workers 4]
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from spine_tui.service.options import Options
from spine_tui.service.queue.queue import Queue
from spine_tui.service.session import Session
from tests.cli.driver import PROGRAM
from tests.projects import FIX, FIXED_CART, SHOP, TASK, Folder
from tests.scripted import ScriptedModel

CHECK = "grep -q 'amount - amount' cart.py"  # quick, since the queue is what is on trial


@dataclass
class Outcome:
    kills: int = 0
    interrupted: int = 0
    problems: list[str] = field(default_factory=list)


async def fill(root: Path, items: int) -> list[str]:
    async with Session.open(Options(folder=root), lambda event: None) as session:
        queue = await Queue.open(session)
        return [await queue.add(f"{TASK} It is in discount.") for _ in range(items)]


def soak(
    folder: Path, items: int, workers: int, seconds_between_kills: float, most_kills: int
) -> Outcome:
    shop, chance, outcome = Folder(folder / "soak", SHOP), random.Random(1), Outcome()
    shop.commit()
    before, ids = shop.state(), asyncio.run(fill(shop.root, items))
    with ScriptedModel() as model:
        model.say(FIX)
        environment = os.environ | model.environment | {"XDG_CONFIG_HOME": str(folder / "config")}

        def spine(*arguments: str, **options: object) -> subprocess.Popen:
            return subprocess.Popen(
                [PROGRAM, *arguments], cwd=shop.root, env=environment, **options
            )

        def start() -> subprocess.Popen:
            return spine(
                "worker",
                "--until-empty",
                "--lease",
                "5",
                "--check",
                CHECK,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

        running = [start() for _ in range(workers)]
        while outcome.kills < most_kills:
            time.sleep(chance.uniform(0, 2 * seconds_between_kills))
            if not (alive := [process for process in running if process.poll() is None]):
                break
            chance.choice(alive).kill()
            outcome.kills += 1
            running.append(start())
        outcome.problems += [f"a worker exited {p.returncode}" for p in running if p.wait() > 0]
        if spine("ledger", "verify", stdout=subprocess.DEVNULL).wait():
            outcome.problems.append("the ledger does not verify")
        exported = spine("ledger", "export", stdout=subprocess.PIPE).communicate()[0]
    events = [json.loads(line).get("payload", {}) for line in exported.splitlines()]
    endings = Counter(
        (e["work_id"], e["status"]) for e in events if e.get("event") == "status_changed"
    )
    outcome.interrupted = sum(n for (_, status), n in endings.items() if status == "stalled")
    for work_id in ids:
        branch = f"spine/patch-{work_id}"
        if endings[work_id, "completed"] != 1:
            said = [e.get("reason") for e in events if e.get("work_id") == work_id][-1:]
            outcome.problems.append(
                f"{work_id} completed {endings[work_id, 'completed']} times: {said}"
            )
        elif (shop.git("rev-list", "--count", branch), shop.git("show", f"{branch}:cart.py")) != (
            "2\n",
            FIXED_CART,
        ):
            outcome.problems.append(f"{branch} is not one commit with the fix")
    outcome.problems += ["the checkout changed"] * (shop.state() != before)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, default=200)
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="worker-soak-") as folder:
        outcome = soak(Path(folder), args.items, args.workers, 3, args.items // 4)
    print(f"{args.items} items, {outcome.kills} kills, {outcome.interrupted} in mid-run")
    print(*outcome.problems or ["Each finished exactly once."], sep="\n")
    return int(bool(outcome.problems))


if __name__ == "__main__":
    sys.exit(main())

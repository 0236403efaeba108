"""Fifty clients for 30 s on loopback while the reference model works, and one that stops reading.

python -m bench.api_load
"""

import asyncio
import os
import shutil
import socket
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
from websockets.sync.client import connect

from spine_tui.bundled import bundled_path
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from tests.projects import TASK, Folder
from tests.server.serving import Api, serving

CLIENTS, SECONDS, PAUSE = 50, 30, 0.5


def health_ms(api: Api, seconds: float) -> float:
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        started = time.perf_counter()
        api.get("/health").raise_for_status()
        times.append(time.perf_counter() - started)
        time.sleep(0.05)
    return 1000 * statistics.median(times)


async def crowd(api: Api) -> tuple[Counter, list[str], float]:
    codes, accepted, end = Counter(), [], time.monotonic() + SECONDS

    async def client(number: int) -> None:
        await asyncio.sleep(2 * PAUSE * number / CLIENTS)
        async with httpx.AsyncClient(
            base_url=api.url, headers=api.headers, trust_env=False, verify=False, timeout=60
        ) as http:
            while time.monotonic() < end:
                reply = await http.post("/run", json={"instruction": TASK})
                accepted.extend([reply.json()["runId"]] if reply.is_success else [])
                await asyncio.sleep(PAUSE)
                codes.update([reply.status_code, (await http.get("/status")).status_code])
                await asyncio.sleep(PAUSE)

    latency, *_ = await asyncio.gather(
        asyncio.to_thread(health_ms, api, SECONDS), *map(client, range(CLIENTS))
    )
    return codes, accepted, latency


def deaf_clients(api: Api, count: int) -> list:
    """Each asks for the whole ledger, with next to no room to take it in."""
    found = []
    for _ in range(count):
        wire = socket.socket()
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        wire.connect(("127.0.0.1", urlsplit(api.url).port))
        found.append(
            connect(
                f"{api.feed}&after=0", sock=wire, max_queue=1, compression=None, close_timeout=0
            )
        )
    return found


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="api-load-") as place:
        os.environ["XDG_CONFIG_HOME"] = f"{place}/config"
        shutil.copytree(bundled_path("casebooks", "demo"), Path(place, "shop"))
        Folder(Path(place, "shop")).commit()
        with serving("--model", REFERENCE_MODEL, folder=Path(place, "shop")) as api:
            memory, idle = psutil.Process(api.process.pid).memory_info, health_ms(api, 3)
            deaf = deaf_clients(api, 5)
            api.reaches(api.start(TASK), "completed", patience=600)
            before, second = memory().rss, api.start(TASK)
            working = health_ms(api, 5)
            api.reaches(second, "completed", patience=600)
            codes, accepted, crowded = asyncio.run(crowd(api))
            lost = sum(api.get(f"/runs/{run_id}").is_error for run_id in accepted)
            done, grown = api.get("/status").json()["queue"]["done"], memory().rss - before
            for client in deaf:
                client.socket.close()
    print(f"replies: {dict(codes)}; accepted {len(accepted)}, lost {lost}")
    print(
        f"health, median ms: idle {idle:.1f}, model running {working:.1f}, and crowd {crowded:.1f}"
    )
    print(f"with 5 clients that never read: {done} runs done, memory grew {grown / 2**20:.1f} MB")
    return int(
        bool(lost or max(codes) >= 500 or 429 not in codes or max(working, crowded) > 5 * idle)
    )


if __name__ == "__main__":
    sys.exit(main())

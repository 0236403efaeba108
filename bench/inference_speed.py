"""Our reading and writing speeds beside llama.cpp's own, on the same file and threads.

    python -m bench.inference_speed [--model SPEC]

It needs `llama-bench` on PATH.
"""

import argparse
import asyncio
import json
import statistics
import subprocess
import time
from pathlib import Path

from bench.repair import peak_memory
from spine_tui.llm.catalog import REFERENCE_MODEL
from spine_tui.llm.native.cores import usable_cores
from spine_tui.llm.provider import Delta, Message, Request
from spine_tui.llm.registry import open_provider, pull_model

ROUNDS, READ, WRITTEN = 3, 256, 48


async def speeds(model, number: int) -> tuple[float, float]:
    """A different first word each time leaves the cache nothing to reuse."""
    text = f"{number}. " + "Tell a long story about the sea. " * (READ // 8 - 2)
    request = Request((Message("system", str(number)), Message("user", text)), WRITTEN)
    started, times = time.perf_counter(), []
    reply = await model.generate(
        request, lambda update: isinstance(update, Delta) and times.append(time.perf_counter())
    )
    read = reply.usage.prompt - reply.usage.cached
    return read / (times[0] - started), (reply.usage.output - 1) / (times[-1] - times[0])


def their_speeds(gguf: Path, read: int) -> tuple[float, float]:
    """They write from the same depth as we do."""
    common = ["llama-bench", "-m", gguf, "-t", str(usable_cores()), "-r", "1", "-o", "json"]
    tests = f"-p {read} -n 0 --no-warmup", f"-p 0 -n {WRITTEN} -d {read}"
    done = (subprocess.run([*common, *t.split()], capture_output=True, check=True) for t in tests)
    return tuple(json.loads(each.stdout)[0]["avg_ts"] for each in done)


async def measure(spec: str) -> None:
    gguf = await pull_model(spec, lambda _: None)
    model, ours, theirs, peaks = open_provider(str(gguf)), [], [], []
    try:
        await model.load(lambda _: None)
        for number in range(ROUNDS):
            with peak_memory() as peak:
                ours.append(await speeds(model, number))
            peaks += peak
            theirs.append(their_speeds(gguf, READ))
    finally:
        await model.close()
    for name, rounds in (("spine-tui", ours), ("llama-bench", theirs)):
        reading, writing = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name:<12} reads {reading:.1f} and writes {writing:.1f} tokens a second")
    print(f"the model's process: {max(peaks)} MB; its file: {gguf.stat().st_size >> 20} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=REFERENCE_MODEL)
    asyncio.run(measure(parser.parse_args().model))

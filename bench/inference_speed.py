"""Our reading and writing speeds beside llama-server's, on the same file, threads and prompts.

    python -m bench.inference_speed [--model SPEC]

The server runs on our own build of llama.cpp, with its default batches and no drafting. It is
built once, which needs cmake. The machine's limits are measured with `machine_limits.c`.
"""

import argparse
import asyncio
import calendar
import inspect
import os
import shlex
import statistics
import subprocess
import tempfile
import textwrap
import time
from collections import Counter
from pathlib import Path

import httpx
from gguf import GGUFReader

from bench.real_bugs.arms.llama_server import serving
from bench.repair import peak_memory
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.provider import Delta, Message, Request
from spine_tui.llm.registry import open_provider, pull_model
from spine_tui.process.cores import usable_cores

EDITS = (
    (shlex.quote, "Raise a TypeError if s is not a string."),
    (statistics.median, "Return None if there is no data."),
    (calendar.Calendar.itermonthdays3, "Skip the days of the month before."),
    (textwrap.indent, "Add a parameter that leaves the first line alone."),
)
PROMPTS = {
    "edits": [
        f"```python\n{textwrap.dedent(inspect.getsource(function))}```\n{change} Write only the "
        "whole function, with that change made."
        for function, change in EDITS
    ],
    "prose": ["Explain what a hash table is, and when a balanced tree is the better choice."],
}
MOST_TOKENS = {"edits": 200, "prose": 100}


async def ours(model, request: Request) -> Counter:
    started, times = time.perf_counter(), []
    reply = await model.generate(
        request, lambda update: isinstance(update, Delta) and times.append(time.perf_counter())
    )
    return Counter(
        read=reply.usage.prompt - reply.usage.cached,
        reading=times[0] - started,
        written=reply.usage.output - 1,
        writing=times[-1] - times[0],
    )


def theirs(url: str, request: Request) -> Counter:
    """By the server's own clock, which leaves out the time of HTTP."""
    messages = [{"role": each.role, "content": each.content} for each in request.messages]
    body = {"messages": messages, "max_tokens": request.max_tokens, "temperature": 0}
    reply = httpx.post(f"{url}/v1/chat/completions", json=body, timeout=600, trust_env=False)
    timings = reply.raise_for_status().json()["timings"]
    return Counter(
        read=timings["prompt_n"],
        reading=timings["prompt_ms"] / 1000,
        written=timings["predicted_n"] - 1,
        writing=timings["predicted_ms"] / 1000,
    )


def limits(gguf: Path, folder: Path) -> tuple[float, float]:
    """The tokens a second that the cores' arithmetic allows, and passes that memory allows."""
    source, program = Path(__file__).with_name("machine_limits.c"), folder / "limits"
    subprocess.run(["cc", "-O2", "-mavx2", "-fopenmp", source, "-o", program], check=True)
    output = subprocess.check_output([program], env={"OMP_NUM_THREADS": str(usable_cores())})
    products, bytes_read = map(float, output.split())
    weights = sum(t.n_elements for t in GGUFReader(gguf).tensors if t.name.startswith("blk."))
    print(f"the machine: {products / 1e9:.0f} G products and {bytes_read / 1e9:.1f} GB a second")
    return products / weights, bytes_read / gguf.stat().st_size


async def measure(spec: str, folder: Path) -> None:
    gguf = await pull_model(spec, lambda _: None)
    model = open_provider(str(gguf))
    totals = {(kind, arm): Counter() for kind in PROMPTS for arm in ("spine-tui", "llama-server")}
    requests = [
        (kind, Request((Message("system", "Be brief."), Message("user", text)), MOST_TOKENS[kind]))
        for kind, texts in PROMPTS.items()
        for text in texts
    ]
    try:
        with peak_memory() as peaks:
            await model.load(lambda _: None)
            await model.generate(Request((Message("user", "Hello. " * 200),), 8), lambda _: None)
        with serving(gguf, folder, batch=None) as url:
            theirs(url, Request((Message("user", "Hello."),), 8))
            for kind, request in requests:
                totals[kind, "spine-tui"] += await ours(model, request)
                totals[kind, "llama-server"] += theirs(url, request)
    finally:
        await model.close()
    for (kind, arm), total in totals.items():
        reading, writing = total["read"] / total["reading"], total["written"] / total["writing"]
        print(
            f"{kind:<6}{arm:<13} reads {total['read']} tokens at {reading:.1f} a second, and "
            f"writes {total['written']} at {writing:.1f}"
        )
    print(f"the model's process: {peaks[0]} MB; its file: {gguf.stat().st_size >> 20} MB")
    print("its limits: {:.0f} tokens read and {:.1f} passes a second".format(*limits(gguf, folder)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=REFERENCE_MODEL)
    os.environ["SPINE_PROMPT_CACHE_MB"] = "0"  # or a second run would read nothing
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(measure(parser.parse_args().model, Path(name)))

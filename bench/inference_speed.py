"""Our reading and writing speeds beside llama.cpp's own, on the same file and threads.

    python -m bench.inference_speed [--model SPEC]

The baseline is a bare decode loop on the same build, with no sampling. conda-forge's `llama-bench`
would flatter us: it writes ten times more slowly.
"""

import argparse
import asyncio
import statistics
import time

from llama_cpp import Llama

from bench.repair import peak_memory
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.provider import Delta, Message, Request
from spine_tui.llm.registry import open_provider, pull_model
from spine_tui.process.cores import usable_cores

ROUNDS, READ, WRITTEN = 7, 256, 48


async def speeds(model, number: int) -> tuple[int, tuple[float, float]]:
    """A different first word each time leaves the cache nothing to reuse."""
    text = f"{number}. " + "Tell a long story about the sea. " * (READ // 8 - 2)
    request = Request((Message("system", str(number)), Message("user", text)), WRITTEN)
    started, times = time.perf_counter(), []
    reply = await model.generate(
        request, lambda update: isinstance(update, Delta) and times.append(time.perf_counter())
    )
    read = reply.usage.prompt - reply.usage.cached
    return read, (read / (times[0] - started), (reply.usage.output - 1) / (times[-1] - times[0]))


def their_speeds(bare: Llama, length: int) -> tuple[float, float]:
    """On as many tokens as we read, since a multiple of sixteen is read faster."""
    bare.reset()
    started = time.perf_counter()
    bare.eval(range(1000, 1000 + length))
    read = time.perf_counter()
    for token in range(2000, 2000 + WRITTEN):
        bare.eval([token])
    return length / (read - started), WRITTEN / (time.perf_counter() - read)


async def measure(spec: str) -> None:
    gguf = await pull_model(spec, lambda _: None)
    model, ours, theirs, peaks = open_provider(str(gguf)), [], [], []
    threads = dict.fromkeys(("n_threads", "n_threads_batch"), usable_cores())
    bare = Llama(str(gguf), flash_attn=True, verbose=False, **threads)
    try:
        await model.load(lambda _: None)
        for number in range(ROUNDS):
            with peak_memory() as peak:
                length, measured = await speeds(model, number)
            ours.append(measured)
            peaks += peak
            theirs.append(their_speeds(bare, length))
    finally:
        await model.close()
    for name, rounds in (("spine-tui", ours), ("llama.cpp", theirs)):
        reading, writing = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name:<12} reads {reading:.1f} and writes {writing:.1f} tokens a second")
    print(f"the model's process: {max(peaks)} MB; its file: {gguf.stat().st_size >> 20} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=REFERENCE_MODEL)
    asyncio.run(measure(parser.parse_args().model))

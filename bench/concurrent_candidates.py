"""Times candidates for one prompt on llama-server, one at a time and several at once.

    python -m bench.concurrent_candidates [--model SPEC] [--widths 0 4]

Each width gets a new server with its default slots, which has answered the prompt once. Samples
rewrite a whole function, and branches finish one line of it.
"""

import argparse
import asyncio
import inspect
import re
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from bench.real_bugs.arms.llama_server import serving
from spine_tui.concurrency import as_finished
from spine_tui.llm.http.branch_decoder import ServedBranchDecoder
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.provider import Message, Request, Tuning, Usage, candidates_at_once
from spine_tui.llm.registry import open_provider, pull_model
from tests.llm.driving import ignore

CODE = re.sub(r'(?s)    """.*"""\n', "", inspect.getsource(statistics.median))
ORDER = f"```python\n{inspect.getsource(statistics.median)}```\nReturn None if there is no data."
REQUEST = Request((Message("user", ORDER),), 80, 0.8, prefill="```python\n", stop=("\n```",))
CANDIDATES = 8


async def samples(model) -> Usage:
    asked = (model.generate(replace(REQUEST, seed=n), ignore) for n in range(1, 1 + CANDIDATES))
    replies = as_finished(asked, candidates_at_once(model))
    return sum([reply.usage async for reply in replies], Usage())


async def branches(model) -> Usage:
    points, totals = [(line.end(), "") for line in re.finditer(r"\n +\w+", CODE)], []
    await ServedBranchDecoder(model).complete(REQUEST, CODE, points[:CANDIDATES], totals.append)
    return totals[-1]


async def measure(spec: str, widths: list[int], folder: Path) -> None:
    gguf = await pull_model(spec, ignore)
    print("| | At once | Seconds | Tokens read | Cached | Written |")
    for candidates in (samples, branches):
        for width in widths:
            with serving(gguf, folder, batch=None, slots=None) as url:
                tuning = Tuning(concurrency=width or None)
                model = open_provider(f"openai:{gguf}", base_url=f"{url}/v1", tuning=tuning)
                await model.generate(replace(REQUEST, max_tokens=8), ignore)
                started = time.monotonic()
                used = await candidates(model)
                seconds = f"{time.monotonic() - started:.0f}"
            row = width or "default", seconds, used.prompt - used.cached, used.cached, used.output
            print("", candidates.__name__, *row, "", sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=REFERENCE_MODEL)
    parser.add_argument("--widths", type=int, nargs="+", default=[0, 4], help="0 is the default")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(measure(args.model, args.widths, Path(name)))

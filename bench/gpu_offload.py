"""Checks that a model gives on the GPU what it gives on the CPU, and times both.

    python -m bench.gpu_offload [MODEL.gguf | --random {2b,tiny,hybrid}]

Next-token distributions are compared by their total variation distance, from 0 to 1. Kernels round
differently, so the yardstick is the distance that a wrong prompt causes.
"""

import argparse
import asyncio
import itertools
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import gguf
import numpy
from numpy.typing import NDArray

from spine_tui.llm.models.convert import quantise
from spine_tui.llm.native import build, recovery
from spine_tui.llm.native.provider import LocalProvider
from spine_tui.llm.provider import DEFAULT_WINDOW, Message, ModelError, Request
from tests.llm.driving import ignore
from tests.llm.native.hybrid import PLAIN, add_tokenizer, write_hybrid

if not build.is_built():
    sys.exit("llama.cpp is not built. Run `spine-tui models build`, with CMAKE_ARGS for your GPU.")

import llama_cpp

from spine_tui.llm.native import engine as native
from spine_tui.llm.native.log import NativeLog
from spine_tui.llm.native.vocabulary import Vocabulary

NO_GPU = (
    "This build of llama.cpp has no GPU support, or finds no GPU. For CUDA, run\n"
    "    CMAKE_ARGS=-DGGML_CUDA=on spine-tui models build --again\n"
    "or pass --without-gpu to compare the CPU's two modes."
)
MODES: tuple[recovery.Mode, ...] = ("fastest", "cpu")
# Layers, width, heads, heads of the cache, feed-forward width, vocabulary. "2b" is Granite 3.3's.
SHAPES = {"2b": (40, 2048, 32, 8, 8192, 49_159), "tiny": (2, 256, 4, 2, 512, 1024)}
PROMPT, ENDING, STEPS, TIMED_STEPS, REPEATS = 600, 16, 4, 32, 3  # the prompt is over one batch
ROUNDING = 0.25  # the share of the yardstick that is put down to rounding
TEXT = Path(statistics.__file__).read_text()

Odds = NDArray[numpy.float32]  # log-probabilities, with a row for each place


@dataclass(frozen=True)
class Findings:
    placement: list[str]
    odds: Odds
    yardstick: float
    distances: dict[str, float]
    speeds: dict[str, float]


def write_transformer(path: Path, shape: Sequence[int]) -> Path:
    layers, width, heads, cache_heads, wide, vocabulary = shape
    draft = path.with_suffix(".f16")
    writer = gguf.GGUFWriter(draft, "llama")
    writer.add_context_length(DEFAULT_WINDOW)
    writer.add_block_count(layers)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(wide)
    writer.add_head_count(heads)
    writer.add_head_count_kv(cache_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_chat_template(PLAIN)
    add_tokenizer(writer, vocabulary)
    chance, cached = numpy.random.default_rng(0), width // heads * cache_heads

    def add(name: str, rows: int, columns: int, gain: float) -> None:
        values = chance.standard_normal((rows, columns), numpy.float32) * (gain / columns**0.5)
        writer.add_tensor(f"{name}.weight", values.astype(numpy.float16))

    add("token_embd", vocabulary, width, width**0.5)
    add("output", vocabulary, width, 2)
    writer.add_tensor("output_norm.weight", numpy.ones(width, numpy.float32))
    for block in (f"blk.{layer}" for layer in range(layers)):
        for part in ("attn", "ffn"):
            writer.add_tensor(f"{block}.{part}_norm.weight", numpy.ones(width, numpy.float32))
        # Sharp attention makes the context matter, and small updates keep rounding from growing.
        add(f"{block}.attn_q", width, width, 2)
        add(f"{block}.attn_k", cached, width, 1)
        add(f"{block}.attn_v", cached, width, 1)
        add(f"{block}.attn_output", width, width, layers**-0.5)
        add(f"{block}.ffn_gate", wide, width, 1)
        add(f"{block}.ffn_up", wide, width, 1)
        add(f"{block}.ffn_down", width, wide, layers**-0.5)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    quantise(draft, path, ignore)
    draft.unlink()
    return path


def distance(one: Odds, other: Odds) -> float:
    """At the place where they differ most."""
    return float(numpy.abs(numpy.exp(one) - numpy.exp(other)).sum(axis=-1).max() / 2)


class Trial:
    """Each way of reaching the prompt's end has to give what a plain read gives."""

    def __init__(self, engine: native.Engine) -> None:
        self.engine = engine
        tokens = Vocabulary(engine.model).tokenize_after(TEXT)
        self.prompt, self.wrong = tokens[:PROMPT], tokens[-PROMPT:]
        self.ending = tokens[PROMPT : PROMPT + ENDING]
        self.others = [*dict.fromkeys(tokens)]  # all different, so that no two branches are alike

    def read(self, prompt: list[int]) -> None:
        self.engine.rewind(native.shared_length(prompt, self.engine.tokens))
        for _ in self.engine.read(prompt[len(self.engine.tokens) :], lambda: False):
            pass

    def odds(self) -> Odds:
        self.engine.write(self.ending)
        return numpy.array([self.engine.log_probabilities(row) for row in range(ENDING)])

    def after(self, prompt: list[int]) -> Odds:
        self.read(prompt)
        return self.odds()

    def rewound(self) -> Odds:
        self.read(self.prompt + self.wrong[:40])
        return self.after(self.prompt)

    def unwritten(self) -> Odds:
        self.read(self.prompt)
        self.engine.write(self.wrong[:ENDING])
        self.engine.unwrite(ENDING)
        assert self.engine.tokens == self.prompt
        return self.odds()

    def restored(self) -> Odds:
        self.read(self.prompt)
        saved = self.engine.save()
        self.read(self.wrong[:100])
        self.engine.restore(saved)
        assert self.engine.tokens == self.prompt
        return self.odds()

    def cancelled(self, patience: int) -> Odds:
        """The second batch is cancelled at that asking. The first comes before any work."""
        engine, askings = self.engine, itertools.count(1)
        engine.rewind(0)
        for _ in engine.read(
            self.prompt, lambda: bool(engine.tokens) and next(askings) >= patience
        ):
            pass
        assert patience > 2 or len(engine.tokens) < PROMPT  # a GPU is asked only before it starts
        return self.after(self.prompt)

    def branch(self, steps: int) -> list[list[Odds]]:
        engine, slots, found = self.engine, range(1, self.engine.branches + 1), []
        for slot in slots:
            engine.copy_to(slot, PROMPT)
        for step in range(steps):
            engine.step([(slot, PROMPT + step, self._token(slot, step)) for slot in slots])
            found.append([engine.logits(slot - 1).copy() for slot in slots])
        engine.drop_copies()
        return found

    def branches_apart(self) -> float:
        self.read(self.prompt)
        logits, plain = numpy.array(self.branch(STEPS)), []
        for slot in range(1, self.engine.branches + 1):
            self.read(self.prompt)
            for step in range(STEPS):
                self.engine.write([self._token(slot, step)])
                plain.append(self.engine.log_probabilities())
        together = logits.swapaxes(0, 1).reshape(len(plain), -1).astype(float)
        together -= numpy.logaddexp.reduce(together, axis=-1, keepdims=True)
        return distance(together, numpy.array(plain))

    def speeds(self) -> dict[str, float]:
        """Logits are fetched each time, as a GPU works on after the call has returned."""
        engine, branches = self.engine, self.engine.branches

        def read() -> None:
            self.read(self.prompt)
            engine.logits(-1)

        def write() -> None:
            for step in range(TIMED_STEPS):
                engine.write([self._token(0, step)])
                engine.logits(-1)

        def rate(work: Callable[[], object], start: list[int], tokens: int) -> float:
            seconds = []
            for _ in range(REPEATS):
                self.read(start)
                llama_cpp.llama_synchronize(engine.context)
                started = time.perf_counter()
                work()
                seconds.append(time.perf_counter() - started)
            return tokens / statistics.median(seconds)

        return {
            "reading": rate(read, [], PROMPT),
            "writing": rate(write, self.prompt, TIMED_STEPS),
            f"{branches} branches": rate(
                partial(self.branch, TIMED_STEPS), self.prompt, TIMED_STEPS * branches
            ),
        }

    def _token(self, slot: int, step: int) -> int:
        return self.others[(slot + 7 * step) % len(self.others)]


def examine(path: Path, mode: recovery.Mode) -> Findings:
    lines: list[str] = []
    with patch.object(native, "NativeLog", partial(NativeLog, lines.append)):
        trial = Trial(native.Engine(path, DEFAULT_WINDOW, mode, ignore))
    told = re.compile(r"using device|offloaded \d|buffer size =")
    placement = [" ".join(line.partition(":")[2].split()) for line in lines if told.search(line)]
    wrong, odds = trial.after(trial.wrong), trial.after(trial.prompt)
    distances = {
        "rewind": distance(odds, trial.rewound()),
        "write, unwrite": distance(odds, trial.unwritten()),
        "save, restore": distance(odds, trial.restored()),
        "cancelled read": max(distance(odds, trial.cancelled(asking)) for asking in (2, 10)),
        "branches": trial.branches_apart(),
        "after branches": distance(odds, trial.after(trial.prompt)),
    }
    return Findings(placement, odds, distance(odds, wrong), distances, trial.speeds())


async def serve(path: Path, mode: recovery.Mode) -> tuple[list[float], list[str]]:
    """Through the provider: the odds of a text's tokens, and then a reply and some branches."""
    model, text = LocalProvider(path, DEFAULT_WINDOW), "def add(a, b):\n    return a + b\n"
    request = Request((Message("user", "Write a Python function that adds two numbers."),), 8)
    # A remembered "cpu" would keep this model off the GPU from now on.
    with patch.multiple(recovery, modes_to_try=lambda _: (mode,), remember=lambda *_: None):
        try:
            reply = await model.generate(request, ignore)
            steps = await model.survey(request, text, ignore)
            lines = await model.complete(
                request, text, [(s.offset, "x") for s in steps[:4]], ignore
            )
        finally:
            await model.close()
    return [step.odds for step in steps], [reply.text, *lines]


def compare(path: Path, *, needs_gpu: bool) -> bool:
    found, verdicts = [], []

    def judge(name: str, result: str, passed: bool) -> None:
        verdicts.append(passed)
        print(f"  {name:<18}{result:<12}{'ok' if passed else 'FAILED'}", flush=True)

    for mode in MODES:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as process:  # an engine is never freed
            found.append(its := process.submit(examine, path, mode).result())
        print(f'mode "{mode}"', *its.placement, sep="\n    ")
        placed = "\n".join(its.placement)
        if mode == "cpu":
            judge("leaves the GPU", "", "using device" not in placed)
        elif needs_gpu:
            # A load that did not fit is followed by another, with none.
            done, layers = [("0", "?"), *re.findall(r"offloaded (\d+)/(\d+)", placed)][-1]
            judge("layers on the GPU", f"{done} of {layers}", done == layers)
        print(f"  {'a wrong prompt':<18}{its.yardstick:.5f}")
        for name, apart in its.distances.items():
            judge(name, f"{apart:.5f}", apart < ROUNDING * its.yardstick)
        print("  tokens a second:", ", ".join(f"{k} {v:.1f}" for k, v in its.speeds.items()))
    print("one mode against the other")
    apart = distance(found[0].odds, found[1].odds)
    judge("distributions", f"{apart:.5f}", apart < ROUNDING * found[1].yardstick)
    (odds, texts), (cpu_odds, cpu_texts) = (asyncio.run(serve(path, mode)) for mode in MODES)
    gap = float(numpy.abs(numpy.subtract(odds, cpu_odds)).mean())
    judge("provider's odds", f"{gap:.3f} nats", gap < ROUNDING)
    # Not judged: rounding settles a near tie either way, and the texts part there.
    same = sum(one == other for one, other in zip(texts, cpu_texts, strict=True))
    print(f"  provider's texts  {same} of {len(texts)} the same")
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    which = parser.add_mutually_exclusive_group()
    which.add_argument("model", nargs="?", type=Path, help="a GGUF file")
    which.add_argument(
        "--random", choices=[*SHAPES, "hybrid"], default="2b", help="2b needs 7 GB of disk"
    )
    parser.add_argument("--without-gpu", action="store_true", help="run even if there is none")
    args = parser.parse_args()
    if args.model and not args.model.is_file():
        parser.error(f"there is no file at {args.model}")
    if not (args.without_gpu or llama_cpp.llama_supports_gpu_offload()):
        sys.exit(NO_GPU)
    os.environ["SPINE_PROMPT_CACHE_MB"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        path = args.model or Path(folder) / "random.gguf"
        if not args.model and args.random == "hybrid":
            write_hybrid(path)
        elif not args.model:
            write_transformer(path, SHAPES[args.random])
        try:
            passed = compare(path.absolute(), needs_gpu=not args.without_gpu)
        except ModelError as error:
            sys.exit(str(error))
    sys.exit(0 if passed else "Some checks failed.")


if __name__ == "__main__":
    main()

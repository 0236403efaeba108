"""How far each quantisation's next-token distributions are from the 16-bit model's, on code.

    python -m bench.quantisation [OWNER/REPO]

The files are made from the publisher's safetensors, in a temporary folder; Granite needs 15 GB.
The text is this project's source, which no model has been trained on.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

import spine_tui
from spine_tui.llm.models.convert import Checkpoint, quantise
from spine_tui.llm.native.engine import Engine
from spine_tui.llm.native.vocabulary import Vocabulary
from tests.llm.driving import ignore

KINDS = "Q8_0", "Q4_K_M", "Q4_0"
FILES = "checks/compare.py", "checks/hooks/node_hook.cjs", "llm/registry.py", "checks/watchdog.py"
TOKENS = 256  # of each file


def read(gguf: Path) -> tuple[NDArray[numpy.float32], list[int]]:
    """The log-probabilities after each token, and the tokens that really follow."""
    engine, rows, following = Engine(gguf, 2 * TOKENS, "fastest", ignore), [], []
    for name in FILES:
        text = Path(spine_tui.__file__).parent.joinpath(name).read_text()
        tokens = Vocabulary(engine.model).tokenize_after(text)[: TOKENS + 1]
        following += tokens[1:]
        engine.rewind(0)
        for start in range(0, TOKENS, engine.logits_batch):
            engine.write(batch := tokens[start : start + engine.logits_batch])
            rows += map(engine.log_probabilities, range(len(batch)))
    return numpy.array(rows), following


def measure(repo: str, folder: Path) -> None:
    snapshot_download(repo, local_dir=folder, allow_patterns=["*.json", "*.jinja", "*.safetensors"])
    files = {kind: folder / f"{kind}.gguf" for kind in ("F16", *KINDS)}
    Checkpoint(repo, folder).write_gguf(sorted(folder.glob("*.safetensors")), files["F16"], ignore)
    print("| | MB | Perplexity | KL divergence | Same likeliest token |")
    for kind, gguf in files.items():
        if kind in KINDS:
            quantise(files["F16"], gguf, ignore, kind)
        with ProcessPoolExecutor(1) as process:  # an engine is never freed
            odds, following = process.submit(read, gguf).result()
        if kind == "F16":
            wide = odds
        perplexity = numpy.exp(-odds[range(len(following)), following].mean())
        divergence = (numpy.exp(wide) * (wide - odds)).sum(axis=1).mean()
        same = (wide.argmax(axis=1) == odds.argmax(axis=1)).mean()
        size = gguf.stat().st_size >> 20
        print(f"| {kind} | {size} | {perplexity:.2f} | {divergence:.3f} | {same:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repo", nargs="?", default="ibm-granite/granite-3.3-2b-instruct")
    with tempfile.TemporaryDirectory() as name:
        measure(parser.parse_args().repo, Path(name))

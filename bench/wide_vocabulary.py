"""Copies SmolLM2-1.7B with its vocabulary padded to Qwen's size, to measure memory.

python -m bench.wide_vocabulary wide.gguf
python -m bench.repair --model wide.gguf --arms spine-tui --quick
"""

import argparse
import asyncio
from pathlib import Path

import gguf
import numpy

from spine_tui.llm.registry import pull_model

MODEL = "smollm2-1.7b"
SIZE = 151_936


def widen(source: Path, out: Path) -> None:
    reader, writer = gguf.GGUFReader(source), gguf.GGUFWriter(out, "llama")
    added = range(reader.fields["llama.vocab_size"].contents(), SIZE)
    extras = {
        "llama.vocab_size": len(added),
        "tokenizer.ggml.tokens": [f"[PAD{number}]" for number in added],
        "tokenizer.ggml.token_type": [gguf.TokenType.UNUSED.value] * len(added),
    }
    for name, field in reader.fields.items():
        if not name.startswith(("GGUF.", "general.architecture")):
            value = field.contents() + extras[name] if name in extras else field.contents()
            writer.add_key_value(name, value, *field.types)
    for tensor in reader.tensors:
        rows = tensor.data
        if tensor.name in ("token_embd.weight", "output.weight"):
            rows = numpy.pad(rows, ((0, len(added)), (0, 0)))
        writer.add_tensor(tensor.name, rows, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    widen(asyncio.run(pull_model(MODEL, lambda _: None)), parser.parse_args().out)

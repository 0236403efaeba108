"""Turn a safetensors checkpoint of Llama, Granite or SmolLM3 into a quantised GGUF."""

import ctypes
import json
import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from spine_tui.llm.provider import ModelError, Progress
from spine_tui.process.cores import usable_cores

# For each architecture, its tokenizers' splitting steps and llama.cpp's name for them.
_PRE_TOKENIZERS: dict[str, dict[tuple[str, ...], str]] = {
    "llama": {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"},
    "granite": {("ByteLevel",): "refact", ("Digits", "ByteLevel"): "refact"},
    "smollm3": {("Split", "ByteLevel"): "smaug-bpe"},
}
_FLOATS = {"F32": np.float32, "F16": np.float16}
_QUANTISED_TENSOR = re.compile(r"\[ *(\d+)/ *(\d+)\]")


class Checkpoint:
    def __init__(self, repo: str, folder: Path) -> None:
        self._repo = repo
        self._config = json.loads((folder / "config.json").read_bytes())
        self._tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        self._settings = json.loads((folder / "tokenizer_config.json").read_bytes())
        template = folder / "chat_template.jinja"
        self._template = (
            template.read_text("utf-8")
            if template.exists()
            else self._settings.get("chat_template")
        )
        self._architecture = str(self._config.get("model_type"))
        if self._architecture not in _PRE_TOKENIZERS:
            known = " or ".join(_PRE_TOKENIZERS)
            raise self._refusal(f"its architecture is {self._architecture}, not {known}")
        rope = self._config.get("rope_parameters") or self._config.get("rope_scaling") or {}
        if rope.get("rope_type", rope.get("type", "default")) != "default":
            raise self._refusal("it scales its rotary positions")
        self._rope_base = rope.get("rope_theta", self._config.get("rope_theta", 10000))
        splitter = self._tokenizer.get("pre_tokenizer") or {}
        steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
        if steps not in _PRE_TOKENIZERS[self._architecture]:
            raise self._refusal("its tokenizer is of a kind that conversion does not know")
        self._pre_tokenizer = _PRE_TOKENIZERS[self._architecture][steps]
        if not self._template:
            raise self._refusal("it has no chat template")
        self._heads: int = self._config["num_attention_heads"]
        self._key_heads: int = self._config.get("num_key_value_heads") or self._heads

    def write_gguf(self, shards: list[Path], out: Path, report: Callable[[Progress], None]) -> None:
        """Holds one tensor in memory at a time."""
        tensors = self._name_tensors(shards)
        writer = gguf.GGUFWriter(out, self._architecture)
        self._describe_model(writer)
        self._describe_tokenizer(writer)
        for name, tensor in tensors.items():
            stored = _stored_type(tensor)
            size = math.prod(tensor.shape) * stored.itemsize
            writer.add_tensor_info(name, tensor.shape, stored, size)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (name, tensor) in enumerate(tensors.items()):
            report(Progress("converting", done, len(tensors)))
            values = _read_floats(tensor).astype(_stored_type(tensor))
            if ".attn_q." in name:
                values = _interleave_rotary_halves(values, self._heads)
            elif ".attn_k." in name:
                values = _interleave_rotary_halves(values, self._key_heads)
            writer.write_tensor_data(values)
        writer.close()

    def _name_tensors(self, shards: list[Path]) -> dict[str, LocalTensor]:
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self._config["num_hidden_layers"])
        tensors = {}
        for shard in shards:
            for original, tensor in SafetensorsLocal(shard).tensors.items():
                if original.endswith(".inv_freq"):  # llama.cpp computes these
                    continue
                name = names.get_name(original, try_suffixes=(".weight", ".bias"))
                if name is None or tensor.dtype not in ("BF16", *_FLOATS):
                    raise self._refusal(f"its tensor {original} ({tensor.dtype}) is not understood")
                tensors[name] = tensor
        return tensors

    def _describe_model(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        head_size = config.get("head_dim") or config["hidden_size"] // self._heads
        writer.add_name(self._repo)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
        writer.add_vocab_size(config["vocab_size"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(self._heads)
        writer.add_head_count_kv(self._key_heads)
        writer.add_key_length(head_size)
        writer.add_value_length(head_size)
        writer.add_rope_dimension_count(head_size)
        writer.add_rope_freq_base(self._rope_base)
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        if self._architecture == "granite":
            writer.add_attention_scale(config["attention_multiplier"])
            writer.add_embedding_scale(config["embedding_multiplier"])
            writer.add_residual_scale(config["residual_multiplier"])
            writer.add_logit_scale(config["logits_scaling"])

    def _describe_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        size = self._config["vocab_size"]
        texts = [f"[PAD{index}]" for index in range(size)]
        kinds = [gguf.TokenType.UNUSED] * size
        for text, index in self._tokenizer["model"]["vocab"].items():
            texts[index], kinds[index] = text, gguf.TokenType.NORMAL
        for added in self._tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            texts[added["id"]], kinds[added["id"]] = added["content"], kind
        merges = self._tokenizer["model"]["merges"]
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self._pre_tokenizer)
        writer.add_token_list(texts)
        writer.add_token_types(kinds)
        writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
        for role, add in (("bos", writer.add_bos_token_id), ("eos", writer.add_eos_token_id)):
            if token := self._settings.get(f"{role}_token"):
                add(texts.index(token if isinstance(token, str) else token["content"]))
        writer.add_add_bos_token(bool(self._settings.get("add_bos_token")))
        writer.add_chat_template(self._template)

    def _refusal(self, reason: str) -> ModelError:
        return ModelError(
            f"{self._repo} cannot be converted: {reason}. Use a repository that publishes "
            "GGUF files of a chat model, as hf:OWNER/REPO/FILE.gguf."
        )


def quantise(
    source: Path, out: Path, report: Callable[[Progress], None], kind: str = "Q4_K_M"
) -> None:
    import llama_cpp

    from spine_tui.llm.native.log import NativeLog

    def follow(line: str) -> None:
        if match := _QUANTISED_TENSOR.match(line):  # its only sign of progress
            report(Progress("quantising", int(match[1]), int(match[2])))

    log = NativeLog(follow)
    llama_cpp.llama_backend_init()
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = gguf.LlamaFileType[f"MOSTLY_{kind}"]
    settings.nthread = usable_cores()
    if llama_cpp.llama_model_quantize(
        os.fsencode(source), os.fsencode(out), ctypes.byref(settings)
    ):
        raise ModelError(
            f"Quantising failed ({log.take_cause()}). Check the free disk space and pull again."
        )


def _stored_type(tensor: LocalTensor) -> np.dtype[Any]:
    return np.dtype(np.float32 if len(tensor.shape) == 1 else np.float16)


def _read_floats(tensor: LocalTensor) -> NDArray[Any]:
    raw = tensor.mmap_bytes()
    if tensor.dtype == "BF16":  # the upper half of a float32; numpy has no type for it
        return (raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(tensor.shape)
    return raw.view(_FLOATS[tensor.dtype]).reshape(tensor.shape)


def _interleave_rotary_halves(values: NDArray[Any], heads: int) -> NDArray[Any]:
    """Checkpoints rotate each head's first half against its second; llama.cpp, adjacent pairs."""
    halves = values.reshape(heads, 2, -1, *values.shape[1:])
    return halves.swapaxes(1, 2).reshape(values.shape)

"""One loaded model and its cache, on llama.cpp's C interface."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import llama_cpp
import numpy
import psutil
from numpy.typing import NDArray

from spine_tui.llm.native.cores import usable_cores
from spine_tui.llm.native.log import NativeLog
from spine_tui.llm.provider import ModelError, Progress

# Tokens read per native call. Progress is reported between calls, and a cancelled call's work
# is lost, so a slow device gets small ones.
_CPU_BATCH = 256
_GPU_BATCH = 512
# llama.cpp's x86 kernels take sixteen rows at once, in the time that they need for nine or ten.
_BRANCHES = 16
_WORTH_FILLING = 10
_STATEFUL_BRANCHES = 4  # each needs a whole state of its own
_ALL_LAYERS = -1
_ABORTED = 2


@dataclass(frozen=True)
class Saved:
    tokens: tuple[int, ...]
    state: "ctypes.Array[ctypes.c_uint8]"


class Engine:
    """`tokens` always lists exactly what the cache holds. Lives as long as its process."""

    logits_batch = 64  # each row is as wide as the vocabulary

    def __init__(self, path: Path, window: int, report: Callable[[Progress], None]) -> None:
        self._log = NativeLog()
        llama_cpp.llama_backend_init()
        on_gpu = llama_cpp.llama_supports_gpu_offload()
        try:
            self._open(path, window, on_gpu, report)
        except ModelError:
            if not on_gpu:
                raise
            self._open(path, window, False, report)  # it may not fit the GPU's memory
        self._memory = llama_cpp.llama_get_memory(self.context)
        vocabulary = llama_cpp.llama_model_get_vocab(self.model)
        assert vocabulary
        self._vocabulary = vocabulary
        self.tokens: list[int] = []

    def rewind(self, length: int) -> None:
        """Keep at most `length` tokens. A recurrent model's cache cannot be cut, so keeps none."""
        if length >= len(self.tokens):
            return
        if llama_cpp.llama_memory_seq_rm(self._memory, 0, length, -1):
            del self.tokens[length:]
        else:
            self._forget()

    def reuse_prefix(self, prompt: Sequence[int]) -> int:
        """Keep what `prompt` starts with, short of its last token, whose logits are needed."""
        pairs = enumerate(zip(self.tokens, prompt[:-1], strict=False))
        shortest = min(len(self.tokens), len(prompt) - 1)
        self.rewind(next((index for index, (old, new) in pairs if old != new), shortest))
        return len(self.tokens)

    def read(self, tokens: Sequence[int], cancelled: Callable[[], bool]) -> Iterator[None]:
        """Append `tokens`, yielding after each batch. Ends early when cancelled."""
        # Asked between the graph's nodes. Writing does without it, as a token is soon done.
        abort = llama_cpp.ggml_abort_callback(lambda _: cancelled())
        llama_cpp.llama_set_abort_callback(self.context, abort, ctypes.c_void_p())
        try:
            for start in range(0, len(tokens), self.batch_size):
                if cancelled() or not self.append(tokens[start : start + self.batch_size]):
                    return
                yield
        finally:
            no_abort = llama_cpp.ggml_abort_callback()
            llama_cpp.llama_set_abort_callback(self.context, no_abort, ctypes.c_void_p())

    def logits(self, index: int) -> NDArray[numpy.float32]:
        """Of the token that follows the last batch's token at `index`."""
        size = llama_cpp.llama_vocab_n_tokens(self._vocabulary)
        return numpy.ctypeslib.as_array(
            llama_cpp.llama_get_logits_ith(self.context, index), (size,)
        )

    def log_probabilities(self, index: int = -1) -> NDArray[numpy.float32]:
        logits = self.logits(index)
        shifted: NDArray[numpy.float32] = logits - logits.max()
        return shifted - numpy.float32(numpy.log(numpy.exp(shifted).sum()))

    def append(self, tokens: Sequence[int], *, all_logits: bool = False) -> bool:
        """Evaluate one batch, leaving its last token's logits in `context`. False if aborted."""
        array = (llama_cpp.llama_token * len(tokens))(*tokens)
        batch = llama_cpp.llama_batch_get_one(array, len(tokens))
        if all_logits:
            batch.logits = (ctypes.c_int8 * len(tokens))(*[1] * len(tokens))
        status = llama_cpp.llama_decode(self.context, batch)
        if status == 0:
            self.tokens.extend(tokens)
            return True
        if status != _ABORTED:
            raise self._failure()
        # A recurrent state is updated in place, so half a batch spoils it.
        if self.stateful or not llama_cpp.llama_memory_seq_rm(
            self._memory, 0, len(self.tokens), -1
        ):
            self._forget()
        return False

    def copy_to(self, slot: int, length: int) -> None:
        """A branch that shares the first `length` tokens. A stateful cache must hold just those."""
        llama_cpp.llama_memory_seq_rm(self._memory, slot, -1, -1)
        llama_cpp.llama_memory_seq_cp(self._memory, 0, slot, -1, -1 if self.stateful else length)

    def drop_copies(self) -> None:
        for slot in range(1, self.branches + 1):
            llama_cpp.llama_memory_seq_rm(self._memory, slot, -1, -1)

    def step(self, entries: Sequence[tuple[int, int, int]]) -> None:
        """One more token for each branch, given as its slot, position and token."""
        batch, spare = self._steps, self.branches + 1
        rows = self.branches if self._fills and len(entries) >= _WORTH_FILLING else len(entries)
        filling = [(spare, position, entries[0][2]) for position in range(rows - len(entries))]
        batch.n_tokens = rows
        for index, (slot, position, token) in enumerate([*entries, *filling]):
            batch.token[index], batch.pos[index] = token, position
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, slot
            batch.logits[index] = slot != spare
        if llama_cpp.llama_decode(self.context, batch):
            raise self._failure()
        if filling:
            llama_cpp.llama_memory_seq_rm(self._memory, spare, -1, -1)

    def state_size(self) -> int:
        return int(llama_cpp.llama_state_seq_get_size(self.context, 0))

    def save(self) -> Saved:
        state = (ctypes.c_uint8 * self.state_size())()
        llama_cpp.llama_state_seq_get_data(self.context, state, len(state), 0)
        return Saved(tuple(self.tokens), state)

    def restore(self, saved: Saved) -> None:
        self._forget()
        if llama_cpp.llama_state_seq_set_data(self.context, saved.state, len(saved.state), 0):
            self.tokens.extend(saved.tokens)

    def _failure(self) -> ModelError:
        self._forget()
        return ModelError(
            f"The model failed while computing ({self._log.take_cause()}). "
            "Check the free memory, or use a smaller model or window."
        )

    def _forget(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, False)
        self.tokens.clear()

    def _open(
        self, path: Path, window: int, on_gpu: bool, report: Callable[[Progress], None]
    ) -> None:
        model = self._load_weights(path, on_gpu, report)
        self.window: int = min(window, llama_cpp.llama_model_n_ctx_train(model) or window)
        self.batch_size = _GPU_BATCH if on_gpu else _CPU_BATCH
        self.stateful: bool = llama_cpp.llama_model_is_recurrent(
            model
        ) or llama_cpp.llama_model_is_hybrid(model)
        self.branches = _STATEFUL_BRANCHES if self.stateful else _BRANCHES
        settings = llama_cpp.llama_context_default_params()
        self._fills = platform.machine() == "x86_64" and not (on_gpu or self.stateful)
        settings.n_seq_max, settings.kv_unified = 1 + self.branches + self._fills, True
        settings.n_ctx = self.window
        settings.n_batch = settings.n_ubatch = self.batch_size
        settings.n_threads = settings.n_threads_batch = usable_cores()
        settings.swa_full = True  # or a sliding-window cache could not be rewound
        context = llama_cpp.llama_init_from_model(model, settings)
        if not context:
            llama_cpp.llama_model_free(model)
            raise ModelError(
                f"Cannot set up a window of {self.window} tokens for {path} "
                f"({self._log.take_cause()}). Free some memory, or use a smaller model or window."
            )
        self.model, self.context = model, context
        self._steps = llama_cpp.llama_batch_init(self.branches, 0, 1)

    def _load_weights(
        self, path: Path, on_gpu: bool, report: Callable[[Progress], None]
    ) -> llama_cpp.llama_model_p:
        def follow(fraction: float, _user_data: object) -> bool:
            report(Progress("loading", int(fraction * 100), 100))
            return True

        settings = llama_cpp.llama_model_default_params()
        settings.n_gpu_layers = _ALL_LAYERS if on_gpu else 0
        # On a CPU the weights are repacked, and a mapped file would then be in memory twice.
        if not on_gpu and 2 * path.stat().st_size < psutil.virtual_memory().available:
            settings.load_mode = llama_cpp.LLAMA_LOAD_MODE_NONE
        # The model keeps its settings, so the callback has to outlive this call.
        self._follow_loading = llama_cpp.llama_progress_callback(follow)
        settings.progress_callback = self._follow_loading
        model: llama_cpp.llama_model_p | None
        model = llama_cpp.llama_model_load_from_file(os.fsencode(path), settings)
        if not model:
            raise ModelError(
                f"Cannot load {path}: it is corrupt, incomplete or not a GGUF model that "
                f"llama.cpp knows ({self._log.take_cause()}). Delete it and download it again, "
                "or choose another model."
            )
        return model

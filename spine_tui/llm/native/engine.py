"""One loaded model and its cache, on llama.cpp's C interface."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import llama_cpp
import numpy
import psutil
from numpy.typing import NDArray

from spine_tui.llm.native.checkpoints import Checkpoints, State, nearest
from spine_tui.llm.native.log import NativeLog
from spine_tui.llm.native.recovery import Mode
from spine_tui.llm.provider import ModelError, Progress
from spine_tui.process.cores import usable_cores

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
_TRIAL_BATCHES = (16, 1)  # reading and writing use different kernels
_RECURRENT_PART = llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY


@dataclass(frozen=True)
class Saved:
    tokens: list[int]
    state: State
    checkpoints: dict[int, State]


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _buffer(state: State) -> "ctypes.Array[ctypes.c_uint8]":
    return (ctypes.c_uint8 * len(state)).from_buffer(state.data)


class Engine:
    """`tokens` always lists exactly what the cache holds. Lives as long as its process."""

    logits_batch = 64  # each row is as wide as the vocabulary

    def __init__(
        self, path: Path, window: int, mode: Mode, report: Callable[[Progress], None]
    ) -> None:
        self._log = NativeLog()
        self._mode = mode
        llama_cpp.llama_backend_init()
        on_gpu = mode != "cpu" and llama_cpp.llama_supports_gpu_offload()
        try:
            self._open(path, window, on_gpu, report)
        except ModelError:
            if not on_gpu:
                raise
            self._open(path, window, False, report)  # it may not fit the GPU's memory
        self._memory = llama_cpp.llama_get_memory(self.context)
        vocabulary = llama_cpp.llama_model_get_vocab(self.model)
        assert vocabulary
        self._logits_shape = (llama_cpp.llama_vocab_n_tokens(vocabulary),)
        self.tokens: list[int] = []
        self.read_length = 0  # the tokens after these were written by the model
        self.checkpoints = Checkpoints()
        self._fork = 0
        # A build that cannot compute crashes here, where the parent can try another mode.
        for size in _TRIAL_BATCHES:
            self.append([0] * min(size, self.window // 2))
        self._forget()

    def usable(self, wanted: Sequence[int], held: Sequence[int], checkpoints: Iterable[int]) -> int:
        """How much of `wanted` a state with those tokens and checkpoints saves reading."""
        shared = shared_length(wanted, held)
        return nearest([*checkpoints, len(held)], shared) if self.stateful else shared

    def rewind(self, length: int) -> None:
        """Keep at most `length` tokens. A recurrent state goes back to a checkpoint."""
        if length < len(self.tokens):
            self._fork = length
            self._cut(length)

    def reuse_prefix(self, prompt: Sequence[int]) -> int:
        """Keep what `prompt` starts with, short of its last token, whose logits are needed."""
        self.rewind(shared_length(self.tokens, prompt[:-1]))
        return len(self.tokens)

    def read(self, tokens: Sequence[int], cancelled: Callable[[], bool]) -> Iterator[None]:
        """Append `tokens`, yielding after each batch. Ends early when cancelled."""
        had, end = len(self.tokens), len(self.tokens) + len(tokens)
        stops = self.checkpoints.wanted(had, end, self._fork) if self.stateful else [end]
        # Asked between the graph's nodes. Writing does without it, as a token is soon done.
        abort = llama_cpp.ggml_abort_callback(lambda _: cancelled())
        llama_cpp.llama_set_abort_callback(self.context, abort, ctypes.c_void_p())
        try:
            for stop in stops:
                while (start := len(self.tokens)) < stop:
                    batch = tokens[start - had : min(stop, start + self.batch_size) - had]
                    if cancelled() or not self.append(batch):
                        return
                    if self.stateful and len(self.tokens) == stop:
                        self._take_checkpoint()
                    yield
        finally:
            no_abort = llama_cpp.ggml_abort_callback()
            llama_cpp.llama_set_abort_callback(self.context, no_abort, ctypes.c_void_p())

    def logits(self, index: int) -> NDArray[numpy.float32]:
        """Of the token that follows the last batch's token at `index`."""
        row = llama_cpp.llama_get_logits_ith(self.context, index)
        return numpy.ctypeslib.as_array(row, self._logits_shape)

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
            if len(tokens) > 1:
                self.read_length = len(self.tokens)
            return True
        if status != _ABORTED:
            raise self._failure()
        # A recurrent state is updated in place, so half a batch spoils it.
        self._cut(len(self.tokens))
        return False

    def write(self, tokens: Sequence[int]) -> None:
        """Append the model's own token and the guesses after it, with the logits of each."""
        read_length = self.read_length
        self.append(tokens, all_logits=True)
        self.read_length = read_length

    def unwrite(self, count: int) -> None:
        if count and self.tokens:  # a failure has emptied the cache
            self._cut(len(self.tokens) - count)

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
        checkpoints = sum(state.nbytes for state in self.checkpoints.states.values())
        return int(llama_cpp.llama_state_get_size(self.context)) + checkpoints

    def save(self) -> Saved:
        # One sequence's state would leave out the cells behind a sliding window.
        state = numpy.empty(llama_cpp.llama_state_get_size(self.context), numpy.uint8)
        size = llama_cpp.llama_state_get_data(self.context, _buffer(state), len(state))
        return Saved([*self.tokens], state[:size], {**self.checkpoints.states})

    def restore(self, saved: Saved) -> None:
        self._forget()
        if not llama_cpp.llama_state_set_data(self.context, _buffer(saved.state), len(saved.state)):
            self._forget()
            return
        self.tokens.extend(saved.tokens)
        self.checkpoints.states.update(saved.checkpoints)

    def _take_checkpoint(self) -> None:
        size = llama_cpp.llama_state_seq_get_size_ext(self.context, 0, _RECURRENT_PART)
        state = numpy.empty(size, numpy.uint8)
        if llama_cpp.llama_state_seq_get_data_ext(
            self.context, _buffer(state), size, 0, _RECURRENT_PART
        ):
            self.checkpoints.add(len(self.tokens), state)

    def _cut(self, length: int) -> None:
        restored = True
        if self.stateful:
            length = nearest(self.checkpoints.states, length)
            state = self.checkpoints.states.get(length)
            restored = (
                state is not None
                and llama_cpp.llama_state_seq_set_data_ext(
                    self.context, _buffer(state), len(state), 0, _RECURRENT_PART
                )
                > 0
            )
        if not (restored and llama_cpp.llama_memory_seq_rm(self._memory, 0, length, -1)):
            self._forget()
            return
        del self.tokens[length:]
        self.checkpoints.drop_after(length)
        self.read_length = min(self.read_length, length)

    def _failure(self) -> ModelError:
        self._forget()
        return ModelError(
            f"The model failed while computing ({self._log.take_cause()}). "
            "Check the free memory, or use a smaller model or window."
        )

    def _forget(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, False)
        self.tokens.clear()
        self.checkpoints.drop_after(0)
        self.read_length = 0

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
        settings.op_offload = on_gpu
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
        settings.use_extra_bufts = self._mode == "fastest"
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

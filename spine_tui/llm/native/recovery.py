"""When native code crashes: the advice, other ways to load a model, and the one that worked."""

import hashlib
import signal
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import ClassVar, Literal, get_args

from platformdirs import user_state_path

from spine_tui.llm.provider import CrashError, ModelError
from spine_tui.process.child import Child

# "plain" does without llama.cpp's special weight layouts: built by GCC 12, the kernels of the one
# for AMX fault at once. "cpu" does without the GPU as well.
Mode = Literal["fastest", "plain", "cpu"]
_MODES: tuple[Mode, ...] = get_args(Mode)
_FAULTS = (signal.SIGSEGV, signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT)


class NativeChild(Child):
    # With OpenMP's default, idle threads spin so long that one other busy process (the project's
    # tests, say) slows the model many times over.
    default_environment: ClassVar[Mapping[str, str]] = {"GOMP_SPINCOUNT": "10000"}

    def failure(self, cause: str, by_signal: int | None = None) -> ModelError:
        again = f"The model's process ended unexpectedly ({cause}). It restarts when you try again."
        if by_signal in _FAULTS:
            return CrashError(
                f"{again} If this repeats, the fault is in llama.cpp or the model's file: upgrade "
                "llama-cpp-python, download the model again, or use Ollama or llama-server."
            )
        if by_signal == signal.SIGKILL:  # which is how the system frees memory
            again += " If this repeats, check the free memory or use a smaller model."
        return ModelError(again)


def modes_to_try(model: Path) -> tuple[Mode, ...]:
    with suppress(OSError, ValueError):
        return _MODES[_MODES.index(_record(model).read_text()) :]
    return _MODES


def remember(model: Path, mode: Mode) -> None:
    if mode != _MODES[0]:
        with suppress(OSError):  # then the next start finds it out again
            _record(model).parent.mkdir(parents=True, exist_ok=True)
            _record(model).write_text(mode)


def build_id() -> str:
    """Changes when llama.cpp is upgraded or built again."""
    library = distribution("llama-cpp-python")
    return hashlib.sha256(f"{library.version}{library.read_text('RECORD')}".encode()).hexdigest()


def _record(model: Path) -> Path:
    name = hashlib.sha256(f"{build_id()}{model.resolve()!r}".encode()).hexdigest()[:32]
    return user_state_path("spine-tui") / "load-modes" / name

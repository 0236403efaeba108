"""The process that does all native work, and advice for when it dies."""

import signal
from collections.abc import Mapping
from typing import ClassVar

from spine_tui.llm.provider import CrashError, ModelError
from spine_tui.process.child import Child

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

"""llama.cpp's log, which is the only place where it says why a call failed."""

from collections import deque
from collections.abc import Callable

import llama_cpp

_ERROR_LEVEL = 4  # GGML_LOG_LEVEL_ERROR


class NativeLog:
    """Takes over the process's log; keep it referenced for as long as llama.cpp is in use."""

    def __init__(self, on_line: Callable[[str], None] | None = None) -> None:
        self._on_line = on_line
        self._errors: deque[str] = deque(maxlen=3)
        self._callback = llama_cpp.llama_log_callback(self._record)
        llama_cpp.llama_log_set(self._callback, None)

    def take_cause(self) -> str:
        """The first of the latest errors: those that follow it only repeat that a call failed."""
        cause = self._errors[0] if self._errors else "llama.cpp gave no reason"
        self._errors.clear()
        return cause

    def _record(self, level: int, text: bytes, _user_data: object) -> None:
        line = text.decode(errors="replace").strip()
        if level == _ERROR_LEVEL and line:
            self._errors.append(line[:300])
        if self._on_line:
            self._on_line(line)

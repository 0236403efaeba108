"""The parent's end of the child process that does all native work (see `native/`)."""

import asyncio
import json
import os
import signal
import sys
import tempfile
from collections.abc import AsyncGenerator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from spine_tui.llm.provider import ContextOverflowError, CrashError, ModelError

Event = dict[str, Any]

_IMPORT_ROOT = Path(__file__).parents[3]
_LAST_WORDS_BYTES = 2000
_FAULTS = (signal.SIGSEGV, signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT)
# With OpenMP's default, idle threads spin so long that one other busy process (the project's
# tests, say) slows the model many times over.
_SPIN_COUNT = "10000"


class Child:
    """Serves one call at a time. Lines of JSON go each way, tagged with the call's number."""

    def __init__(self, process: asyncio.subprocess.Process, noise: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._requests = process.stdin
        self._events = process.stdout
        self._noise = noise
        self._calls = 0

    @classmethod
    async def start(cls) -> "Child":
        with ExitStack() as on_failure:
            noise = on_failure.enter_context(tempfile.TemporaryFile())
            process = await asyncio.create_subprocess_exec(
                # -P and the working folder keep the user's project off the import path.
                *(sys.executable, "-P", "-m", "spine_tui.llm.native"),
                cwd=_IMPORT_ROOT,
                env={"GOMP_SPINCOUNT": _SPIN_COUNT, **os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=noise,
                start_new_session=True,  # Ctrl-C is ours to handle
            )
            on_failure.pop_all()
        return cls(process, noise)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    async def call(self, operation: str, **arguments: Any) -> AsyncGenerator[Event, None]:
        """Yield the operation's events. Closing the generator early cancels the operation."""
        self._calls += 1
        number = self._calls
        self._send({"call": number, "operation": operation, "arguments": arguments})
        try:
            while (event := await self._receive(number))["kind"] != "end":
                if event["kind"] == "error":
                    raise (ContextOverflowError if event["overflow"] else ModelError)(event["text"])
                yield event
        finally:
            self._send({"cancel": number})

    async def end(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        self._noise.close()
        self._requests.close()
        await self._events.read()  # `wait` would hang on a pipe that is still full
        await self._process.wait()

    def _send(self, message: Event) -> None:
        if not self._requests.is_closing():
            self._requests.write(json.dumps(message).encode() + b"\n")

    async def _receive(self, number: int) -> Event:
        while (line := await self._events.readline()).endswith(b"\n"):
            event: Event = json.loads(line)
            if event["call"] == number:  # others are left over from a cancelled call
                return event
        raise self._death(await self._process.wait())

    def _death(self, status: int) -> ModelError:
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        ended = f"The model's process ended unexpectedly ({cause}{self._last_words()})."
        again = f"{ended} It restarts when you try again."
        if -status in _FAULTS:
            return CrashError(
                f"{again} If this repeats, the fault is in llama.cpp or the model's file: upgrade "
                "llama-cpp-python, download the model again, or use Ollama or llama-server."
            )
        if -status == signal.SIGKILL:  # which is how the system frees memory
            again += " If this repeats, check the free memory or use a smaller model."
        return ModelError(again)

    def _last_words(self) -> str:
        if self._noise.closed:
            return ""
        self._noise.seek(max(0, self._noise.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        lines = self._noise.read().decode(errors="replace").strip().splitlines()
        return f": {lines[-1]}" if lines else ""

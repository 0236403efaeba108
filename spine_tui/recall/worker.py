"""An object that lives in a child process, where it cannot stall, crash or print over a screen."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from spine_tui.recall.options import RecallError
from spine_tui.recall.results import OnProgress

_IMPORT_ROOT = Path(__file__).parents[2]
_POLL_SECONDS = 0.05
# One query is one small matrix product, which a pool of spinning threads only slows.
_ENVIRONMENT = {"HF_HUB_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}


class CancelledError(RecallError):
    def __init__(self) -> None:
        super().__init__("Indexing was stopped. It carries on at the next search.")


class Worker:
    """Starts on the first call and again after a crash. Calls from several threads take turns."""

    def __init__(self, class_path: str, *arguments: object, niceness: int = 0) -> None:
        self._recipe = class_path, arguments, niceness
        self._turn = threading.Lock()
        self._closed = False
        self._child: tuple[subprocess.Popen[bytes], Connection[Any, Any]] | None = None

    def call(
        self,
        method: str,
        *arguments: object,
        on_progress: OnProgress | None = None,
        cancel: threading.Event | None = None,
    ) -> Any:
        def stop_if_asked() -> None:
            if self._closed or (cancel and cancel.is_set()):
                raise CancelledError

        while not self._turn.acquire(timeout=_POLL_SECONDS):
            stop_if_asked()
        try:
            stop_if_asked()
            kind, value = self._exchange((method, arguments), on_progress, stop_if_asked)
        finally:
            self._turn.release()
        if kind == "error":
            raise RecallError(value)
        return value

    def rest(self) -> None:
        """Give the child's memory back until the next call."""
        with self._turn:
            self._end()

    def close(self) -> None:
        self._closed = True
        self.rest()

    def _exchange(
        self, request: object, on_progress: OnProgress | None, stop_if_asked: Callable[[], None]
    ) -> tuple[str, Any]:
        try:
            pipe = self._pipe()
            pipe.send(request)
            while True:
                stop_if_asked()
                if pipe.poll(_POLL_SECONDS):
                    kind, value = pipe.recv()
                    if kind != "progress":
                        return kind, value
                    if on_progress:
                        on_progress(value)
        except BaseException as error:
            self._end()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                return "error", "The search process ended unexpectedly. Check the free memory."
            raise

    def _pipe(self) -> "Connection[Any, Any]":
        if self._child and self._child[0].poll() is not None:
            self._end()
        if self._child is None:
            ours, theirs = Pipe()
            with theirs:
                process = subprocess.Popen(
                    # -P and the working folder keep the user's project off the import path.
                    [sys.executable, "-P", "-m", "spine_tui.recall", str(theirs.fileno())],
                    cwd=_IMPORT_ROOT,
                    env={**os.environ, **_ENVIRONMENT},
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.PIPE,  # never written: its end tells the child of ours
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    process_group=0,  # Ctrl-C is ours to handle
                )
            self._child = process, ours
            ours.send(self._recipe)
        return self._child[1]

    def _end(self) -> None:
        if self._child:
            (process, pipe), self._child = self._child, None
            with process, pipe, suppress(ProcessLookupError):
                process.kill()

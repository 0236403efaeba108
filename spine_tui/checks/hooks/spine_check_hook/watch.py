"""Limits each test's time and memory, and writes down what happens as it happens.

The records are JSON lines. On every alarm faulthandler adds the stack to the same file, which it
can do even while the interpreter is stuck in C.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import json
import os
import resource
import signal
import time
from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType

NESTED = "SPINE_CHECK_NESTED"  # set once tests run: runners that they start are not the check's
_SCRATCH = os.environ["SPINE_CHECK_SCRATCH"]
BYTECODE = f"{_SCRATCH}/bytecode"

with open(f"{_SCRATCH}/settings.json", encoding="utf-8") as _file:  # noqa: PTH123
    SETTINGS = json.load(_file)

_RECORDS = os.open(f"{_SCRATCH}/records", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_ROOT = SETTINGS["root"].rstrip("/") + "/"
_NOT_PROJECT = (os.path.dirname(os.__file__) + "/", os.path.dirname(__file__) + "/")  # noqa: PTH120
_SHORTEST_LIMIT = 0.5
_MAX_INTERRUPTS = 3
_SECONDS_TO_EXPLAIN = 1.0
_BUSY = 0.1  # of a core, which an endless loop gets even on a crowded machine
_MAX_ERROR_CHARS = 4_000

# Tests put fakes in place of these, and freezegun and pyfakefs even search modules for copies.
_real = SimpleNamespace(
    write=os.write,
    dumps=json.dumps,
    exit=os._exit,
    resolve=os.path.realpath,
    now=time.time,
    cpu=time.process_time,
)


class Timeout(BaseException):
    """Not an Exception, so that the code under test is unlikely to catch it."""


def in_project(path: str) -> bool:
    if path.startswith("<") or "-packages/" in path or path.startswith(_NOT_PROJECT):
        return False
    return bool(_real.resolve(path).startswith(_ROOT))


def record(event: str, test_id: str = "", **fields: object) -> None:
    _real.write(_RECORDS, f"\n{_real.dumps({'event': event, 'id': test_id, **fields})}\n".encode())


def record_failure(
    test_id: str, error: BaseException, *, inputs: str = "", is_test: bool = True
) -> None:
    import traceback

    steps = traceback.walk_tb(error.__traceback__)
    frames = list(dict.fromkeys((frame.f_code.co_filename, line) for frame, line in steps))
    text = "".join(traceback.format_exception_only(type(error), error))
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
        text = f"{type(error).__name__}: {error.msg}"
    if isinstance(error, (Timeout, MemoryError)):
        traceback.clear_frames(error.__traceback__)  # give back what a runaway loop gathered
        gc.collect()
    text = text[:_MAX_ERROR_CHARS]
    record("failed", test_id, error=text, frames=frames, inputs=inputs, is_test=is_test)


def rest() -> None:
    """Outside tests, only note where we are just before the whole check is ended."""
    signal.setitimer(signal.ITIMER_REAL, 0)
    faulthandler.unregister(signal.SIGALRM)
    remaining = SETTINGS["deadline"] - _real.now()
    if remaining > 0:
        faulthandler.register(signal.SIGALRM, _RECORDS, all_threads=False)
        signal.setitimer(signal.ITIMER_REAL, remaining)


class _Watchdog:
    def __init__(self) -> None:
        self._hangs = 0
        self._slowest = 0.0
        self._interrupts = 0
        self._is_explaining = False

    @contextlib.contextmanager
    def __call__(self, test_id: str, *, is_test: bool = True) -> Iterator[None]:
        """Interrupt the block when it takes too long. An empty id stands for the whole check."""
        started = _real.now()
        record("watching", test_id, is_test=is_test, late=started > SETTINGS["late"])
        faulthandler.unregister(signal.SIGALRM)
        try:
            signal.signal(signal.SIGALRM, self._on_alarm)
        except ValueError:  # only the main thread can be interrupted
            yield
            return
        faulthandler.register(signal.SIGALRM, _RECORDS, all_threads=False, chain=True)
        self._test_id, self._interrupts = test_id, 0
        self._started, self._cpu = started, _real.cpu()
        memory = resource.getrlimit(resource.RLIMIT_DATA)
        if memory[0] == resource.RLIM_INFINITY:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_DATA, (SETTINGS["memory"], memory[1]))
        signal.setitimer(signal.ITIMER_REAL, self._limit(), _SHORTEST_LIMIT)
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, memory)
            rest()
            record("resting")
            if self._interrupts:
                self._hangs += 1
            elif is_test:
                self._slowest = max(self._slowest, _real.now() - started)

    @contextlib.contextmanager
    def explaining(self) -> Iterator[Callable[[], bool]]:
        """Stops the test's clock. A slow block gets one `TimeoutError`, and can ask if it did."""
        import threading  # not at start-up, where gevent has yet to patch it

        is_ours = signal.getsignal(signal.SIGALRM) == self._on_alarm
        if not is_ours or threading.current_thread() is not threading.main_thread():
            yield lambda: False
            return
        # The flag is never up while the test's clock runs, or its alarm would pass for the block's.
        timer = signal.setitimer(signal.ITIMER_REAL, _SECONDS_TO_EXPLAIN, _SHORTEST_LIMIT)
        self._is_explaining = True
        try:
            yield lambda: not self._is_explaining
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._is_explaining = False
            signal.setitimer(signal.ITIMER_REAL, *timer)

    def _limit(self) -> float:
        """One bug often hangs many tests, so each hang shortens the wait for the next."""
        full: float = SETTINGS["test_timeout"]
        shortened: float = full / 4 ** min(self._hangs, 10)
        return min(full, max(shortened, 3 * self._slowest, _SHORTEST_LIMIT))

    def _is_only_slow(self) -> bool:
        """A test that sleeps or waits for a server gets longer than one that spins."""
        elapsed = _real.now() - self._started
        is_idle = _real.cpu() - self._cpu < _BUSY * elapsed
        return bool(is_idle and elapsed < SETTINGS["patience"] and not self._hangs)

    def _on_alarm(self, number: int, frame: FrameType | None) -> None:
        if self._is_explaining:
            self._is_explaining = False
            record("waiting")
            raise TimeoutError
        if _is_importing_library(frame) or self._is_only_slow():
            record("waiting")
            signal.setitimer(signal.ITIMER_REAL, self._limit(), _SHORTEST_LIMIT)
            return
        self._interrupts += 1
        record("hung", self._test_id)
        if self._interrupts > _MAX_INTERRUPTS:  # a bare `except:` inside the loop
            _real.exit(1)
        raise Timeout("did not finish in time")


def _is_importing_library(frame: FrameType | None) -> bool:
    """A heavy import is slow, but is not the project's hang."""
    while frame is not None and not in_project(frame.f_code.co_filename):
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


limited = _Watchdog()

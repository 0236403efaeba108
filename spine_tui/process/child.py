"""An object that lives in a child process, where it cannot stall, crash or print over a screen."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import ExitStack, aclosing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar

from spine_tui.errors import SpineError
from spine_tui.process.channel import CANCEL, decode, encode

_IMPORT_ROOT = Path(__file__).parents[2]
_LAST_WORDS_BYTES = 2000
_MAX_MESSAGE_BYTES = 2**30


@dataclass(frozen=True)
class Returned:
    value: Any


@dataclass(frozen=True)
class _Running:
    process: subprocess.Popen[bytes]
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    output: IO[bytes]


class Child:
    """Starts on the first call, and again after a crash. It ends with us, however we end.

    Calls take turns. Arguments, events, results and `SpineError`s cross as pickles.
    """

    default_environment: ClassVar[Mapping[str, str]] = {}

    def __init__(self, class_path: str, *settings: object, niceness: int = 0) -> None:
        """`class_path` is `module:Class`, and `settings` go to its constructor."""
        self._arguments, self._settings = (class_path, str(niceness)), settings
        self._running: _Running | None = None
        self._turn = asyncio.Lock()
        self._calls = 0
        self._closed = False

    @property
    def alive(self) -> bool:
        return self._running is not None and self._running.process.poll() is None

    async def call(
        self, method: str, *arguments: object, on_event: Callable[[Any], None] | None = None
    ) -> Any:
        async with aclosing(self.stream(method, *arguments)) as events:
            while not isinstance(event := await anext(events), Returned):
                if on_event:
                    on_event(event)
        return event.value

    async def stream(self, method: str, *arguments: object) -> AsyncGenerator[Any, None]:
        """What the method sends, then what it `Returned`. Closing this early cancels it."""
        async with self._turn:
            running = self._running if self._running and self.alive else await self._start()
            number = self._calls = self._calls + 1
            running.writer.write(encode(number, method, arguments))
            try:
                while (message := await self._receive(running, number))[0] == "event":
                    yield message[1]
            finally:
                if not running.writer.is_closing():
                    running.writer.write(b"%b%d\n" % (CANCEL, number))
        kind, value = message
        if kind == "error":
            raise value
        yield Returned(value)

    async def close(self) -> None:
        """At once and for good: calls in progress and later ones fail."""
        self._closed = True
        await self._end()

    def failure(self, cause: str, by_signal: int | None = None) -> SpineError:
        """For subclasses to add their advice."""
        return SpineError(f"A child process ended unexpectedly ({cause}).")

    async def _start(self) -> _Running:
        await self._end()
        try:
            with ExitStack() as on_failure:
                output = on_failure.enter_context(tempfile.TemporaryFile())
                ours, theirs = map(on_failure.enter_context, socket.socketpair())
                link = await asyncio.open_unix_connection(sock=ours, limit=_MAX_MESSAGE_BYTES)
                on_failure.callback(link[1].close)
                if self._closed:
                    raise self.failure("it was stopped")
                process = subprocess.Popen(
                    # -P and the working folder keep the user's project off the import path.
                    [sys.executable, "-P", "-m", "spine_tui.process.channel", *self._arguments],
                    cwd=_IMPORT_ROOT,
                    env={**self.default_environment, **os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
                    stdin=theirs.fileno(),
                    stdout=output,
                    stderr=output,
                    process_group=0,  # Ctrl-C is ours to handle
                )
                on_failure.pop_all()
        except OSError as error:
            raise self.failure(str(error)) from error
        theirs.close()
        self._running = _Running(process, *link, output)
        self._running.writer.write(encode(*self._settings))
        return self._running

    async def _end(self) -> None:
        running, self._running = self._running, None
        if running:
            running.process.kill()
            running.output.close()
            running.writer.transport.abort()
            await asyncio.to_thread(running.process.wait)

    async def _receive(self, running: _Running, number: int) -> tuple[str, Any]:
        with suppress(ConnectionError):
            while (line := await running.reader.readline()).endswith(b"\n"):
                call, kind, value = decode(line)
                if call == number:  # others are left over from a cancelled call
                    return kind, value
        status = await asyncio.to_thread(running.process.wait)
        if running.output.closed:
            raise self.failure("it was stopped")
        running.output.seek(max(0, running.output.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        last_words = running.output.read().decode(errors="replace").strip().splitlines()[-1:]
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise self.failure(": ".join((str(cause), *last_words)), -status if status < 0 else None)

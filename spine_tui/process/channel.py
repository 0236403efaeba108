"""The child's end of a `Child`: it builds one object, and calls its methods when asked."""

import base64
import inspect
import os
import pickle
import queue
import resource
import sys
import threading
import traceback
from pkgutil import resolve_name
from typing import Any

from spine_tui.errors import SpineError

CANCEL = b"!"  # starts a line that holds the number of a call


def encode(*message: object) -> bytes:
    """One line, since a reader that is cancelled must not be left with half a message."""
    return base64.b64encode(pickle.dumps(message)) + b"\n"


def decode(line: bytes) -> Any:
    return pickle.loads(base64.b64decode(line))


class Channel:
    """What the object gets if its constructor takes a `channel`."""

    def __init__(self) -> None:
        # The socket leaves descriptor 0, so that no library or grandchild can read from it.
        self._incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._current = self._cancelled_up_to = 0

    def send(self, event: object) -> None:
        self._write("event", event)

    def cancelled(self) -> bool:
        return self._current <= self._cancelled_up_to

    def serve(self, class_path: str) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        settings, served, build = decode(self._calls.get()), None, resolve_name(class_path)
        extra = {"channel": self} if "channel" in inspect.signature(build).parameters else {}
        while True:
            self._current, method, arguments = decode(self._calls.get())
            if self.cancelled():
                continue
            try:
                served = served or build(*settings, **extra)
                self._write("result", getattr(served, method)(*arguments))
            except SpineError as error:
                self._write("error", error)

    def _write(self, kind: str, value: object) -> None:
        self._outgoing.write(encode(self._current, kind, value))
        self._outgoing.flush()

    def _listen(self) -> None:
        # The socket closes however the parent ends, and native calls release the GIL, so this
        # thread gets to end the process even in the middle of one.
        try:
            for line in self._incoming:
                if line.startswith(CANCEL):
                    self._cancelled_up_to = int(line.removeprefix(CANCEL))
                else:
                    self._calls.put(line)
        finally:
            os._exit(0)


if __name__ == "__main__":
    try:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump might hold a model's weights
        os.nice(int(sys.argv[2]))
        Channel().serve(sys.argv[1])
    except BaseException:  # a Rust panic is no Exception
        # The parent quotes the last line. An orderly exit would abort on the listening thread.
        traceback.print_exc()
        os._exit(1)

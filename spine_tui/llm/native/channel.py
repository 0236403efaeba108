"""The child's end of the pipes to its parent."""

import json
import os
import queue
import sys
import threading
from typing import Any

from spine_tui.llm.provider import Progress


class Channel:
    def __init__(self) -> None:
        # Events get a descriptor of their own, so that a library's print cannot garble them.
        self._events = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self._calls: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._current = 0
        self._cancelled_up_to = 0
        threading.Thread(target=self._listen, daemon=True).start()

    def next_call(self) -> tuple[str, dict[str, Any]]:
        while True:
            call = self._calls.get()
            self._current = call["call"]
            if not self.cancelled():
                return call["operation"], call["arguments"]

    def cancelled(self) -> bool:
        return self._current <= self._cancelled_up_to

    def send(self, kind: str, **fields: Any) -> None:
        self._events.write(json.dumps({"call": self._current, "kind": kind, **fields}) + "\n")
        self._events.flush()

    def progress(self, progress: Progress) -> None:
        self.send("progress", **vars(progress))

    def _listen(self) -> None:
        # The pipe closes however the parent ends, and native calls release the GIL, so this
        # thread gets to end the process even in the middle of one.
        try:
            for line in sys.stdin.buffer:
                message = json.loads(line)
                if "cancel" in message:
                    self._cancelled_up_to = message["cancel"]
                else:
                    self._calls.put(message)
        finally:
            os._exit(0)

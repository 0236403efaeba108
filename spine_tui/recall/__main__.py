"""The child's end of a `Worker`."""

import os
import sys
import threading
from collections.abc import Generator
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from typing import Any

from spine_tui.errors import SpineError


def _die_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def _finish(result: Any, pipe: "Connection[Any, Any]") -> Any:
    """A method that is a generator yields its progress and returns its result."""
    while isinstance(result, Generator):
        try:
            pipe.send(("progress", next(result)))
        except StopIteration as end:
            return end.value
    return result


def _serve(pipe: "Connection[Any, Any]") -> None:
    class_path, settings, niceness = pipe.recv()
    os.nice(niceness)
    served = None
    while True:
        method, arguments = pipe.recv()
        try:
            served = served or resolve_name(class_path)(*settings)
            pipe.send(("result", _finish(getattr(served, method)(*arguments), pipe)))
        except SpineError as error:
            pipe.send(("error", str(error)))
        except ImportError as error:
            pipe.send(("error", f"{error}. Install spine-tui again with its dependencies."))
        except BaseException as error:  # a Rust panic is no Exception
            served = None
            advice = "Check the disk, then run `spine-tui index --wipe`."
            pipe.send(("error", f"The index failed ({type(error).__name__}: {error}). {advice}"))


if __name__ == "__main__":
    threading.Thread(target=_die_with_parent, daemon=True).start()
    _serve(Connection(int(sys.argv[1])))

"""Tries several versions of the code in one start of the runner, which is most of a test's cost."""

from __future__ import annotations

import gc
import os
import sys

from . import watch

_INSIDE = "SPINE_CHECK_SERIES"  # set for each version, so that its own processes do not fork again


def fork_for_each_version() -> None:
    """Returns in one child after another, each with its files in place, until one passes."""
    versions = watch.SETTINGS["versions"]
    if not versions or _INSIDE in os.environ or _imported(versions[0]):
        return
    os.environ[_INSIDE] = "1"
    gc.freeze()  # or each child would walk, and so copy, all that the runner has imported
    for files in versions:
        for path, staged in files.items():
            with open(staged, "rb") as source, open(path, "wb") as file:  # noqa: PTH123
                file.write(source.read())
        watch.record("version")
        child = os.fork()
        if not child:
            return
        status = os.waitpid(child, 0)[1]
        watch.record("exited", code=os.WEXITSTATUS(status) if os.WIFEXITED(status) else 1)
        if not status:
            break
    os._exit(0)


def _imported(paths: dict[str, str]) -> bool:
    files = (getattr(module, "__file__", None) for module in [*sys.modules.values()])
    return any(isinstance(file, str) and os.path.abspath(file) in paths for file in files)  # noqa: PTH100

"""Python imports this at start-up: checks, and commands in a copy, have it on PYTHONPATH.

Everything here runs in the project's interpreter, which may be as old as 3.8 and has none of our
packages. This file alone must also be harmless in older ones.
"""

import os
import sys

_OLDEST = (3, 8)


def _run_shadowed_sitecustomize():  # type: () -> None
    """Debian and Homebrew ship one of their own."""
    from importlib import machinery, util

    here = os.path.dirname(__file__)  # noqa: PTH120
    spec = machinery.PathFinder.find_spec(__name__, [each for each in sys.path if each != here])
    if spec and spec.loader:
        spec.loader.exec_module(util.module_from_spec(spec))


if sys.version_info >= _OLDEST:
    if "SPINE_REDIRECT_TO" in os.environ:
        __import__("spine_check_hook.redirect")
    if "SPINE_CHECK_SCRATCH" in os.environ:
        __import__("spine_check_hook.startup")
    _run_shadowed_sitecustomize()

"""Makes a project that is installed in editable mode import from its worktree or copy."""

from __future__ import annotations

import os
import sys
from importlib.util import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_HOME, _ROOT = os.environ["SPINE_REDIRECT_FROM"], os.environ["SPINE_REDIRECT_TO"]


def _moved(path: str) -> str:
    real = os.path.realpath(path)
    inside = f"{real}/".startswith(f"{_HOME}/") and "-packages" not in real
    if not inside or f"{real}/".startswith(f"{_ROOT}/"):
        return path
    moved = _ROOT + real[len(_HOME) :]
    # What git does not track, such as a compiled extension, is only at home.
    return moved if os.path.exists(moved) else path  # noqa: PTH110


class _Redirect:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Some installers map a name straight to a file, past `sys.path`."""
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                origin = spec.origin if spec.has_location else None
                moved = origin and _moved(origin)
                return spec if moved == origin else spec_from_file_location(name, moved)
        return None


sys.path[:] = map(_moved, sys.path)
sys.meta_path.insert(0, _Redirect())

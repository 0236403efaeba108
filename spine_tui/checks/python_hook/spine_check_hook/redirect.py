"""Makes a project that is installed in editable mode import from its worktree instead."""

from __future__ import annotations

import os
import sys
from importlib.util import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


class Redirect:
    def __init__(self, home: str, root: str) -> None:
        self._home, self._root = home, root

    def install(self) -> None:
        sys.path[:] = map(self._moved, sys.path)
        sys.meta_path.insert(0, self)

    def _moved(self, path: str) -> str:
        real = os.path.realpath(path)
        inside = f"{real}/".startswith(f"{self._home}/") and "-packages" not in real
        if not inside or f"{real}/".startswith(f"{self._root}/"):
            return path
        moved = self._root + real[len(self._home) :]
        # What git does not track, such as a compiled extension, is only at home.
        return moved if os.path.exists(moved) else path  # noqa: PTH110

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Some installers map a name straight to a file, past `sys.path`."""
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                origin = spec.origin if spec.has_location else None
                moved = origin and self._moved(origin)
                return spec if moved == origin else spec_from_file_location(name, moved)
        return None

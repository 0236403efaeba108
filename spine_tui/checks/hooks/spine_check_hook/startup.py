"""Prepares any Python process of a check, and waits for a test runner to be imported."""

from __future__ import annotations

import contextlib
import marshal
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import source_hash

from . import watch

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def _compile_project_from_source() -> None:
    """A cached file is trusted by size and whole seconds, so it misses a quick small edit."""
    cached_code = SourceFileLoader.get_code

    def get_code(self: Any, fullname: str) -> Any:
        if not watch.in_project(self.path):
            return cached_code(self, fullname)
        source = self.get_data(self.path)
        if not watch.SETTINGS["versions"]:
            return self.source_to_code(source, self.path)
        # The versions of a series share most of their files.
        kept = f"{watch.BYTECODE}-{source_hash(os.fsencode(self.path) + source).hex()}"
        with contextlib.suppress(OSError, EOFError, ValueError):
            return marshal.loads(self.get_data(kept))
        code = self.source_to_code(source, self.path)
        self.set_data(kept, marshal.dumps(code))
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign]
    if sys.pycache_prefix == watch.BYTECODE:  # the slow safeguard for when we are not loaded
        sys.pycache_prefix = None


class _RunnerSpotter:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name == "_pytest.config":
            plugins = [os.environ.get("PYTEST_PLUGINS"), f"{__package__}.for_pytest"]
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))
        if name != "unittest.main":
            return None
        spec: Any = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_attach(module: Any) -> None:
            from . import for_unittest

            execute(module)
            for_unittest.attach(module.TestProgram, module.runner.TextTestRunner)

        spec.loader.exec_module = execute_and_attach
        return spec  # type: ignore[no-any-return]


def _import_from_the_tree() -> None:
    """After the standard library, which a module in `src` must not hide, and before any install."""
    installed = (at for at, folder in enumerate(sys.path) if folder.endswith("-packages"))
    at = next(installed, len(sys.path))
    sys.path[at:at] = (folder for folder in watch.SETTINGS["sources"] if folder not in sys.path)


_compile_project_from_source()
_import_from_the_tree()
if watch.NESTED not in os.environ:
    sys.meta_path.insert(0, _RunnerSpotter())
    watch.rest()

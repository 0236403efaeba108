"""Where a project keeps its tests, and what it would call a new one."""

from pathlib import PurePosixPath
from typing import Protocol

from spine_tui.languages.language import is_test_path, language_of
from spine_tui.languages.sources import Sources


class Place(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def symbol(self) -> str: ...


def existing_tests(sources: Sources, path: str) -> list[str]:
    """In the same language; those named after `path` first."""
    stem = PurePosixPath(path).stem
    tests = [
        test
        for test in sources.code_paths
        if is_test_path(test)
        and language_of(test) == language_of(path)
        and PurePosixPath(test).stem not in ("__init__", "conftest")
    ]
    return sorted(tests, key=lambda test: stem not in PurePosixPath(test).stem)


def new_test_path(sources: Sources, subject: Place) -> str:
    code = PurePosixPath(subject.path)
    beside = PurePosixPath(next(iter(existing_tests(sources, subject.path)), code))
    name = subject.symbol.replace(".", "_") or code.stem
    while True:
        if code.suffix == ".py":
            path = beside.with_name(f"test_{name.lower()}.py")
        elif code.suffix == ".go":
            path = code.with_name(f"{name.lower()}_test.go")
        else:
            path = beside.with_name(
                f"{name}.{'spec' if '.spec.' in beside.name else 'test'}{code.suffix}"
            )
        if str(path) not in sources.paths:
            return str(path)
        name += "_more"

"""The files of a task, in which nothing from after the fix tells of it."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.real_bugs import environments
from bench.real_bugs.packages import Package
from bench.real_bugs.releases import Files
from bench.real_bugs.rule import buggy_version
from spine_tui.languages.language import is_test_path

_BUILT = re.compile(
    r"(^|/)(dist|build|node_modules|__pycache__|\.git|\.tox|[^/]*\.egg-info)/"
    r"|\.(min\.js|map|pyc|orig)$|(^|/)\.gitignore$"
)
_IGNORED = (*environments.FOLDERS, ".spine", "__pycache__", ".pytest_cache")


def compose(package: Package, older: Files, newer: Files, path: str, *, new_tests: bool) -> Files:
    """The older release, with the newer one's source in every file but `path`."""

    def is_newer(name: str) -> bool:
        return package.is_source(name) or (new_tests and is_test_path(name))

    files = {name: content for name, content in older.items() if not is_newer(name)}
    files |= {name: content for name, content in newer.items() if is_newer(name)}
    files[path] = buggy_version(older[path], newer[path])
    files = {name: content for name, content in files.items() if not _BUILT.search(name)}
    return files | {".gitignore": "".join(f"{name}\n" for name in _IGNORED).encode()}


def write(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@contextmanager
def laid_out(package: Package, files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="real-bug-", ignore_cleanup_errors=True) as place:
        folder = Path(place).resolve() / "project"
        write(files, folder)
        environments.install(package, folder)
        yield folder


@contextmanager
def arm_home(logs: Path) -> Iterator[Path]:
    """An empty folder. Its files are kept in `logs`, and its folders, which hold caches, go."""
    with tempfile.TemporaryDirectory(prefix="real-bug-home-", ignore_cleanup_errors=True) as place:
        try:
            yield Path(place)
        finally:
            logs.mkdir(parents=True, exist_ok=True)
            for file in filter(Path.is_file, Path(place).iterdir()):
                shutil.copy(file, logs)

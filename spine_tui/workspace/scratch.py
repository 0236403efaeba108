"""Throwaway copies of a project, in which candidates are tried unseen by editors and servers."""

import shutil
from itertools import islice
from pathlib import Path

from spine_tui.workspace.listing import project_files
from spine_tui.workspace.project import Project
from spine_tui.workspace.worktree import link_dependencies

_MAX_FILES = 5000
_MAX_BYTES = 64 * 2**20


def make_copies(project: Project, name: str, count: int) -> list[Path]:
    """None for a project that is too large to copy quickly, or with no room for it."""
    folders = [project.worktree(f"scratch-{name}-{number}").root for number in range(count)]
    try:
        # Tests often need an ignored file, such as a generated version module.
        paths = _listed(project.root, with_ignored=True) or _listed(
            project.root, with_ignored=False
        )
        if not paths:
            return []
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
            for path in paths:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(project.root / path, folder / path)
            link_dependencies(project.root, folder)
    except OSError:
        remove_copies(folders)
        return []
    return folders


def _listed(root: Path, *, with_ignored: bool) -> list[str]:
    paths = [*islice(project_files(root, with_ignored=with_ignored), _MAX_FILES + 1)]
    fits = len(paths) <= _MAX_FILES and sum((root / p).stat().st_size for p in paths) <= _MAX_BYTES
    return paths if fits else []


def remove_copies(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)

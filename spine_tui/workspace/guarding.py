"""Keeps `.spine` through a command such as `git clean -x`, where no mount can hide it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def guarded(root: Path) -> Iterator[None]:
    """By hard links in `.git`, so that the open ledger comes back as the same file."""
    try:
        spare = Path(tempfile.mkdtemp(prefix="spine-", dir=root / ".git"))
    except OSError:
        yield
        return
    try:
        _link(root / ".spine", spare / "kept")
        yield
    finally:
        _link(spare / "kept", root / ".spine")
        shutil.rmtree(spare, ignore_errors=True)


def _link(source: Path, target: Path) -> None:
    for folder, below, names in os.walk(source):
        below[:] = [name for name in below if name != "worktrees"]  # git spares those itself
        (place := target / Path(folder).relative_to(source)).mkdir(0o700, exist_ok=True)
        for name in names:
            with suppress(OSError):
                os.link(Path(folder, name), place / name, follow_symlinks=False)

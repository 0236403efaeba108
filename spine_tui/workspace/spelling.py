"""The name that a file has on the disk, where the disk takes several spellings for it."""

import os
import unicodedata
from pathlib import Path


def as_on_disk(root: Path, path: Path) -> str:
    """macOS and Windows ignore case, so `Test_calc.py` may be `test_calc.py`."""
    place = root
    for name in path.parts:
        if os.path.lexists(place / name) and os.access(place, os.R_OK):
            names = [entry.name for entry in place.iterdir()]
            if name not in names:
                name = next((n for n in names if _folded(n) == _folded(name)), name)
        place /= name
    return place.relative_to(root).as_posix()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name.casefold())

"""Where the shipped data folders (models, themes, casebooks) are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def bundled_path(*parts: str) -> Path:
    # A wheel carries the folders inside the package; a checkout keeps them beside it.
    packaged = _PACKAGE / "_bundled"
    return (packaged if packaged.is_dir() else _PACKAGE.parent).joinpath(*parts)

"""The bundled colour themes, and the user's choice among them."""

import tomllib
from contextlib import suppress

from platformdirs import user_state_path
from textual.theme import Theme

from spine_tui.bundled import bundled_path

DEFAULT = "spine-dark"


def bundled_themes() -> list[Theme]:
    files = sorted(bundled_path("themes").glob("*.toml"))
    return [Theme(name=file.stem, **tomllib.loads(file.read_text())) for file in files]


def chosen_theme() -> str:
    with suppress(OSError):
        return (user_state_path("spine-tui") / "theme").read_text(errors="replace").strip()
    return DEFAULT


def remember_theme(name: str) -> None:
    with suppress(OSError):
        (user_state_path("spine-tui", ensure_exists=True) / "theme").write_text(name)

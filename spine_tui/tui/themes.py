"""The colour themes, bundled and the user's own, and the user's choice among them."""

import tomllib
from contextlib import suppress

from platformdirs import user_config_path, user_state_path
from textual.color import Color, ColorParseError
from textual.theme import Theme

from spine_tui.bundled import bundled_path

DEFAULT = "spine-dark"


def load_themes() -> tuple[list[Theme], list[str]]:
    """With what is wrong with any that cannot be used."""
    themes, problems = [], []
    for folder in (bundled_path("themes"), user_config_path("spine-tui") / "themes"):
        for file in sorted(folder.glob("*.toml")):
            try:
                typed = tomllib.loads(file.read_text("utf-8-sig"))
                theme = Theme(
                    name=file.stem, **{key.lower(): value for key, value in typed.items()}
                )
                theme.variables.setdefault("muted", f"{theme.foreground or 'auto'} 60%")
                for colour in (theme.primary, theme.background, theme.foreground, theme.panel):
                    Color.parse(colour or "red")
                theme.to_color_system().generate()
                themes.append(theme)
            except (OSError, ValueError, TypeError, AttributeError, ColorParseError) as error:
                problems.append(f"The theme {file} is not used: {error}")
    return themes, problems


def chosen_theme() -> str:
    with suppress(OSError):
        return (user_state_path("spine-tui") / "theme").read_text(errors="replace").strip()
    return DEFAULT


def remember_theme(name: str) -> None:
    with suppress(OSError):
        (user_state_path("spine-tui", ensure_exists=True) / "theme").write_text(name)

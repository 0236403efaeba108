"""The colour themes, bundled and the user's own, and the user's choice among them."""

import tomllib

from platformdirs import user_state_path
from textual.color import Color, ColorParseError
from textual.theme import Theme

from spine_tui.bundled import bundled_path
from spine_tui.settings.preferences import Preference, user_folder

DEFAULT = "spine-dark"
_MUTED = 0.66  # of the way from the background to the text; a line of text takes no opacity
CHOSEN = Preference[str](
    lambda: user_state_path("spine-tui") / "theme",
    lambda content: content.decode().strip(),
    str.encode,
    default=DEFAULT.encode(),
)


def load_themes() -> tuple[list[Theme], list[str]]:
    """With what is wrong with any that cannot be used."""
    themes, problems = [], []
    for folder in (bundled_path("themes"), user_folder() / "themes"):
        for file in sorted(folder.glob("*.toml")):
            try:
                typed = tomllib.loads(file.read_text("utf-8-sig"))
                theme = Theme(file.stem, **{key.lower(): value for key, value in typed.items()})
                for colour in (theme.primary, theme.background, theme.foreground, theme.panel):
                    Color.parse(colour or "red")
                made = theme.to_color_system().generate()
                ink, paper = (Color.parse(made[name]) for name in ("foreground", "background"))
                theme.variables.setdefault("muted", paper.blend(ink, _MUTED).hex)
                themes.append(theme)
            except (OSError, ValueError, TypeError, AttributeError, ColorParseError) as error:
                problems.append(f"The theme {file} is not used: {error}")
    return themes, problems

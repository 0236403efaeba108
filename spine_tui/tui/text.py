"""The one way that outside text becomes something to show: never as markup or as controls."""

from pathlib import Path

from textual.content import Content

from spine_tui.visible import visible

MUTED = "$muted"
GOOD, BAD, ALERT, ACTIVE = "$text-success", "$text-error", "$text-warning", "$text-primary"
MAX_SHOWN_CHARACTERS = 100_000


def plain(text: str, style: str = "") -> Content:
    if len(text) > MAX_SHOWN_CHARACTERS:
        rest = len(text) - MAX_SHOWN_CHARACTERS
        text = f"{text[:MAX_SHOWN_CHARACTERS]}\n… and {rest:,} more characters"
    content = Content(visible(text).expandtabs(4))
    return content.stylize(style) if style else content


def one_line(text: str, style: str = "") -> Content:
    return plain(" ".join(text[:1000].split()), style)


def typed(text: str, style: str = "") -> Content:
    """Something that the user said."""
    return plain("› ", ACTIVE) + plain(text, style)


def lines(*parts: Content) -> Content:
    return Content("\n").join(parts)


def row(left: Content, right: Content, width: int) -> Content:
    """`right` stays whole at the right edge, and `left` gives way."""
    room = max(1, width - right.cell_length - bool(right))
    return left.truncate(room, ellipsis=True, pad=True) + (" " + right if right else "")


def home_relative(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)

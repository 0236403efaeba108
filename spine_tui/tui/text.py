"""The one way that outside text becomes something to show: never as markup or as controls."""

from datetime import date, datetime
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


def wrapped(content: Content, width: int) -> list[Content]:
    fits = content.cell_length <= width and "\n" not in content.plain
    return [content] if fits else content.wrap(max(2, width))


def beside(margin: Content, body: list[Content]) -> list[Content]:
    blank = Content(" " * margin.cell_length)
    return [(blank if index else margin) + line for index, line in enumerate(body)]


def hung(margin: Content, content: Content, width: int) -> list[Content]:
    return beside(margin, wrapped(content, width - margin.cell_length))


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or f'{one}s'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def clock_time(at: str) -> str:
    """The day instead, for an earlier one."""
    try:
        moment = datetime.fromisoformat(at).astimezone()
    except (ValueError, OverflowError):  # a casebook may hold anything
        return "--:--"
    return moment.strftime("%H:%M" if moment.date() == date.today() else "%b %d")


def home_relative(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)

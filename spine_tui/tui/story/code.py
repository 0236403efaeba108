"""Code in the theme's colours, folded to a width."""

from functools import lru_cache
from itertools import accumulate

from rich.cells import chop_cells
from textual.content import Content
from textual.highlight import HighlightTheme, highlight

from spine_tui.tui.text import plain

MAX_COLOURED = 400  # characters of one line


class CodeColours(HighlightTheme):
    # A line may be read alone, where half a string would count as an error.
    STYLES = {  # noqa: RUF012
        token: style.replace(" underline", "")
        for token, style in HighlightTheme.STYLES.items()
        if "Error" not in str(token) and str(token) != "Token.Name"
    }


def coloured(code: str, language: str) -> Content:
    safe = plain(code)
    if not (language and code.strip()):
        return safe
    return highlight(safe.plain, language=language, theme=CodeColours)


@lru_cache(maxsize=4096)
def coloured_line(line: str, language: str) -> Content:
    return coloured(line, language if len(line) <= MAX_COLOURED else "")


def folded(line: Content, width: int) -> list[Content]:
    """Code is wrapped at any character, and never clipped."""
    if line.cell_length <= width:
        return [line]
    cuts = [*accumulate(map(len, chop_cells(line.plain, max(2, width))))][:-1]
    return line.divide(cuts) if cuts else [line]

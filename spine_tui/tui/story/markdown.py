"""Markdown as lines. Nothing that the model wrote is lost: `<T>` and `__init__` stay as they are.

Textual's own widget makes a widget of each block, which a long conversation cannot afford.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from textual.content import Content

from spine_tui.tui.story.code import coloured, coloured_line, folded
from spine_tui.tui.text import ACTIVE, MUTED, beside, plain, wrapped

# It marks every line as the model's, so that none can pass for a check's verdict.
BAR, _BLANK = plain("▎ ", "$accent"), Content()
_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}|~{3,})(.*)")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_MAX_LEXED = 6000  # characters; a longer block is coloured a line at a time
_MIN_WIDTH, _MIN_COLUMN = 8, 6


def markdown_lines(text: str, width: int) -> list[Content]:
    """Each behind the bar. While a reply streams, only its last block is drawn again."""
    return _spaced([_chunk_lines(*chunk, width) for chunk in _chunks(text)], BAR)


def _chunks(text: str) -> Iterator[tuple[str, bool]]:
    """The text, cut at the blank lines that end a block, and whether each one's code is closed."""
    held, fence = list[str](), ""
    for line in text.strip("\n").split("\n"):
        if not fence and held and not held[-1].strip() and line[:1].strip():
            yield "\n".join(held), True
            held = []
        held.append(line)
        if ("```" in line or "~~~" in line) and (found := _FENCE.match(line)):
            if not fence and "`" not in found[2]:
                fence = found[1]
            elif fence and found[1].startswith(fence) and not found[2].strip():
                fence = ""
    yield "\n".join(held), not fence


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["reference", "entity"])


@lru_cache(maxsize=4096)
def _chunk_lines(text: str, is_closed: bool, width: int) -> list[Content]:
    nodes = Node(_parser().parse(text)).children
    blocks = [_block(node, width - BAR.cell_length, is_closed) for node in nodes]
    return [BAR + line for line in _spaced(blocks)]


def _spaced(blocks: Sequence[list[Content]], gap: Content = _BLANK) -> list[Content]:
    return [line for block in blocks if block for line in (gap, *block)][1:]


def _block(node: Node, width: int, is_closed: bool) -> list[Content]:
    width = max(_MIN_WIDTH, width)
    match node.type:
        case "heading":
            return wrapped(_inline(node).stylize_before(f"bold {ACTIVE}"), width)
        case "fence" | "code_block":
            return _code(node.content, "".join(node.info.split()[:1]), width, is_closed)
        case "bullet_list" | "ordered_list":
            return _list(node, width, is_closed)
        case "blockquote":
            inner = _spaced([_block(child, width - 2, is_closed) for child in node.children])
            return [plain("│ ", MUTED) + line for line in inner]
        case "table":
            rows = [
                [*map(_inline, row.children)] for part in node.children for row in part.children
            ]
            return _table(rows, width)
        case "hr":
            return [plain("─" * width, MUTED)]
    return wrapped(_inline(node), width)


def _list(node: Node, width: int, is_closed: bool) -> list[Content]:
    shown = []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}. " if node.type == "ordered_list" else "• "
        blocks = (_block(child, width - len(marker), is_closed) for child in item.children)
        shown += beside(plain(marker, ACTIVE), [line for b in blocks for line in b] or [Content()])
    return shown


def _code(code: str, language: str, width: int, is_closed: bool) -> list[Content]:
    code = code.removesuffix("\n")
    if is_closed and len(code) <= _MAX_LEXED:
        every = coloured(code, language).split(allow_blank=True)
        return [part for line in every for part in _on_panel(line, width)]
    return [part for line in code.split("\n") for part in _code_line(line, language, width)]


@lru_cache(maxsize=4096)
def _code_line(line: str, language: str, width: int) -> list[Content]:
    return _on_panel(coloured_line(line, language), width)


def _on_panel(line: Content, width: int) -> list[Content]:
    parts = (Content(" ") + part for part in folded(line, width - 1))
    return [part.truncate(width, pad=True).stylize_before("on $surface") for part in parts]


def _table(rows: list[list[Content]], width: int) -> list[Content]:
    widths = [max(1, *(cell.cell_length for cell in column)) for column in zip(*rows, strict=True)]
    room = width - 2 * (len(widths) - 1)
    if room < _MIN_COLUMN * len(widths) and sum(widths) > room:
        return [line for row in rows for line in wrapped(plain(" · ", MUTED).join(row), width)]
    limit = max(widths)
    while sum(min(each, limit) for each in widths) > room:
        limit = min(limit - 1, room)
    widths, shown = [min(each, limit) for each in widths], list[Content]()
    for index, row in enumerate(rows):
        cells = [wrapped(cell, each) for cell, each in zip(row, widths, strict=True)]
        for at in range(max(map(len, cells))):
            parts = (cell[at] if cell[at:] else Content() for cell in cells)
            padded = (p.truncate(each, pad=True) for p, each in zip(parts, widths, strict=True))
            line = Content("  ").join(padded)
            shown.append(line if index else line.stylize_before("bold"))
        shown += [] if index else [plain("  ".join("─" * each for each in widths), MUTED)]
    return shown


def _inline(node: Node) -> Content:
    match node.type:
        case "text":
            return plain(node.content)
        case "code_inline":
            return plain(node.content, "$text-secondary")
        case "softbreak" | "hardbreak":
            return Content("\n")
    inner = Content().join(map(_inline, node.children))
    if node.type in ("strong", "em") and "_" in node.markup and " " not in inner.plain:
        return node.markup + inner + node.markup  # a name, as in __init__
    if address := node.attrs.get("href") or node.attrs.get("src"):
        return inner + plain(f" ({address})" * (address != inner.plain), MUTED)
    return inner.stylize_before(_STYLES[node.type]) if node.type in _STYLES else inner

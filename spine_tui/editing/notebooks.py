"""Jupyter notebooks, read and edited by cell. Everything outside that cell's source is kept."""

import json
import re
from hashlib import sha256
from typing import Any, Literal

from spine_tui.editing.document import EditError

Mode = Literal["replace", "insert", "delete"]
_IDS_SINCE = 5  # nbformat 4.5


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def as_lines(path: str, content: bytes) -> list[str]:
    lines = []
    for number, cell in enumerate(_parsed(path, content)["cells"], 1):
        lines += [f"[cell {number}, {cell.get('cell_type')}]", *_source(cell).splitlines()]
    return lines


def edit_cell(path: str, content: bytes, number: int, source: str, mode: Mode, kind: str) -> bytes:
    """Cells count from 1. An inserted cell takes that number."""
    notebook = _parsed(path, content)
    cells = notebook["cells"]
    if not 1 <= number <= len(cells) + (mode == "insert"):
        raise EditError(f"{path} has {len(cells)} cells, counted from 1. Read it again.")
    if mode == "insert":
        cell: dict[str, Any] = {"cell_type": kind, "metadata": {}}
        if notebook.get("nbformat_minor", 0) >= _IDS_SINCE:
            cell["id"] = sha256(content + source.encode(errors="replace")).hexdigest()[:8]
        cells.insert(number - 1, cell)
    if mode == "delete":
        del cells[number - 1]
    else:
        cell = cells[number - 1]
        cell["source"] = source.splitlines(keepends=True)
        if cell.get("cell_type") == "code":  # what it printed came from the old source
            cell |= {"execution_count": None, "outputs": []}
    indent = re.search(rb"\n([ \t]+)", content)
    text = json.dumps(notebook, indent=indent[1].decode() if indent else 1, ensure_ascii=False)
    written = text.encode(errors="replace") + b"\n" * content.endswith(b"\n")
    return written.replace(b"\n", b"\r\n") if b"\r\n" in content else written


def _parsed(path: str, content: bytes) -> dict[str, Any]:
    try:
        notebook = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise EditError(f"{path} is not a valid notebook: {error}.") from error
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not (isinstance(cells, list) and all(isinstance(cell, dict) for cell in cells)):
        raise EditError(f"{path} is not a valid notebook: `cells` is not a list of cells.")
    return dict(notebook)


def _source(cell: dict[str, Any]) -> str:
    source = cell.get("source", "")
    return "".join(map(str, source)) if isinstance(source, list) else str(source)

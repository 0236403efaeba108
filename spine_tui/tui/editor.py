"""Hands the terminal to the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from spine_tui.errors import SpineError

_WITH_GOTO = ("code", "code-insiders", "codium", "cursor", "windsurf")
_WITH_COLON = ("subl", "zed", "hx", "helix")


def editor_command(editor: str, path: Path, line: int) -> list[str]:
    words = shlex.split(editor)
    name = Path(words[0]).name if words else ""
    if not line:
        return [*words, str(path)]
    if name in (*_WITH_GOTO, *_WITH_COLON):
        return [*words, *["--goto"] * (name in _WITH_GOTO), f"{path}:{line}"]
    return [*words, f"+{line}", str(path)]


def open_in_editor(app: App[Any], path: Path, line: int = 0) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    failure: Exception | None = None
    try:
        with app.suspend():
            try:  # the screen comes back only if nothing is raised through `suspend`
                subprocess.run(editor_command(editor, path, line), check=True)
            except (OSError, ValueError, subprocess.CalledProcessError) as error:
                failure = error
    except SuspendNotSupported as error:
        failure = error
    if failure:
        raise SpineError(f"The editor `{editor}` did not finish: {failure} Set EDITOR.")


def edit_text(app: App[Any], name: str, content: bytes) -> bytes:
    with tempfile.TemporaryDirectory(prefix="spine-edit-") as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        open_in_editor(app, path)
        return path.read_bytes()

"""Hands the terminal to the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from spine_tui.errors import SpineError


def open_in_editor(app: App[Any], path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    failure: Exception | None = None
    try:
        with app.suspend():
            try:  # the screen comes back only if nothing is raised through `suspend`
                subprocess.run([*shlex.split(editor), str(path)], check=True)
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

"""The check that a project's work answers to: the user's own, or the one that its files show."""

from dataclasses import replace
from pathlib import Path

from spine_tui.checks.check import Check, Suite
from spine_tui.checks.discover import find_check
from spine_tui.checks.linters import find_linters
from spine_tui.errors import SpineError
from spine_tui.settings.resolve import Settings


def check_for(root: Path, settings: Settings, command: str | None, start: str) -> Check | None:
    """A check that the user names stands alone, unless they name linters too."""
    listed = [Suite(each.command, "", each.folder, junit=each.junit) for each in settings.checks]
    for suite in listed if not command else ():
        if not (root / suite.folder).is_dir():
            raise SpineError(f"`checks` in the config names {suite.folder}, which is not a folder.")
    check = find_check(root, command, junit=settings.junit, listed=listed, start=start)
    linters = settings.lint
    if linters is None:
        linters = () if command or listed else tuple(find_linters(root))
    return check and replace(check, linters=linters)
